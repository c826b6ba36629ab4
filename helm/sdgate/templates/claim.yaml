{{- if and .Values.persistence.enabled (not .Values.persistence.existingClaim) (not .Values.nats.url) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "sdgate.fullname" . }}-data
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sdgate.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: {{ toJson .Values.persistence.accessModes }}
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size | quote }}
{{- end }}
