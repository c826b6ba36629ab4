image:
  # No image is published: build deploy/Dockerfile, and push it where your cluster can pull it.
  repository: sdgate
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""

# Collections and subscribers, as in sdgate.yaml. A change restarts no pod.
config: {}
#  collections:
#    customers:
#      poll:
#        url: https://erp.example/sdshare/customers

# Every *.yaml key of the ConfigMap FULLNAME-subscribers is merged with `config`. The chart makes
# it empty and never writes its data, so your edits outlast an upgrade, a rollback and an uninstall.
subscribers:
  # A ConfigMap of your own to use instead.
  existingConfigMap: ""

# The Secret FULLNAME-secrets is yours in the same way. Write ${file:/secrets/KEY} to use a key.
secrets:
  # A Secret of your own to use instead.
  existingSecret: ""

admin:
  # A Secret whose key `token` allows replay, resync and retry. The default is FULLNAME-admin,
  # with a random token that upgrades keep. Name one if you deploy the output of `helm template`,
  # which makes a new token each time.
  existingSecret: ""

nats:
  # External servers, separated by commas. Without them, one pod embeds NATS.
  url: ""
  # Copies of each stream. The default is 3 on a cluster, else 1.
  replicas: null
  # A Secret with the keys `user` and `password`, or `token`.
  existingSecret: ""

# The default is 1, or 2 with nats.url. More than 1 needs nats.url.
replicaCount: null

# With nats.url, `split` gives each role a Deployment of its own. A role's `replicaCount` and
# `resources` default to the chart's.
roles:
  split: false
  poller: {}
  pusher: {}
  server: {}

# Applies to each Deployment, with nats.url.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# The embedded NATS's store, and scratch space for snapshots. An uninstall keeps the claim.
# Not used with nats.url.
persistence:
  # Without a volume, a new pod starts afresh, and forgets what it had yet to deliver.
  enabled: true
  existingClaim: ""
  size: 10Gi
  # The default is the cluster's.
  storageClass: ""
  accessModes: [ReadWriteOnce]

# Scratch space for snapshots, in a pod that has no persistent volume.
scratch:
  sizeLimit: 10Gi

# The request covers a million resources under 500 changes a second, and the limit ten million.
# sdgate sets its Go memory limit to 80% of limits.memory, unless extraEnv has GOMEMLIMIT.
resources:
  requests:
    cpu: 100m
    memory: 320Mi
  limits:
    memory: 2Gi

log:
  level: info
  format: json

# Pushes to sdgate, and pull feeds.
service:
  type: ClusterIP
  port: 8080
  annotations: {}

# The status, actions and metrics, as FULLNAME-admin. Only actions need the token.
adminService:
  port: 9090
  annotations: {}

# Leads to `service`, and never to the admin port.
ingress:
  enabled: false
  className: ""
  annotations: {}
  hosts: []
  #  - sdgate.example
  tls: []
  #  - secretName: sdgate-tls
  #    hosts: [sdgate.example]

networkPolicy:
  enabled: false
  # Peers that may reach the public port. The default is all.
  httpFrom: []
  # Peers that may reach the admin port, beside the release's own pods.
  adminFrom: []
  #  - namespaceSelector:
  #      matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Egress rules, which must allow DNS, NATS, sources and subscribers. The default is no limit.
  egress: []

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# No probe depends on a source or a subscriber, and only readiness depends on NATS.
# An embedded store is recovered before /healthz answers, so the start may take ten minutes.
startupProbe:
  httpGet: {path: /healthz, port: admin}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 300
livenessProbe:
  httpGet: {path: /healthz, port: admin}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: admin}
  periodSeconds: 5
  timeoutSeconds: 3
  failureThreshold: 3

# A pod takes up to 3 s to leave the Service, 20 s to finish a batch and 5 s to close.
terminationGracePeriodSeconds: 40

# These meet the `restricted` Pod Security level.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# sdgate does not use the Kubernetes API, so no account is made and no token is mounted.
serviceAccountName: ""

# An entry with the name of one of the chart's variables replaces it.
extraEnv: []
#  - name: SDGATE_LEASE_TTL
#    value: 10s
extraEnvFrom: []

# For the files of dumps, among other things.
extraVolumes: []
#  - {name: exports, persistentVolumeClaim: {claimName: exports}}
extraVolumeMounts: []
#  - {name: exports, mountPath: /in, readOnly: true}

podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
# The default prefers another node for each replica.
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
