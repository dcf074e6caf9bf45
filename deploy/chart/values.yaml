# docs/deployment.md explains these, with examples.

# single: one pod with its own NATS and volume.
# stages: a Deployment for each stage, on your NATS cluster (settings.nats.url) and bucket (settings.archive.url).
mode: single

# No image is published. Build deploy/Dockerfile, push it, and name it here.
image:
  repository: inquest
  # The chart's appVersion if empty.
  tag: ""
  # Such as sha256:…, in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Anything from docs/settings.md, but no secret: this becomes a ConfigMap.
settings: {}
#  cluster: prod-eu
#  prometheus:
#    url: http://prometheus-operated.monitoring:9090

# Settings whose values come from your Secrets.
secretSettings: {}
#  model.key: {name: my-model, key: api-key}
#  archive.options.secret_access_key: {name: my-bucket, key: secret}

tokens:
  # A Secret with the keys ingest-token and read-token. If empty, the chart generates one and keeps it.
  # Name one wherever the chart is rendered with `helm template`, as in Argo CD, or the tokens change at every sync.
  existingSecret: ""

rbac:
  create: true
  # The only namespaces to read, with a Role in each. If empty, a ClusterRole covers them all.
  namespaces: []
  # With namespaces, also grants nodes, persistent volumes and storage classes, which takes a ClusterRole.
  clusterObjects: false
  # Resources to withhold, such as configmaps or pods/log. Reports name them as not seen.
  omit: []

serviceAccount:
  create: true
  # The release's full name if empty.
  name: ""
  annotations: {}

# The volume of mode single, for the broker and the archive. It outlives `helm uninstall`.
persistence:
  # Without it, incidents last as long as the pod.
  enabled: true
  size: 10Gi
  # The cluster's default if empty.
  storageClass: ""
  existingClaim: ""

# Deletes old incidents on a schedule. Nothing is deleted until olderThan is set, such as to 90d.
prune:
  olderThan: ""
  schedule: "17 3 * * *"

# For mode stages: each stage's replicas and resources. There are two of ingest and one of each other stage.
stages: {}
#  collectors:
#    replicas: 2
#    resources: {limits: {memory: 4Gi}}

resources:
  requests: {cpu: 50m, memory: 192Mi}
  limits: {memory: 2Gi}

service:
  type: ClusterIP
  port: 8480
  annotations: {}

# For the viewer. Its address becomes settings.public_url unless that is set.
ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

monitoring:
  # These three need the Prometheus Operator.
  serviceMonitor: false
  # Alerts about Inquest: files/inquest-rules.yaml.
  inquestRules: false
  # Alerts about OOM kills, which kube-prometheus-stack lacks: files/oom-rules.yaml.
  oomRules: false
  # By default kube-prometheus-stack takes only objects labelled with its own release: {release: NAME}.
  labels: {}
  # files/dashboard.json, in a ConfigMap for Grafana's sidecar.
  dashboard: false
  dashboardLabels: {grafana_dashboard: "1"}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise every start would visit every file of the archive.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

fullnameOverride: ""
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Variables other than INQUEST_*, such as AWS_REGION.
extraEnv: []
# For settings that name a file, such as nats.credentials_file.
extraVolumes: []
extraVolumeMounts: []
