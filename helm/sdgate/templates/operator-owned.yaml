{{- /*
Helm undoes an edit, or conflicts with it, only in a field that the chart sets. So these two have
no data, and no label that changes from one release to the next.
*/}}
{{- if not .Values.subscribers.existingConfigMap }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sdgate.subscribers" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sdgate.selector" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
{{- if not .Values.secrets.existingSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "sdgate.secrets" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sdgate.selector" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
