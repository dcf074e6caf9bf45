# Kubernetes applies fsGroup to a local volume, as it does to a cloud's disk.
apiVersion: v1
kind: PersistentVolume
metadata: {name: chart-test}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: monitoring, name: inquest}
  local: {path: /run/disks/$SHOP}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]
