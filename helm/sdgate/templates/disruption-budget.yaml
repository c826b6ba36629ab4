{{- if and .Values.nats.url .Values.podDisruptionBudget.enabled }}
{{- range $component, $own := include "sdgate.components" . | fromYaml }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $own.name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "sdgate.labels" $ | nindent 4 }}
spec:
  maxUnavailable: {{ $.Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "sdgate.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
{{- end }}
{{- end }}
