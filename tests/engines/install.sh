#!/usr/bin/env bash
# Makes build/engines: real vLLM, SGLang and Triton beside a CPU torch, about 3.6 GB.
# Each argument, such as vllm==0.36.0, adds another release for the judge in build/engines/releases.
set -euo pipefail
cd "$(dirname "$0")/../.."
ENGINES=$PWD/build/engines

for release in "$@"; do
  [[ $release =~ ^(vllm|sglang|triton)==[0-9][0-9a-z.]*$ ]] ||
    { echo "install.sh: '$release' is not a release; write one as vllm==0.36.0" >&2; exit 2; }
done

if [[ ! -x $ENGINES/bin/pip ]]; then
  command -v micromamba >/dev/null || { echo "install.sh: needs micromamba, for Python 3.13 and torch" >&2; exit 1; }
  micromamba create -qy -p "$ENGINES" --override-channels -c conda-forge python=3.13 pip pytorch-cpu=2.14.1
fi
if [[ $# == 0 || ! -x $ENGINES/bin/pytest ]]; then
  # These would pull in CUDA, so the list after them holds what they need on a CPU.
  "$ENGINES/bin/pip" install -q --root-user-action=ignore --no-deps -r tests/engines/engines.txt
  "$ENGINES/bin/pip" install -q --root-user-action=ignore --no-warn-conflicts -r tests/engines/requirements.txt -e client/python
fi

for release in "$@"; do
  folder=$ENGINES/releases/${release/==/-}
  [[ -d $folder ]] && continue
  # An older release needs the transformers of its day, and what that needs in turn.
  older=('huggingface_hub<2' 'tokenizers<0.23' httpx httpcore)
  case $release in
    sglang==0.5.14) companions=(transformers==5.8.1 "${older[@]}") ;;
    vllm==0.24.0) companions=(transformers==5.12.1 compressed-tensors==0.17.0 "${older[@]}") ;;
    triton==3.6.0) companions=('numpy<2.4') ;; # Its interpreter takes an array of one for a number.
    *) companions=() ;;
  esac
  rm -rf "$folder.partial"
  "$ENGINES/bin/pip" install -q --root-user-action=ignore --no-deps --only-binary :all: \
    --target "$folder.partial" "$release" "${companions[@]}"
  mv "$folder.partial" "$folder"
done
