# shellcheck shell=bash
# The node's namespaces and cgroups, and the daemons inside them.

# Prints the host pid of the node's first process, or fails. The start time is
# compared too, so a stale file can never name an unrelated process.
start_time() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | cut -d' ' -f20; }
node_pid() {
  local pid started
  [[ -f $RUN/node.pid ]] && read -r pid started <"$RUN/node.pid" &&
    [[ $(start_time "$pid") == "$started" ]] && echo "$pid"
}

# Runs a command on the node. The empty environment keeps proxy settings out.
on_node() {
  nsenter -t "$(node_pid)" --net --mount --pid --uts \
    env -i PATH="$CLEAN_PATH" HOME="$RUN" KUBECONFIG="$RUN/admin.kubeconfig" "$@"
}
kube() { on_node kubectl --request-timeout=10s "$@"; }
http_ok() { on_node curl -fsS -m 2 "$@"; }

# daemon NAME CMD...: starts CMD on the node, and remembers it for `stop` and `start`.
daemon() {
  printf '%s\0' "${@:2}" >"$RUN/daemons/$1.command"
  start_daemon "$1"
}

# start_daemon NAME [ARG...]: its pid is the one inside the node's namespace.
start_daemon() {
  local command
  mapfile -d '' command <"$RUN/daemons/$1.command"
  # shellcheck disable=SC2016 # Expanded on the node.
  on_node setsid -f sh -c 'echo $$ >"$0" && exec "$@"' "$RUN/daemons/$1.pid" "${command[@]}" "${@:2}" \
    </dev/null >>"$RUN/logs/$1.log" 2>&1
}

stop_daemon() {
  local pid
  [[ -f $RUN/daemons/$1.command ]] || die "the lab has no daemon '$1'"
  [[ -f $RUN/daemons/$1.pid ]] || return 0
  pid=$(<"$RUN/daemons/$1.pid")
  rm "$RUN/daemons/$1.pid"
  on_node busybox kill -KILL "$pid" || true
  wait_for "$1 stopped" on_node test ! -e "/proc/$pid"
}

# make_disk NAME [MIB]: a file system, of 8 MiB by default, at /run/disks/NAME on the node, for a local volume.
make_disk() {
  on_node mkdir -p "/run/disks/$1"
  on_node mount -t tmpfs -o "size=${2:-8}m" tmpfs "/run/disks/$1"
}

# wait_for WHAT CMD...: polls for up to three minutes.
wait_for() {
  local deadline=$((SECONDS + 180))
  until "${@:2}" >"$RUN/logs/wait.log" 2>&1; do
    ((SECONDS < deadline)) || die "timed out on '$1': $(tail -n3 "$RUN/logs/wait.log")"
    sleep 0.25
  done
  say "$1"
}

# The first process of the pid namespace: sets up mounts, then reaps orphans.
node_init() {
  local pid setting file
  [[ $$ == 1 ]] || die "node-init is internal"
  read -r pid _ </proc/self/stat # Still the host's /proc, so this is the host's pid.
  echo "$pid $(start_time "$pid")" >"$RUN/node.pid"
  mount -t proc proc /proc
  hostname "$NODE"
  mount -t tmpfs tmpfs /run
  # cAdvisor looks for containerd only here; without it no metric has a container label.
  mkdir /run/containerd
  ln -s "$SOCKET" /run/containerd/containerd.sock
  mount --bind "$RUN/var-lib" /var/lib
  mount --bind "$RUN/var-log" /var/log
  # Debian's Alertmanager and Prometheus read templates from fixed paths in /usr/share.
  mount -t overlay overlay -o "ro,lowerdir=$TOOLS/deb/usr/share:/usr/share" /usr/share

  # The kubelet overwrites these machine-wide sysctls unless they already hold the
  # values it wants. Show it plain files, so that the host's values never change.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 \
    kernel/panic_on_oops=1 kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=/run/sysctl-${setting//[\/=]/-}
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done

  mount --make-rshared / # Shared within this namespace only: unshare cut the tie to the host.
  touch "$RUN/node.ready"
  while :; do sleep 3600 & wait || true; done
}

start_node() {
  local hierarchy
  ip netns add "$NAME"
  ip -n "$NAME" link set lo up
  # A bridge with no ports holds the node's address (the dummy driver may be missing).
  ip -n "$NAME" link add node0 type bridge
  ip -n "$NAME" addr add "$NODE_IP/32" dev node0
  ip -n "$NAME" link set node0 up
  # With no default route, a connection to a Service would fail before it is translated.
  ip -n "$NAME" route add "$SERVICE_CIDR" dev node0
  ip netns exec "$NAME" sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1

  for hierarchy in /sys/fs/cgroup/*/; do mkdir -p "$hierarchy$NAME"; done
  # A new cpuset is empty and accepts no process until it is filled in.
  cat /sys/fs/cgroup/cpuset/cpuset.cpus >"/sys/fs/cgroup/cpuset/$NAME/cpuset.cpus"
  cat /sys/fs/cgroup/cpuset/cpuset.mems >"/sys/fs/cgroup/cpuset/$NAME/cpuset.mems"

  # nsenter, because `ip netns exec` remounts /sys and so hides the cgroups.
  LAB_STATE=$STATE setsid -f nsenter --net="/run/netns/$NAME" \
    unshare --pid --fork --mount --propagation private --uts \
    bash "$SELF" node-init </dev/null >"$RUN/logs/node.log" 2>&1
  wait_for "namespaces made" test -e "$RUN/node.ready"
}
