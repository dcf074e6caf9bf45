#!/usr/bin/env bash
# test.sh INQUEST: installs the chart on the lab in both modes, and has each diagnose a fault that Prometheus alerts on.
# Run it under `cluster.sh exec`, with helm, nats-server and minio on PATH.
set -euo pipefail
inquest=$(realpath "$1")
cd "$(dirname "$0")/../../.."
source deploy/tests/common.sh
lab=eval/lab/cluster.sh
here=eval/lab/chart
# Alertmanager would not send an earlier run's alerts again, so each run has its own.
shop=shop-$$ billing=billing-$$
scratch=$(mktemp -d)
account=system:serviceaccount:monitoring:inquest

kube() { kubectl --namespace monitoring "$@"; }
fetch() { curl --noproxy '*' --silent --show-error --max-time 10 "$@"; }
apply() { sed "s/\$SHOP/$shop/; s/\$BILLING/$billing/" "$here/$1" | kubectl apply --filename - "${@:2}" >/dev/null; }
token() { kube get secret inquest-tokens -o "jsonpath={.data.$1-token}" | base64 -d; }
address() { kube get service "$1" -o 'jsonpath={.spec.clusterIP}:{.spec.ports[0].port}'; }
status() { fetch --output /dev/null --write-out '%{http_code}' "$@"; }
read_api() { fetch --fail --oauth2-bearer "$read_token" "http://$viewer$1"; }
query() { fetch --fail-with-body http://127.0.0.1:9090/api/v1/query --data-urlencode "query=$1"; }
has_result() { query "$1" | jq --exit-status '.data.result | length > 0'; }
may() { kubectl auth can-i --as "$account" "$@" 2>/dev/null || true; }

# eventually WHAT COMMAND...
eventually() {
  local deadline=$((SECONDS + 150)) said
  until said=$("${@:2}" 2>&1); do
    ((SECONDS < deadline)) || die "timed out on '$1': $said"
    sleep 1
  done
  say "$1"
}

clean() {
  $lab route default
  $lab rules chart-test
  $lab scrape-inquest none
  helm uninstall inquest --namespace monitoring --ignore-not-found >/dev/null
  kubectl delete namespace --selector chart-test "$@" >/dev/null
  kubectl delete persistentvolume chart-test --ignore-not-found "$@" >/dev/null
}

finish() {
  if (($? != 0)); then
    kubectl get pods --all-namespaces || true
    kube logs --selector app.kubernetes.io/name=inquest --prefix --tail 15 || true
  fi
  [[ -n ${KEEP:-} ]] || clean --wait=false
  rm -rf "$scratch"
}

prepare() {
  local namespace
  clean
  trap finish EXIT
  for namespace in monitoring backends "$shop" "$billing"; do
    kubectl create namespace "$namespace" >/dev/null
    kubectl label namespace "$namespace" chart-test=true >/dev/null
  done
  kubectl label namespace monitoring pod-security.kubernetes.io/enforce=restricted >/dev/null
  apply faults.yaml
  # Far less than the streams' limits add up to, as on a volume that the archive has nearly filled.
  $lab disk "$shop" 256
  apply volume.yaml
  ln -s "$inquest" "$scratch/inquest"
  $lab pack inquest:test "$scratch/inquest" "$(command -v nats-server)" /etc/ssl/certs/ca-certificates.crt
  $lab pack backends:1 "$(command -v nats-server)" "$(command -v minio)"
  apply backends.yaml --namespace backends
  say "images packed"
}

# release install|upgrade ARGS...
release() {
  helm "$1" inquest deploy/chart --namespace monitoring --values $here/single.yaml --wait --timeout 2m "${@:2}" >/dev/null
  say "helm $1"
}

# Gives Alertmanager the configuration that users get. It runs on the node, without the cluster's DNS or its Secrets.
connect() {
  local targets token_file=$scratch/ingest-token
  token ingest >"$token_file"
  $lab route "$(alertmanager_config |
    sed "s|inquest.monitoring.svc:8480|$(address inquest)|; s|/etc/alertmanager/secrets/inquest-tokens/ingest-token|$token_file|")"
  targets=$(kube get pods --selector app.kubernetes.io/name=inquest -o json |
    jq '[.items[] | select(.status.phase == "Running") | {targets: [.status.podIP + ":8480"], labels: (.metadata | {namespace, pod: .name})}]')
  $lab scrape-inquest "$read_token" "$targets"
}

