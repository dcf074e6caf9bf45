# Values that turn on every part of the chart.
mode: stages
image: {repository: registry.example/inquest}
imagePullSecrets: [{name: pull}]
settings:
  cluster: prod-eu
  nats: {url: "nats://nats.example:4222", replicas: 3}
  archive: {url: "s3://evidence/inquest", options: {region: eu-west-1, endpoint: "http://127.0.0.1:9"}}
  prometheus: {url: "http://prometheus.example:9090"}
  logs: {only: {key: value}}
  model: {url: "https://model.example/v1", name: large, budget: {daily_tokens: 5000000}}
  sinks:
    on-call: {kind: slack, channel: C0123456789, verdicts: [proven]}
secretSettings:
  archive.options.access_key_id: {name: bucket, key: id}
  archive.options.secret_access_key: {name: bucket, key: secret}
  prometheus.token: {name: prometheus, key: token}
  model.key: {name: model, key: key}
  sinks.on-call.token: {name: slack, key: token}
tokens: {existingSecret: my-tokens}
rbac: {namespaces: [shop, kube-system], clusterObjects: true, omit: [configmaps, rollouts]}
serviceAccount: {annotations: {example.com/role: reader}}
prune: {olderThan: 90d}
stages:
  collectors: {replicas: 2, resources: {limits: {memory: 4Gi}}}
ingress: {enabled: true, host: inquest.example, className: nginx, tlsSecret: tls, annotations: {example.com/a: b}}
monitoring: {serviceMonitor: true, inquestRules: true, oomRules: true, dashboard: true, labels: {release: stack}}
podLabels: {team: sre}
podAnnotations: {example.com/a: b}
priorityClassName: high
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: pool, operator: Exists}]}}
extraEnv: [{name: AWS_REGION, value: eu-west-1}]
extraVolumes: [{name: ca, configMap: {name: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /etc/ca}]
