#!/usr/bin/env bash
# dist.sh INQUEST: packs this binary, and the nats-server on PATH, into a release archive under dist/, and tries the archive.
set -euo pipefail
inquest=$(realpath "$1")
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; wait; rm -rf "$scratch"' EXIT

name=inquest-$("$inquest" --version | cut -d' ' -f2)-$(rustc --print host-tuple)
root=$scratch/$name
mkdir -p "$root/completions" dist
install "$inquest" "$root/inquest"
install "$(command -v nats-server)" "$root/nats-server"
git ls-files -z LICENSE README.md docs deploy examples schemas/json ':(exclude)deploy/tests' |
  tar -cf - --null -T - | tar -xf - -C "$root"
cat >"$root/NOTICE" <<EOF
$(nats-server --version) is the work of the NATS Authors, under the Apache License 2.0 (see LICENSE).
Its source, with the licences of the Go libraries in it: https://github.com/nats-io/nats-server
EOF
"$inquest" completions bash >"$root/completions/inquest.bash"
"$inquest" completions zsh >"$root/completions/_inquest"
"$inquest" completions fish >"$root/completions/inquest.fish"
tar -czf "$scratch/$name.tar.gz" -C "$scratch" "$name"

# As a user would: unpacked elsewhere, through a link, with nothing on PATH.
mkdir "$scratch/home"
tar -xzf "$scratch/$name.tar.gz" -C "$scratch/home"
ln -s "$name/inquest" "$scratch/home/inquest"
bare=(env -i "HOME=$scratch/home" PATH=/nowhere INQUEST_LISTEN=127.0.0.1:0 "$scratch/home/inquest")
(cd "$scratch/home" && "${bare[@]}" demo) >"$scratch/demo"
grep -q PROVEN "$scratch/demo"
(cd "$scratch/home" && exec "${bare[@]}" serve) 2>"$scratch/log" &
server=$!
until address=$(grep -s listening "$scratch/log" | grep -o '127\.0\.0\.1:[0-9]*'); do
  kill -0 "$server" || { cat "$scratch/log" >&2; server=; exit 1; }
  sleep 0.2
done
curl --noproxy '*' --fail --silent --show-error --retry 5 --output /dev/null "http://$address/readyz"

mv "$scratch/$name.tar.gz" dist/
checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256)
(cd dist && "${checksum[@]}" "$name.tar.gz" >"$name.tar.gz.sha256")
echo "dist/$name.tar.gz"