find_incident() {
  read_api /v1/incidents | jq --exit-status --raw-output --arg namespace "$1" \
    'first(.incidents[] | select(.subject.namespace == $namespace and .verdict)).id'
}

# diagnose NAMESPACE ALERT EXPRESSION EXPECTED: sets $incident and $report.
diagnose() {
  $lab rules chart-test "{groups: [{name: chart-test, rules: [{alert: $2, expr: '$3'}]}]}"
  eventually "$2 is reported" find_incident "$1"
  incident=$(find_incident "$1")
  report=$(read_api "/v1/incidents/$incident/report?revision=1")
  same "its first report is right" "$4" "$(jq --raw-output '"\(.verdict) \(.cause.id) \(.cause.subject.name)"' <<<"$report")"
  same "reading needs the read token" "401 401" \
    "$(status "http://$viewer/v1/incidents") $(status --oauth2-bearer "$(token ingest)" "http://$viewer/v1/incidents")"
  same "posting needs the ingest token" 401 "$(status --oauth2-bearer "$read_token" --data '{}' "http://$(address inquest)/v1/alerts")"
}

source_status() { jq --raw-output --arg name "$1" '.sources[] | select(.name == $name).status' <<<"$report"; }
pod_id() { kube get pods --selector app.kubernetes.io/component=all -o 'jsonpath={.items[*].metadata.uid}'; }
streams() {
  fetch "http://$(kubectl --namespace backends get pod nats-0 -o 'jsonpath={.status.podIP}'):8222/jsz?streams=true&config=true" |
    jq '.account_details[].stream_detail[].config'
}
has_first_report() { [[ $(read_api "/v1/incidents/$incident/report?revision=1") == "$report" ]]; }

# The operator's kinds are not installed here.
test_every_value() {
  local render=(helm template inquest deploy/chart --namespace monitoring --values deploy/tests/everything.yaml --no-hooks)
  "${render[@]}" --set "rbac.namespaces={$shop},monitoring.serviceMonitor=false,monitoring.inquestRules=false,monitoring.oomRules=false" |
    kubectl apply --dry-run=server --warnings-as-errors --filename - >/dev/null
  "${render[@]}" --show-only templates/settings.yaml | sed '1,/inquest.toml/d' >"$scratch/inquest.toml"
  "$inquest" profiles --config "$scratch/inquest.toml" >/dev/null
  say "with every value set, the API server takes the objects and Inquest the settings"
}

test_single() {
  local tokens pod
  release install
  read_token=$(token read) viewer=$(address inquest)
  connect
  diagnose "$shop" ContainerRestarting \
    "count by (namespace, pod, container) (last_over_time(container_start_time_seconds{namespace=\"$shop\", container!=\"\"}[10m])) > 1" \
    "proven container.oom_killed checkout"
  same "nothing that it reads is denied" "ok ok" "$(source_status kubernetes) $(source_status prometheus)"
  same "it may list nodes, but not read Secrets or write" "yes no no no" \
    "$(may list nodes) $(may get secrets -n monitoring) $(may list secrets -A) $(may delete pods -n "$shop")"
  same "it runs as non-root on a read-only file system" "65532 ro" \
    "$(kube exec deployment/inquest -- sh -c 'id -u; grep "^[^ ]* / " /proc/mounts | cut -d" " -f4 | cut -d, -f1' | xargs)"
  kube exec deployment/inquest -- inquest doctor >&2

  tokens="$(token ingest) $read_token" pod=$(pod_id)
  release upgrade
  same "an upgrade that changes nothing keeps the pod" "$pod" "$(pod_id)"
  release upgrade --set-json settings.metrics.max_points=2000000
  [[ $(pod_id) != "$pod" ]] || die "a new setting did not replace the pod"
  [[ "$(token ingest) $(token read)" == "$tokens" ]] || die "the upgrade changed the tokens"
  eventually "a new pod has the same tokens and the same report" has_first_report

  kube create job prune --from cronjob/inquest-prune >/dev/null
  kube wait job/prune --for condition=Complete --timeout 2m >/dev/null
  kube logs job/prune >&2
  kube exec deployment/inquest -- inquest verify "$incident" >&2

  helm uninstall inquest --namespace monitoring >/dev/null
  same "uninstalling keeps the volume" Bound "$(kube get persistentvolumeclaim inquest -o 'jsonpath={.status.phase}')"
}

