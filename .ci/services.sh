#!/usr/bin/env bash
# Puts the servers that the ignored tests need into .tools/services. All but the browser are only unpacked.
# Puts the programs that the ignored tests and the checks of deploy/ need into .tools/services. They are unpacked, not installed.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/apt.sh
services=$PWD/.tools/services
mkdir -p "$services"
export PATH=$services:$PATH

# from_debian PACKAGE PROGRAM
from_debian() {
  command -v "$2" >/dev/null || apt_unpack /etc/apt/sources.list /etc/apt/sources.list.d "$services" "$@"
}

# from_conda PACKAGE PROGRAM
from_conda() {
  command -v "$2" >/dev/null && return
  micromamba create -y -q -p "$services/conda/$1" -c conda-forge "$1"
  ln -sf "$services/conda/$1/bin/$2" "$services/"
}

from_debian prometheus prometheus
# Debian 13 has promtool in a package of its own.
from_debian promtool promtool 2>/dev/null || from_debian prometheus promtool
from_debian victoria-metrics victoria-metrics
from_conda minio-server minio
from_debian prometheus-alertmanager amtool
from_conda kubernetes-helm helm
from_conda docker-compose docker-compose

# A browser needs too many libraries to be unpacked.
if ! command -v chromedriver >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium chromium-driver
fi

# A script, since a link would lead Python out of its virtual environment.
if ! command -v python-examples >/dev/null; then
  python3 -m venv "$services/python"
  "$services/python/bin/pip" install --quiet --requirement examples/requirements.txt
  printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$services/python/bin/python" >"$services/python-examples"
  chmod +x "$services/python-examples"
fi

# The official MCP SDK, behind a Python of its own.
if ! command -v mcp-python >/dev/null; then
  python3 -m venv "$services/mcp"
  "$services/mcp/bin/pip" install --quiet 'mcp==2.4.*'
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$services/mcp/bin/python" >"$services/mcp-python"
  chmod +x "$services/mcp-python"
fi

if ! command -v llama-server >/dev/null; then
  micromamba create -y -q -p "$services/conda/llama" -c conda-forge 'llama.cpp=*=cpu*'
  ln -sf "$services/conda/llama/bin/llama-server" "$services/"
fi
if [[ ! -f $services/small-model.gguf ]]; then
  python3 -m venv "$services/gguf"
  "$services/gguf/bin/pip" install --quiet gguf huggingface_hub safetensors ml_dtypes numpy
  "$services/gguf/bin/python" eval/model/to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct "$services/partial.gguf"
  mv "$services/partial.gguf" "$services/small-model.gguf"
fi
