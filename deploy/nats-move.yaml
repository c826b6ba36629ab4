# A NATS server on the store of a stopped gateway, so that its streams can be copied to an
# external NATS. See docs/kubernetes.md. It listens on loopback, for `kubectl port-forward`.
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
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: nats
      image: nats:2.15.3-alpine
      args: [--jetstream, --store_dir, /data, --addr, 127.0.0.1]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: data, mountPath: /data}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: sdgate-data}
