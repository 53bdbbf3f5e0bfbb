#!/usr/bin/env bash
# Makes build/engines: real vLLM, SGLang and Triton beside a CPU torch, about 3.6 GB.
set -euo pipefail
cd "$(dirname "$0")/../.."
ENGINES=$PWD/build/engines

if [[ ! -x $ENGINES/bin/pip ]]; then
  command -v micromamba >/dev/null || { echo "install.sh: needs micromamba, for Python 3.13 and torch" >&2; exit 1; }
  micromamba create -qy -p "$ENGINES" --override-channels -c conda-forge python=3.13 pip pytorch-cpu=2.14.1
fi
# These would pull in CUDA, so the list after them holds what they need on a CPU.
"$ENGINES/bin/pip" install -q --root-user-action=ignore --no-deps -r tests/engines/engines.txt
"$ENGINES/bin/pip" install -q --root-user-action=ignore --no-warn-conflicts -r tests/engines/requirements.txt -e client/python
