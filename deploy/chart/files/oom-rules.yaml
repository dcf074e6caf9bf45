# An OOM kill leaves no event, and kube-prometheus-stack alerts only after 15 minutes of crash-looping.
# These need kube-state-metrics. Each fires at once, and for ten minutes after the last kill.
groups:
  - name: oom-kills
    rules:
      - alert: ContainerOOMKilled
        # In turn: it restarted lately; its pod is so new that it may have restarted before the first scrape; it
        # has just ended and is not restarted, as in a Job.
        expr: |
          max by (cluster, namespace, pod, container) (
              kube_pod_container_status_last_terminated_reason{reason="OOMKilled"} == 1
                and on (cluster, namespace, pod, container) increase(kube_pod_container_status_restarts_total[10m]) > 0
            or
              kube_pod_container_status_last_terminated_reason{reason="OOMKilled"} == 1
                and on (cluster, namespace, pod) time() - kube_pod_created < 600
            or
              kube_pod_container_status_terminated_reason{reason="OOMKilled"} == 1
                unless on (cluster, namespace, pod, container)
                  kube_pod_container_status_terminated_reason{reason="OOMKilled"} offset 10m == 1
          )
        labels: {severity: warning}
        annotations:
          summary: Container {{ $labels.container }} of {{ $labels.namespace }}/{{ $labels.pod }} was OOM-killed.
      - alert: InitContainerOOMKilled
        expr: |
          max by (cluster, namespace, pod, container) (
              kube_pod_init_container_status_last_terminated_reason{reason="OOMKilled"} == 1
                and on (cluster, namespace, pod, container) increase(kube_pod_init_container_status_restarts_total[10m]) > 0
            or
              kube_pod_init_container_status_last_terminated_reason{reason="OOMKilled"} == 1
                and on (cluster, namespace, pod) time() - kube_pod_created < 600
            or
              kube_pod_init_container_status_terminated_reason{reason="OOMKilled"} == 1
                unless on (cluster, namespace, pod, container)
                  kube_pod_init_container_status_terminated_reason{reason="OOMKilled"} offset 10m == 1
          )
        labels: {severity: warning}
        annotations:
          summary: Init container {{ $labels.container }} of {{ $labels.namespace }}/{{ $labels.pod }} was OOM-killed.
