# shellcheck shell=bash

say() { printf '[%3ds] %s\n' "$SECONDS" "$*" >&2; }
die() { echo "FAILED: $*" >&2; exit 1; }

# same WHAT EXPECTED ACTUAL
same() {
  [[ $2 == "$3" ]] || die "$1: expected '$2', got '$3'"
  say "$1"
}

# The part of the values for kube-prometheus-stack that becomes Alertmanager's configuration.
alertmanager_config() { sed '1,/^  config:$/d; s/^    //' deploy/kube-prometheus-stack.yaml; }
