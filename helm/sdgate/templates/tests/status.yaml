apiVersion: v1
kind: Pod
metadata:
  name: {{ include "sdgate.fullname" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    # Another name keeps this pod out of the Services.
    app.kubernetes.io/name: {{ include "sdgate.name" . }}-test
    app.kubernetes.io/instance: {{ .Release.Name | quote }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "sdgate.podSettings" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: status
      {{- include "sdgate.containerSettings" . | nindent 6 }}
      args: [status]
      env:
        - name: SDGATE_ADMIN_LISTEN
          value: {{ include "sdgate.fullname" . }}-admin:{{ .Values.adminService.port }}
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 128Mi}
