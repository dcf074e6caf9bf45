# A NATS cluster of three, and MinIO.
apiVersion: v1
kind: ConfigMap
metadata: {name: nats}
data:
  server.conf: |
    server_name: $POD
    http: 8222
    jetstream { store_dir: /tmp/nats, sync_interval: always, max_file_store: 10GB }
    authorization { user: inquest, password: lab-broker }
    cluster {
      name: lab
      port: 6222
      routes: [nats://nats-0.nats:6222, nats://nats-1.nats:6222, nats://nats-2.nats:6222]
    }
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: nats}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  replicas: 3
  serviceName: nats
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: nats}}
  template:
    metadata: {labels: {app: nats}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: nats
          image: localhost:5000/backends:1
          command: [nats-server, --config, /etc/nats/server.conf]
          env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          readinessProbe: {httpGet: {path: /healthz, port: 8222}, periodSeconds: 2, timeoutSeconds: 5}
          volumeMounts: [{name: config, mountPath: /etc/nats}]
      volumes: [{name: config, configMap: {name: nats}}]
---
apiVersion: v1
kind: Service
metadata: {name: minio}
spec:
  selector: {app: minio}
  ports: [{port: 9000}]
---
apiVersion: v1
kind: Pod
metadata: {name: minio, labels: {app: minio}}
spec:
  terminationGracePeriodSeconds: 0
  enableServiceLinks: false
  containers:
    - name: minio
      image: localhost:5000/backends:1
      command: [sh, -c, mkdir -p /data/evidence && exec minio server /data]
      env:
        - {name: MINIO_UPDATE, value: "off"}
        - {name: MINIO_BROWSER, value: "off"}
        - {name: MINIO_ROOT_USER, value: lab}
        - {name: MINIO_ROOT_PASSWORD, value: lab-bucket}
      readinessProbe: {httpGet: {path: /minio/health/ready, port: 9000}, periodSeconds: 2, timeoutSeconds: 5}
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, emptyDir: {medium: Memory}}]
