{{- define "sdgate.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 58 | trimSuffix "-" }}
{{- end }}

{{/* Short enough for a Service's name to take a suffix. */}}
{{- define "sdgate.fullname" -}}
{{- $name := include "sdgate.name" . }}
{{- $full := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $full | trunc 56 | trimSuffix "-" }}
{{- end }}

{{- define "sdgate.selector" -}}
app.kubernetes.io/name: {{ include "sdgate.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* A tag of digits alone is read from a file as a float. */}}
{{- define "sdgate.tag" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion }}
{{- kindIs "string" $tag | ternary $tag (int64 $tag) }}
{{- end }}

{{- define "sdgate.labels" -}}
{{ include "sdgate.selector" . }}
app.kubernetes.io/version: {{ include "sdgate.tag" . | splitList "@" | first | trunc 63 | trimAll "-_." | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." }}
{{- end }}

{{- define "sdgate.subscribers" -}}
{{ .Values.subscribers.existingConfigMap | default (printf "%s-subscribers" (include "sdgate.fullname" .)) }}
{{- end }}

{{- define "sdgate.secrets" -}}
{{ .Values.secrets.existingSecret | default (printf "%s-secrets" (include "sdgate.fullname" .)) }}
{{- end }}

{{- define "sdgate.adminSecret" -}}
{{ .Values.admin.existingSecret | default (printf "%s-admin" (include "sdgate.fullname" .)) }}
{{- end }}

{{/* What the gateway's pods and the test's have in common. */}}
{{- define "sdgate.podSettings" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key, $value := pick .Values "imagePullSecrets" "serviceAccountName" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with $value }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "sdgate.containerSettings" -}}
image: {{ printf "%s:%s" .Values.image.repository (include "sdgate.tag" .) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}

{{/* The Deployments, by component: one gateway, or one for each role. */}}
{{- define "sdgate.components" -}}
{{- $name := include "sdgate.fullname" . }}
{{- $replicas := .Values.replicaCount }}
{{- if kindIs "invalid" $replicas }}
{{- $replicas = empty .Values.nats.url | ternary 1 2 }}
{{- end }}
{{- if and (not .Values.nats.url) (or (gt (int $replicas) 1) .Values.roles.split) }}
{{- fail "more than one replica (replicaCount or roles.split) needs nats.url: each pod would embed a NATS with a log of its own, and subscribers would be sent every change twice and out of order" }}
{{- end }}
{{- if .Values.roles.split }}
{{- range $role := list "poller" "pusher" "server" }}
{{- $own := get $.Values.roles $role | default dict }}
{{ $role }}:
  name: {{ $name }}-{{ $role }}
  roles: [{{ $role }}]
  replicas: {{ dig "replicaCount" $replicas $own }}
  resources: {{ $own.resources | default $.Values.resources | toJson }}
{{- end }}
{{- else }}
gateway:
  name: {{ $name }}
  roles: [poller, pusher, server]
  replicas: {{ $replicas }}
  resources: {{ toJson .Values.resources }}
{{- end }}
{{- end }}

{{/* The chart's variables, less those that extraEnv replaces, and then extraEnv. */}}
{{- define "sdgate.env" -}}
{{- $values := .root.Values }}
{{- $env := dict }}
{{- range $name, $value := dict
  "CONFIG" "/etc/sdgate" "DATA_DIR" "/data" "LISTEN" ":8080" "ADMIN_LISTEN" ":9090" "ROLES" (join "," .roles)
  "LOG_LEVEL" $values.log.level "LOG_FORMAT" $values.log.format "NATS_URL" $values.nats.url "NATS_REPLICAS" $values.nats.replicas }}
{{- with $value }}
{{- $_ := set $env (print "SDGATE_" $name) (dict "value" (toString .)) }}
{{- end }}
{{- end }}
{{- $token := dict "name" (include "sdgate.adminSecret" .root) "key" "token" }}
{{- $_ := set $env "SDGATE_ADMIN_TOKEN" (dict "valueFrom" (dict "secretKeyRef" $token)) }}
{{- with $secret := $values.nats.existingSecret }}
{{- range list "user" "password" "token" }}
{{- $ref := dict "name" $secret "key" . "optional" true }}
{{- $_ := set $env (print "SDGATE_NATS_" (upper .)) (dict "valueFrom" (dict "secretKeyRef" $ref)) }}
{{- end }}
{{- end }}
{{- range $values.extraEnv }}
{{- $_ := unset $env .name }}
{{- end }}
{{- $list := list }}
{{- range $name, $source := $env }}
{{- $list = append $list (set $source "name" $name) }}
{{- end }}
{{- concat $list ($values.extraEnv | default list) | toYaml }}
{{- end }}
