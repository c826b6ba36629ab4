# A NATS server on the store of a stopped gateway, to copy its streams to an external NATS or to
# restore a backup. See docs/kubernetes.md. It listens on loopback, for `kubectl port-forward`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sdgate-store
data:
  nats.conf: |
    listen: 127.0.0.1:4222
    max_payload: 30MB # the most that SDGATE_NATS_MAX_PAYLOAD allows
    jetstream {store_dir: /data, sync_interval: always}
---
apiVersion: v1
kind: Pod
metadata:
  name: sdgate-store
spec:
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532 # a new volume belongs to root
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: nats
      image: nats:2.15.3-alpine
      args: [--config, /etc/nats-store/nats.conf]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: config, mountPath: /etc/nats-store, readOnly: true}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: sdgate-data}
    - name: config
      configMap: {name: sdgate-store}
