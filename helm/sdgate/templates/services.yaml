apiVersion: v1
kind: Service
metadata:
  name: {{ include "sdgate.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sdgate.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "sdgate.selector" . | nindent 4 }}
    sdgate/serves: "true"
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sdgate.fullname" . }}-admin
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "sdgate.labels" . | nindent 4 }}
    app.kubernetes.io/component: admin
  {{- with .Values.adminService.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  publishNotReadyAddresses: true # the status and the metrics matter most while NATS is away
  selector: {{- include "sdgate.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: {{ .Values.adminService.port }}, targetPort: admin}
