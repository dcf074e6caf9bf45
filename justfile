set positional-arguments

target := env_var_or_default("CARGO_TARGET_DIR", "target")
bin := target / "debug"
cluster := "eval/lab/cluster.sh"

_list:
    @just --list --unsorted

# The whole workspace, so that every recipe shares one set of built dependencies.
_build:
    cargo build --workspace --locked

# Send recorded incidents through the pipeline and print the reports
demo *ARGS: _build
    "{{ bin }}/inquest" demo "$@"

# Install inquest into Cargo's bin folder, with nats-server beside it if ./run had to fetch one
install:
    cargo install --locked --path services/inquest
    [ ! -e .tools/bin/nats-server ] || install .tools/bin/nats-server "${CARGO_INSTALL_ROOT:-${CARGO_HOME:-$HOME/.cargo}}/bin/"

# Make a release archive in dist/, of a release build or of the given binary
dist BINARY="":
    [ -n "$1" ] || cargo build --release --locked --package inquest
    .ci/dist.sh "${1:-{{ target }}/release/inquest}"

# Run the tests
test *ARGS:
    cargo test --workspace --locked "$@"

# Install real servers for the tests that need them, and run those (needs apt and micromamba)
test-services *ARGS:
    .ci/services.sh
    PATH="$PWD/.tools/services:$PATH" .ci/with-opensearch.sh cargo test --workspace --locked "$@" -- --ignored

# Check the chart, the alert rules, the receiver and the Compose file, with no cluster (needs apt and micromamba)
test-deploy:
    .ci/services.sh
    PATH="$PWD/.tools/services:$PATH" deploy/tests/check.sh

# Check formatting, lints and types (needs shellcheck, ruff and mypy)
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets --locked -- --deny warnings
    git ls-files -z '*.sh' run .ci/run | xargs -0 shellcheck
    ruff check --no-cache eval examples
    ruff format --no-cache --check eval examples
    git ls-files -z '*.py' | xargs -0 mypy --strict --ignore-missing-imports --cache-dir=/dev/null

# Rewrite the files that are generated from the code
generate:
    UPDATE_GENERATED=1 cargo test --workspace --locked

# Inject faults into the lab and score the reports (needs root: see docs/lab.md)
scenarios *ARGS: _build
    {{ cluster }} install
    {{ cluster }} up
    {{ cluster }} exec "{{ bin }}/inquest-eval" scenarios --inquest "{{ bin }}/inquest" \
        --kubeconfig "$({{ cluster }} kubeconfig)" --context lab "$@"

# Install the chart on the lab in both modes, with a debug build or the given binary (needs root: see docs/lab.md)
chart-test BINARY="":
    [ -n "$1" ] || cargo build --workspace --locked
    .ci/services.sh
    {{ cluster }} install
    {{ cluster }} up
    PATH="$PWD/.tools/services:$PATH" {{ cluster }} exec eval/lab/chart/test.sh "${1:-{{ bin }}/inquest}"

# Record the demo's incidents again, on the lab
record-demo: (scenarios "--dir" "eval/lab/demo" "--record" "services/inquest/demo")
