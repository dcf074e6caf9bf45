#!/usr/bin/env bash
# Checks deploy/ without a cluster. Needs helm, promtool, amtool and docker-compose on PATH.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/tests/common.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
everything=(--values deploy/tests/everything.yaml)

render() { helm template inquest deploy/chart --namespace monitoring "$@"; }

# holders TEXT: the components whose pods' specs hold the text.
holders() {
  awk -v text="$1" '/^kind:/ {kind = $2} /app.kubernetes.io\/component:/ {component = $2}
    kind ~ /Deployment|CronJob/ && index($0, text) {print component}' "$scratch/everything" | sort -u | xargs
}

# refused MESSAGE VALUES
refused() {
  ! render --set "$2" >/dev/null 2>"$scratch/error" || die "the chart takes $2"
  grep -qF -- "$1" "$scratch/error" || die "$2 is refused without '$1': $(<"$scratch/error")"
}

check_chart() {
  local version
  helm lint --strict --quiet deploy/chart
  helm lint --strict --quiet deploy/chart "${everything[@]}"
  render >"$scratch/default"
  render "${everything[@]}" >"$scratch/everything"

  version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
  same "the chart and the Compose file name this version" "inquest:$version" \
    "$(grep -ho 'inquest:[0-9][0-9.]*' "$scratch/default" deploy/{compose.yaml,Dockerfile} | sort -u)"
  same "only collectors get the Kubernetes token" collectors "$(holders 'automountServiceAccountToken: true')"
  same "only collectors get a source's token" collectors "$(holders INQUEST_PROMETHEUS__TOKEN)"
  same "only ingest gets its token" ingest "$(holders INQUEST_AUTH__INGEST_TOKEN)"
  same "only the agent gets the model's key" agent "$(holders INQUEST_MODEL__KEY)"
  same "only the reporter gets a sink's token" reporter "$(holders INQUEST_SINKS__ON-CALL__TOKEN)"
  same "every pod gets the bucket's key" "$(holders 'image: ')" "$(holders INQUEST_ARCHIVE__OPTIONS__SECRET_ACCESS_KEY)"
  same "a stage has its own resources" collectors "$(holders 'memory: 4Gi')"
  same "an existing Secret renders the same each time" "" "$(render "${everything[@]}" | diff - "$scratch/everything")"
  same "omitted resources are not granted" 0 "$(grep -cE '"(configmaps|rollouts)"' "$scratch/everything")"
  same "leases are granted in kube-system alone" 1 "$(grep -c '"leases"' "$scratch/everything")"
  same "namespaced permissions need no ClusterRole" 0 "$(render --set 'rbac.namespaces={shop}' | grep -c ClusterRole)"

  refused "needs a broker" mode=stages,settings.archive.url=s3://a
  refused "needs a bucket" mode=stages,settings.nats.url=nats://a,settings.archive.url=/data
  refused "needs mode stages" stages.gate.replicas=2
  refused "needs nats.url" settings.nats.replicas=3
  refused "needs persistence.enabled" persistence.enabled=false,persistence.existingClaim=a
  refused "its job cannot reach" persistence.enabled=false,prune.olderThan=9d
  refused "set tokens.existingSecret" settings.auth.read_token=a
  refused "the chart's to decide" settings.listen=0.0.0.0:80
  for secret in model.key=a sinks.a.token=a loki.password=a hubble.token=a archive.options.secret_access_key=a nats.url=nats://a:b@c \
    sinks.a.url=https://a,settings.sinks.a.kind=teams sinks.a.url=https://a,settings.sinks.a.kind=webhook; do
    refused "settings.${secret%%=*} would put a secret in a ConfigMap" "settings.$secret"
  done
  refused "needs sinks.a.token" settings.sinks.a.kind=slack
  refused "is in both" settings.cluster=a,secretSettings.cluster.name=a,secretSettings.cluster.key=a
  refused "give it in settings" 'extraEnv[0].name=INQUEST_CLUSTER'
  refused "needs settings.model.name" settings.model.url=http://a
  refused "remove that setting" 'rbac.namespaces={a},settings.kubernetes.namespaces={b}'
  refused "names configmap," 'rbac.omit={configmap}'
  refused "set serviceAccount.name" serviceAccount.create=false
  refused "needs ingress.host" ingress.enabled=true
  refused replicaCount replicaCount=2
  say "wrong values are refused"
}

check_alerting() {
  promtool test rules deploy/tests/{inquest,oom}-rules.yaml
  # Under another name, the default receiver can be told from the Watchdog's.
  alertmanager_config | sed '0,/receiver: "null"/s//receiver: people/; s/^receivers:/&\n  - name: people/' >"$scratch/alertmanager.yml"
  amtool check-config "$scratch/alertmanager.yml" >/dev/null
  receivers() { amtool config routes test --config.file "$scratch/alertmanager.yml" "$@" 2>/dev/null; }
  same "an alert reaches Inquest, and still the default receiver" inquest,people "$(receivers alertname=KubeJobFailed)"
  same "the Watchdog reaches neither" null "$(receivers alertname=Watchdog)"
}

check_compose() {
  mkdir "$scratch/private"
  touch "$scratch"/private/{settings.env,kubeconfig}
  docker-compose --file deploy/compose.yaml --project-directory "$scratch" config --quiet
  say "the Compose file is valid"
}

check_chart
check_alerting
check_compose
