# The missing ConfigMap is created before the alert arrives.
steps:
  - workload: {name: $APP, container: {envFrom: [{configMapRef: {name: $THING}}]}}
  - see: [pod/$APP, CreateContainerConfigError]
  - alert: [KubePodNotReady, pod/$APP]
  - kubectl: create configmap $THING --from-literal=MODE=live
  - see: [deployment/$APP, '"readyReplicas":1']
expect: {verdict: proven, cause: config.missing_configmap, subject: deployment/$APP, recovered: true}
