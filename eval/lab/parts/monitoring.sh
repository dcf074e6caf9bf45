# shellcheck shell=bash
# Prometheus and Alertmanager.

start_monitoring() {
  kube create clusterrole prometheus --verb=get --resource=nodes/metrics >/dev/null
  kube create clusterrolebinding prometheus --clusterrole=prometheus --user=prometheus >/dev/null

  cat >"$RUN/prometheus.yml" <<EOF
global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: ["$RUN/rules/*.yml"]
alerting: {alertmanagers: [{static_configs: [{targets: ["127.0.0.1:9093"]}]}]}
scrape_configs:
EOF
  local job
  for job in kubelet=/metrics cadvisor=/metrics/cadvisor probes=/metrics/probes; do
    cat >>"$RUN/prometheus.yml" <<EOF
  - job_name: ${job%=*}
    metrics_path: ${job#*=}
    scheme: https
    tls_config: {ca_file: "$PKI/ca.crt", cert_file: "$PKI/prometheus.crt", key_file: "$PKI/prometheus.key"}
    static_configs: [{targets: ["$NODE_IP:10250"], labels: {node: $NODE}}]
EOF
  done
  cat >>"$RUN/prometheus.yml" <<EOF
  - job_name: applications # Debian's Prometheus is built without Kubernetes discovery.
    file_sd_configs: [{files: ["$RUN/targets/*.json"]}]
  - job_name: inquest
    authorization: {credentials_file: "$RUN/inquest-token"}
    file_sd_configs: [{files: ["$RUN/targets/inquest/*.json"]}]
  - job_name: kube-proxy
    static_configs: [{targets: ["127.0.0.1:10249"], labels: {node: $NODE}}]
    metric_relabel_configs: [{source_labels: [__name__], regex: "kubeproxy_.*", action: keep}]
  - job_name: kube-scheduler
    scheme: https
    tls_config: {ca_file: "$PKI/ca.crt"}
    static_configs: [{targets: ["127.0.0.1:10259"]}]
    metric_relabel_configs: [{source_labels: [__name__], regex: "scheduler_pending_pods", action: keep}]
EOF
  cat >"$RUN/alertmanager-default.yml" <<EOF
route: {receiver: webhook, group_by: [alertname, namespace], group_wait: 1s, group_interval: 5s}
receivers: [{name: webhook, webhook_configs: [{url: "$WEBHOOK_URL", send_resolved: true}]}]
EOF
  cp "$RUN/alertmanager-default.yml" "$RUN/alertmanager.yml"
  mkdir "$RUN/targets/inquest"
  daemon alertmanager prometheus-alertmanager --config.file "$RUN/alertmanager.yml" \
    --storage.path "$RUN/alertmanager" --web.listen-address 127.0.0.1:9093 --cluster.listen-address=
  daemon prometheus prometheus --config.file "$RUN/prometheus.yml" \
    --storage.tsdb.path "$RUN/prometheus" --web.listen-address 0.0.0.0:9090 --web.enable-lifecycle
  wait_for "Alertmanager ready" http_ok http://127.0.0.1:9093/-/ready
  wait_for "Prometheus ready" http_ok http://127.0.0.1:9090/-/ready
}

# set_rules NAME [RULES]: loads a Prometheus rule file, or unloads it when there is no text.
set_rules() {
  printf '%s' "${2:-}" >"$RUN/rules/$1.new"
  mv "$RUN/rules/$1.new" "$RUN/rules/$1.yml"
  on_node curl -fsS -X POST http://127.0.0.1:9090/-/reload
}

# set_targets NAME [JSON]: has Prometheus scrape these target groups, or stop when there is no text.
set_targets() {
  printf '%s' "${2:-[]}" >"$RUN/targets/$1.new"
  mv "$RUN/targets/$1.new" "$RUN/targets/$1.json"
}

# scrape_inquest TOKEN [JSON]: the same for the job "inquest", whose metrics need the read token.
scrape_inquest() {
  printf '%s' "$1" >"$RUN/inquest-token"
  set_targets inquest/pods "${2:-}"
}

# set_route CONFIG: replaces Alertmanager's configuration. The word "default" puts the lab's own back.
set_route() {
  if [[ $1 == default ]]; then cat "$RUN/alertmanager-default.yml"; else echo "$1"; fi >"$RUN/alertmanager.yml"
  on_node curl -sS --fail-with-body -X POST http://127.0.0.1:9093/-/reload
}
