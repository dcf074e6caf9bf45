# Everything that Inquest reads. A test holds this to services/collectors/src/kubernetes/kinds.rs.
namespaced:
  - apiGroups: [""]
    resources: [pods, events, services, configmaps, persistentvolumeclaims, resourcequotas, limitranges, serviceaccounts]
    verbs: [list, watch]
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets, controllerrevisions]
    verbs: [list, watch]
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [list, watch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}
cluster:
  - {apiGroups: [""], resources: [nodes, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
# Read only in systemNamespaces.
system:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
systemNamespaces: [kube-node-lease, kube-system]
