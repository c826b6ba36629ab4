# Values for the official NATS chart: three servers for sdgate, at nats://nats:4222.
#   helm install nats nats --repo https://nats-io.github.io/k8s/helm/charts -f deploy/nats-values.yaml
# They ask for no password. Set config.merge.authorization, or keep other pods away from them.
config:
  cluster:
    enabled: true
    replicas: 3
  jetstream:
    enabled: true
    fileStore:
      pvc:
        size: 10Gi
    merge:
      # By default an acknowledged write may take two minutes to reach the disk.
      sync_interval: always
  merge:
    max_payload: << 8MB >>

container:
  env:
    # 80% of the limit. Without it, overwrites fill the memory with cached blocks.
    GOMEMLIMIT: 1638MiB
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  merge:
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}

podTemplate:
  configChecksumAnnotation: true # in place of the reloader
  topologySpreadConstraints:
    kubernetes.io/hostname: {maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  merge:
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}

reloader:
  enabled: false
natsBox:
  enabled: false
