#!/usr/bin/env bash
# A real, disposable, single-node Kubernetes that needs no Docker and no network.
# docs/lab.md lists its verbs, settings and addresses.
#
# Needs root, Debian 12 (x86-64), micromamba, and cgroup v1 controllers.
#
# Isolation:
#   network  a namespace with no link to the host and no default route
#   pids     a namespace: the cluster cannot signal a host process, and killing
#            its first process ends every daemon and pod at once
#   mounts   a namespace with its own /run, /var/lib and /var/log
#   cgroups  pods live under /$LAB_NAME, with 4 GiB between them
set -euo pipefail

SELF=$(realpath "${BASH_SOURCE[0]}")
LAB=$(dirname "$SELF")
STATE=$(realpath -m "${LAB_STATE:-/tmp/inquest-lab}")
# A lab that is up keeps the programs that it started with.
TOOLS=$(cat "$STATE/run/tools" 2>/dev/null || realpath -m "${LAB_TOOLS:-$STATE/tools}")
NAME=${LAB_NAME:-inquest-lab}
WEBHOOK_URL=${LAB_WEBHOOK_URL:-http://127.0.0.1:8480/v1/alerts}
RUN=$STATE/run
PKI=$RUN/pki
SOCKET=$RUN/containerd.sock
TOOL_PATH=$TOOLS/conda/bin:$TOOLS/deb/usr/bin:$TOOLS/deb/usr/sbin
CLEAN_PATH=$TOOL_PATH:/usr/sbin:/usr/bin:/sbin:/bin:$TOOLS/deb/bin

K8S_VERSION=1.34.3
NODE=lab-node
NODE_IP=10.200.0.1 # These addresses exist only inside the namespace.
POD_CIDR=10.244.0.0/24
SERVICE_CIDR=10.96.0.0/24
API_SERVICE_IP=10.96.0.1
DNS_IP=10.96.0.10
REGISTRY=localhost:5000
POD_MEMORY_MIB=4096

say() { printf '[%3ds] %s\n' "$SECONDS" "$*" >&2; }
die() { echo "cluster.sh: $*" >&2; exit 1; }

source "$LAB/parts/install.sh"
source "$LAB/parts/node.sh"
source "$LAB/parts/control-plane.sh"
source "$LAB/parts/images.sh"
source "$LAB/parts/kubelet.sh"
source "$LAB/parts/monitoring.sh"

do_up() {
  [[ -f $TOOLS/installed ]] || die "run 'install' first"
  [[ -d /sys/fs/cgroup/memory ]] || die "this script needs cgroup v1 controllers"
  if [[ -e $RUN/up ]] && node_pid >/dev/null && kube get --raw /readyz >/dev/null 2>&1; then
    say "already up"
    return
  fi
  do_down
  [[ ! -e /run/netns/$NAME && ! -e /sys/fs/cgroup/memory/$NAME ]] ||
    die "a network namespace or cgroup '$NAME' exists already: set LAB_NAME"
  [[ ! -e $RUN || -e $RUN/logs/node.log ]] || die "$RUN exists and was not made by this script"
  rm -rf "$RUN"
  mkdir -p "$RUN"/{logs,pki,cni,rules,targets,daemons,var-lib,var-log}
  chmod 700 "$RUN"
  touch "$RUN/logs/node.log"
  echo "$NAME" >"$RUN/name"
  echo "$TOOLS" >"$RUN/tools"

  trap 'say "failed: see $RUN/logs"; do_down' EXIT
  start_node
  make_credentials
  start_control_plane
  start_runtime
  start_kubelet
  start_monitoring
  wait_for "cluster DNS ready" kube -n kube-system wait --for=condition=Available deployment/coredns --timeout=5s
  trap - EXIT
  touch "$RUN/up"
  say "up"
}

do_down() {
  local name pid hierarchy
  # Only what this state directory made is removed.
  [[ -f $RUN/name ]] || return 0
  name=$(<"$RUN/name")
  rm -f "$RUN/up"
  if pid=$(node_pid); then
    kill -KILL "$pid" # The kernel ends the whole pid namespace; its mounts go with it.
    wait_for "processes ended" test ! -e "/proc/$pid"
  fi
  for hierarchy in /sys/fs/cgroup/*/; do
    [[ ! -d $hierarchy${name:?} ]] || find "$hierarchy$name" -depth -type d -delete
  done
  [[ ! -e /run/netns/$name ]] || ip netns delete "$name"
  rm -f "$RUN/name" "$RUN/tools" "$RUN/node.pid"
  say "down"
}

do_exec() {
  exec nsenter --net="/run/netns/$(<"$RUN/name")" env PATH="$TOOL_PATH:$PATH" \
    KUBECONFIG="$RUN/admin.kubeconfig" KUBECACHEDIR="$RUN/.kube/cache" \
    CONTAINERD_ADDRESS="$SOCKET" CONTAINERD_NAMESPACE=k8s.io "$@"
}

((EUID == 0)) || die "must run as root"
[[ $NAME =~ ^[a-z][a-z0-9-]*$ ]] || die "LAB_NAME may hold only a-z, 0-9 and '-'"
for dir in "$STATE" "$TOOLS"; do
  case $dir/ in /run/* | /var/lib/* | /var/log/*) die "$dir would be hidden from the node" ;; esac
done
case ${1:-} in
  exec | stop | start | pack | disk | rules | scrape | scrape-inquest | route)
    (($# > 1)) || die "$1 needs an argument"
    node_pid >/dev/null || die "the cluster is not up"
    ;;
esac
case ${1:-} in
  install) do_install ;;
  up) do_up ;;
  down) do_down ;;
  kubeconfig) echo "$RUN/admin.kubeconfig" ;;
  exec) do_exec "${@:2}" ;;
  stop) stop_daemon "$2" ;;
  start) stop_daemon "$2" && start_daemon "${@:2}" ;;
  pack) pack "${@:2}" ;;
  disk) make_disk "${@:2}" ;;
  rules) set_rules "${@:2}" ;;
  scrape) set_targets "${@:2}" ;;
  scrape-inquest) scrape_inquest "${@:2}" ;;
  route) set_route "$2" ;;
  node-init) node_init ;;
  *) die "usage: cluster.sh install | up | down | kubeconfig | exec | stop | start | pack | disk | rules | scrape | scrape-inquest | route" ;;
esac
