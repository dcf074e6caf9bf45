# shellcheck shell=bash
# containerd, the registries, and the images that pods run.

images() { on_node ctr --address "$SOCKET" --namespace k8s.io images "$@"; }

# pack NAME:TAG [PROGRAM...]: an image of BusyBox and these programs, with any libraries that they name.
# A file that is not executable keeps its path.
pack() {
  local dir root applet program library
  dir=$(mktemp -d "$RUN/image.XXXXXX")
  root=$dir/root
  mkdir -p "$root"/{bin,etc,tmp,lib}
  chmod 1777 "$root/tmp"
  echo 'root:x:0:0::/:/bin/sh' >"$root/etc/passwd"
  cp "$TOOLS/deb/bin/busybox" "$root/bin/"
  "$root/bin/busybox" --list | grep -vx busybox | while read -r applet; do
    ln -s busybox "$root/bin/$applet"
  done
  for program in "${@:2}"; do
    [[ -x $program ]] || { cp -L --parents -t "$root" "$program" && continue; }
    cp -L --remove-destination "$program" "$root/bin/"
    for library in $(LD_LIBRARY_PATH=$TOOLS/deb/usr/lib/x86_64-linux-gnu ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
      case $library in
        */ld-linux*) cp -L --parents -t "$root" "$library" ;;
        *) cp -L "$library" "$root/lib/" ;;
      esac
    done
  done

  # The layout of `docker save`.
  tar -C "$root" --sort=name --mtime=@0 --owner=0 --group=0 -cf "$dir/layer.tar" .
  jq -n --arg layer "sha256:$(sha256sum <"$dir/layer.tar" | cut -d' ' -f1)" --arg name "$1" \
    '{architecture: "amd64", os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
      config: {Env: ["PATH=/bin"], Cmd: ["sleep", "2147483647"], Labels: {name: $name}}}' >"$dir/config.json"
  jq -n --arg tag "$REGISTRY/$1" \
    '[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' >"$dir/manifest.json"
  tar -C "$dir" -c manifest.json config.json layer.tar | images import - >/dev/null
  rm -rf "$dir"
}

# start_registry NAME PORT [SETTING]
start_registry() {
  cat >"$RUN/$1.yml" <<EOF
version: 0.1
storage: {filesystem: {rootdirectory: "$RUN/registry"}}
http: {addr: "127.0.0.1:$2"}
${3:-}
EOF
  daemon "$1" docker-registry serve "$RUN/$1.yml"
  wait_for "$1 ready" http_ok "http://127.0.0.1:$2/"
}

start_runtime() {
  cat >"$RUN/containerd.toml" <<EOF
version = 2
[grpc]
  address = "$SOCKET"
[plugins."io.containerd.internal.v1.opt"]
  path = "$RUN/containerd-opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$REGISTRY/pause:1"
  # Without CAP_SYS_RESOURCE no process may lower its OOM score, and runc would fail.
  restrict_oom_score_adj = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "$TOOLS/deb/usr/lib/cni"
  conf_dir = "$RUN/cni"
EOF
  cat >"$RUN/cni/10-lab.conflist" <<EOF
{"cniVersion": "1.0.0", "name": "lab", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
   "ipam": {"type": "host-local", "ranges": [[{"subnet": "$POD_CIDR"}]]}}]}
EOF
  daemon containerd containerd --config "$RUN/containerd.toml"
  start_registry registry "${REGISTRY#*:}"
  # Given no password file, the registry makes one with a random password.
  start_registry private-registry 5001 "auth: {htpasswd: {realm: lab, path: \"$RUN/htpasswd\"}}"
  daemon busy-registry busybox nc -ll -p 5002 -e bash "$LAB/parts/too-many-requests.sh"
  wait_for "containerd ready" images list

  pack pause:1
  pack busybox:1
  local tag
  for tag in 1 2; do
    images push --plain-http "$REGISTRY/busybox:$tag" "$REGISTRY/busybox:1" >/dev/null
  done
  pack coredns:1 "$TOOLS/conda/bin/coredns"
  # Debian ships the server as redis-check-rdb, which picks its role from its name.
  ln -s "$TOOLS/deb/usr/bin/redis-check-rdb" "$RUN/redis-server"
  pack redis:1 "$RUN/redis-server" "$TOOLS/deb/usr/bin/redis-cli"
  pack curl:1 /usr/bin/curl /usr/bin/openssl
  say "images built"
}