test_stages() {
  local nats=nats://inquest:lab-broker@nats-0.nats.backends,nats://nats-1.nats.backends,nats://nats-2.nats.backends
  kubectl --namespace backends wait pods --all --for condition=Ready --timeout 2m >/dev/null
  kube create secret generic backends --from-literal nats=$nats --from-literal bucket=lab-bucket >/dev/null
  release install --values $here/stages.yaml --set "rbac.namespaces={$billing}"
  viewer=$(address inquest-viewer)
  connect
  diagnose "$billing" ProbeFailing \
    "max by (namespace, pod, container) (prober_probe_total{namespace=\"$billing\", result=\"failed\"}) > 5" \
    "proven probe.readiness.wrong_port invoices"
  same "what lies outside its namespace is named as not seen" partial "$(source_status kubernetes)"
  same "it may read that namespace alone" "yes no no" "$(may list pods -n "$billing") $(may list pods -n "$shop") $(may list nodes)"
  same "only the collectors hold a Kubernetes token" collectors "$(kube get pods -o json | jq --raw-output \
    '.items[] | select(any(.spec.volumes[]; .projected)).metadata.labels."app.kubernetes.io/component"' | xargs)"
  same "each stream has three copies" 3 "$(streams | jq --slurp 'map(.num_replicas) | unique[]')"
  kubectl --namespace backends exec minio -- test -e "/data/evidence/inquest/incidents/$incident"
  kube exec deployment/inquest-viewer -- inquest verify "$incident" >&2
}

# Every stage starts at once, and each wants to change the streams.
test_rolling_upgrade() {
  release upgrade --reuse-values --set settings.nats.max_stream_mib=128
  same "the streams have the new limit" $((128 << 20)) "$(streams | jq 'select(.name == "INQUEST_ALERTS").max_bytes')"
  same "no container has crashed" 0 "$(kube get pods --selector 'app.kubernetes.io/name=inquest' -o json |
    jq '[.items[].status.containerStatuses[]?.restartCount] | add')"
  eventually "new pods have the same report" has_first_report
  helm test inquest --namespace monitoring --logs | sed -n '/^POD LOGS/,$p' >&2
}

test_monitoring() {
  local expression name
  # No model or sink runs here, so their queries need only be valid.
  # shellcheck disable=SC2016 # These are Grafana's variables.
  while read -r expression; do
    query "$expression" >/dev/null
    [[ $expression =~ inquest_(model|notifications)_ ]] || eventually "$expression" has_result "$expression" 2> >(grep ^FAILED >&2)
  done < <(jq --raw-output '.panels[].targets[].expr' deploy/chart/files/dashboard.json |
    sed 's/$__rate_interval\|$__range/1m/; s/$namespace/monitoring/')
  say "the dashboard's queries have results"
  # A sink's counter exists only with a sink. The sinks' own tests read it.
  while read -r name; do
    has_result "$name" >/dev/null || die "the rules use $name, which Inquest does not report"
  done < <(grep -o 'inquest_[a-z_]*' deploy/chart/files/inquest-rules.yaml | sort -u | grep -v notifications)
  say "the rules' metrics exist"
}

prepare
test_every_value
test_single
test_stages
test_monitoring
test_rolling_upgrade
say "passed"
