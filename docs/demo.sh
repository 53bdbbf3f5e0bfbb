#!/usr/bin/env bash
# One server sizes and plans Qwen3-235B from its config, and then tells eight workers how to run Llama-3.1-70B.
# `./dev demo` runs this with the built programs on the PATH.
set -euo pipefail
cd "$(dirname "$0")/../tests/data/models"

WORKERS=8
DECODE_TOKENS=32
PREFILL_TOKENS=4096
# Each layer's whole weight as NxK, and the dim that tensor parallelism cuts.
LAYERS=(
  "qkv_proj 10240x8192 n"
  "o_proj 8192x8192 k"
  "gate_up_proj 57344x8192 n"
  "down_proj 8192x28672 k"
)

scratch=$(mktemp -d)
export TILEPLAN_SERVER=unix:$scratch/tileplan.sock
unset "${!TILEPLAN_TLS_@}" TILEPLAN_TOKEN_FILE
tileplan-server --listen "$TILEPLAN_SERVER" --http-listen off --device "${TILEPLAN_DEVICE:-mi300x}" 2>"$scratch/log" &
server=$!
trap 'kill $server 2>/dev/null || true; rm -rf "$scratch"' EXIT
until tileplan health &>/dev/null; do
  kill -0 $server 2>/dev/null || { cat "$scratch/log" >&2; exit 1; }
  sleep 0.05
done

plan_layers() {
  local layer name weight split
  for layer in "${LAYERS[@]}"; do
    read -r name weight split <<<"$layer"
    printf '\n== %s: decode, then prefill\n' "$name"
    tileplan select "${DECODE_TOKENS}x$weight" "${PREFILL_TOKENS}x$weight" --shard-count $WORKERS --split "$split"
  done
}

show() {
  printf '\n$ %s\n' "$*"
  "$@" 2>&1
}

echo "== Qwen3-235B in FP8, from its config.json: the GPUs for a load, and the command that starts them"
show tileplan size qwen3-235b-fp8 --device mi355x=3.5 --device h200=3.0 --aiter \
  --input-tokens 2000 --output-tokens 400 --requests-per-second 20 --ttft-ms 1500 --tpot-ms 40

printf '\n== Its layouts on eight GPUs, one that will not load, and one that will\n'
show tileplan layouts qwen3-235b-fp8 --gpus 8
if show tileplan plan qwen3-235b-fp8 --tp 32; then exit 1; fi
show tileplan plan qwen3-235b-fp8 --tp 8 --ep

printf '\n== Llama-3.1-70B in bf16 at tensor parallel %d, planned by %d workers at once\n' $WORKERS $WORKERS
workers=()
for ((rank = 0; rank < WORKERS; rank++)); do
  plan_layers >"$scratch/rank$rank" &
  workers+=($!)
done
for ((rank = 0; rank < WORKERS; rank++)); do
  wait "${workers[rank]}"
  cmp "$scratch/rank0" "$scratch/rank$rank"
done
cat "$scratch/rank0"
printf '\nAll %d workers got the same plan.\n' $WORKERS

printf '\n== An uneven split: a vocabulary of 50257 is refused, and then padded\n'
embedding=(tileplan shard 50257x8192 --mesh "$WORKERS" --placements 0)
if "${embedding[@]}" 2>&1; then exit 1; fi
"${embedding[@]}" --uneven-policy pad --alignment 32

printf '\n== Health\n'
tileplan health
kill -TERM $server
wait $server
echo "The server stopped cleanly."
