# Laid over single.yaml.
mode: stages
settings:
  nats: {replicas: 3}
  archive:
    url: s3://evidence/inquest
    options: {endpoint: "http://minio.backends:9000", allow_http: true, access_key_id: lab}
secretSettings:
  nats.url: {name: backends, key: nats}
  archive.options.secret_access_key: {name: backends, key: bucket}
tokens: {existingSecret: inquest-tokens}
