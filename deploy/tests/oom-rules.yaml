rule_files: [../chart/files/oom-rules.yaml]
tests:
  - name: a kill in an old pod fires at once, and for ten minutes
    interval: 1m
    input_series:
      - {series: 'kube_pod_created{namespace="shop", pod="cart"}', values: 0x60}
      - series: kube_pod_container_status_restarts_total{namespace="shop", pod="cart", container="app", instance="a"}
        values: 0x19 1x40
      - series: kube_pod_container_status_last_terminated_reason{namespace="shop", pod="cart", container="app", instance="a", reason="OOMKilled"}
        values: _x20 1x40
    alert_rule_test:
      - {alertname: ContainerOOMKilled, eval_time: 19m}
      - alertname: ContainerOOMKilled
        eval_time: 20m
        exp_alerts: &cart
          - exp_labels: {severity: warning, namespace: shop, pod: cart, container: app}
            exp_annotations: {summary: Container app of shop/cart was OOM-killed.}
      - {alertname: ContainerOOMKilled, eval_time: 28m, exp_alerts: *cart}
      - {alertname: ContainerOOMKilled, eval_time: 31m}

  - name: a kill before the first scrape of a new pod fires
    interval: 1m
    input_series:
      - {series: 'kube_pod_created{namespace="shop", pod="cart"}', values: _x20 1170x40}
      - series: kube_pod_container_status_restarts_total{namespace="shop", pod="cart", container="app"}
        values: _x20 1x40
      - series: kube_pod_container_status_last_terminated_reason{namespace="shop", pod="cart", container="app", reason="OOMKilled"}
        values: _x20 1x40
    alert_rule_test:
      - {alertname: ContainerOOMKilled, eval_time: 20m, exp_alerts: *cart}
      - {alertname: ContainerOOMKilled, eval_time: 31m}

  - name: a container that is not restarted fires, and then stops
    interval: 1m
    input_series:
      - series: kube_pod_container_status_terminated_reason{namespace="shop", pod="cart", container="app", reason="OOMKilled"}
        values: _x20 1x40
    alert_rule_test:
      - {alertname: ContainerOOMKilled, eval_time: 20m, exp_alerts: *cart}
      - {alertname: ContainerOOMKilled, eval_time: 31m}

  - name: another crash, and an old kill seen by a new exporter, do not fire
    interval: 1m
    input_series:
      - {series: 'kube_pod_created{namespace="shop", pod="cart"}', values: 0x60}
      - series: kube_pod_container_status_restarts_total{namespace="shop", pod="cart", container="proxy"}
        values: 0+1x60
      - series: kube_pod_container_status_last_terminated_reason{namespace="shop", pod="cart", container="proxy", reason="Error"}
        values: 1x60
      - series: kube_pod_container_status_restarts_total{namespace="shop", pod="cart", container="app", instance="b"}
        values: _x20 3x40
      - series: kube_pod_container_status_last_terminated_reason{namespace="shop", pod="cart", container="app", instance="b", reason="OOMKilled"}
        values: _x20 1x40
    alert_rule_test:
      - {alertname: ContainerOOMKilled, eval_time: 22m}

  - name: an init container fires in each of the three ways
    interval: 1m
    input_series:
      - series: kube_pod_init_container_status_restarts_total{namespace="shop", pod="old", container="migrate"}
        values: 0x19 1x40
      - series: kube_pod_init_container_status_last_terminated_reason{namespace="shop", pod="old", container="migrate", reason="OOMKilled"}
        values: _x20 1x40
      - {series: 'kube_pod_created{namespace="shop", pod="new"}', values: _x20 1170x40}
      - series: kube_pod_init_container_status_last_terminated_reason{namespace="shop", pod="new", container="migrate", reason="OOMKilled"}
        values: _x20 1x40
      - series: kube_pod_init_container_status_terminated_reason{namespace="shop", pod="job", container="migrate", reason="OOMKilled"}
        values: _x20 1x40
    alert_rule_test:
      - alertname: InitContainerOOMKilled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: old, container: migrate}
            exp_annotations: {summary: Init container migrate of shop/old was OOM-killed.}
          - exp_labels: {severity: warning, namespace: shop, pod: new, container: migrate}
            exp_annotations: {summary: Init container migrate of shop/new was OOM-killed.}
          - exp_labels: {severity: warning, namespace: shop, pod: job, container: migrate}
            exp_annotations: {summary: Init container migrate of shop/job was OOM-killed.}
      - {alertname: InitContainerOOMKilled, eval_time: 31m}
