apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sdgate.fullname" . }}-config
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sdgate.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- toYaml (.Values.config | default dict) | nindent 4 }}
