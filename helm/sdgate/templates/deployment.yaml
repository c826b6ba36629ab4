{{- $name := include "sdgate.fullname" . }}
{{- range $component, $own := include "sdgate.components" . | fromYaml }}
{{- $serves := has "server" $own.roles }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $own.name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "sdgate.labels" . | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
spec:
  replicas: {{ $own.replicas }}
  strategy:
    {{- if .Values.nats.url }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- else }}
    type: Recreate # the store admits one process
    {{- end }}
  selector:
    matchLabels:
      {{- include "sdgate.selector" . | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      {{- $labels := dict "app.kubernetes.io/component" $component "sdgate/serves" (toString $serves) }}
      labels: {{- merge $labels (include "sdgate.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "sdgate.podSettings" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      {{- if .Values.affinity }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      {{- else if .Values.nats.url }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "sdgate.selector" . | nindent 20 }}
                    app.kubernetes.io/component: {{ $component }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: sdgate
          {{- include "sdgate.containerSettings" . | nindent 10 }}
          args: [run]
          env: {{- include "sdgate.env" (dict "root" . "roles" $own.roles) | nindent 12 }}
          {{- with .Values.extraEnvFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: admin, containerPort: 9090}
            {{- if $serves }}
            - {name: http, containerPort: 8080}
            {{- end }}
          {{- pick .Values "startupProbe" "livenessProbe" "readinessProbe" | toYaml | nindent 10 }}
          {{- if and $serves .Values.nats.url (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
          lifecycle:
            preStop:
              sleep: {seconds: 3} # until the Service sends no more requests here
          {{- end }}
          resources: {{- toYaml $own.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/sdgate, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: data, mountPath: /data}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          projected:
            sources:
              - configMap:
                  name: {{ $name }}-config
                  # No key may hold an @, so none of the operator's can hide this file.
                  items: [{key: config.yaml, path: values@helm.yaml}]
              - configMap:
                  name: {{ include "sdgate.subscribers" . | quote }}
        - name: secrets
          secret:
            secretName: {{ include "sdgate.secrets" . | quote }}
        - name: data
          {{- if and .Values.persistence.enabled (not .Values.nats.url) }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (printf "%s-data" $name) | quote }}
          {{- else }}
          emptyDir: {{- toYaml (.Values.scratch | default dict) | nindent 12 }}
          {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
