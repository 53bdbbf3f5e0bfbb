#!/usr/bin/env bash
# One step of the measurements that prepare.py packed, the most valuable first. Each stops by itself
# within ten minutes, and writes to $OUT as it goes. Flags for the tuner may follow the number.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
out=${OUT:-$here/results}
python=${PYTHON:-python3}
mkdir -p "$out"
export PYTHONPATH=$here/kernels:$here/experts.pyz${PYTHONPATH:+:$PYTHONPATH}

tune() { "$python" "$here/$1.pyz" --output "$out/$1.csv" --time-limit-s "$2" --timeout-s 90 "${@:3}" | tee "$out/$1.txt"; }

case ${1:-} in
  1) "$python" "$here/measure_device.py" describe "$out" ;; # The profile, and the name in exported files.
  2) tune experts 480 "${@:2}" ;;                           # Whether an export does harm.
  3) tune dense 240 "${@:2}" ;;                             # The same, for dense block FP8.
  4) tune sample 480 "${@:2}" ;;                            # A seeded sample of each space, for regret.
  5) timeout 180 "$python" "$here/measure_device.py" time "$out" ;; # Library GEMMs, a launch and copies.
  *) echo "usage: run.sh 1|2|3|4|5" >&2; exit 2 ;;
esac
