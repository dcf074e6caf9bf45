image: {repository: localhost:5000/inquest, tag: test, pullPolicy: Never}
settings:
  prometheus: {url: "http://10.200.0.1:9090"}
prune: {olderThan: 90d}
