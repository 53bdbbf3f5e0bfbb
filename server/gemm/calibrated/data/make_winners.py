"""Writes winners.json, the built-in voters, from CSVs of the configs that engines' tuners kept.

    python server/gemm/calibrated/data/make_winners.py winners.csv

The columns are those of docs/tuning.md. Give every tuning of a weight, but no copy of one.
The same rows give the same bytes, in any order.
"""

import argparse
import csv
import json
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

CREDIT = (
    "Configs that the contributors to vLLM and SGLang tuned on real GPUs, from the config files of "
    "vLLM 0.35.0 and SGLang 1.0.1 (Apache-2.0). make_winners.py writes this file."
)
# These differ from the profile only in their links.
_PROFILES = {"a800": "a100", "h800": "h100"}
_DTYPES = {"16bit": "bf16", "bf16": "bf16", "fp16": "bf16", "fp8": "fp8"}
_FAMILIES = ("triton_moe", "triton_moe_blockscale", "triton_blockscale")
_SCALE_BLOCK = 128


class Weight(NamedTuple):
    """A 0 is left out of the file."""

    board: str
    dtype: str
    scale_block: int
    n: int
    k: int
    experts: int
    topk: int
    from_32: bool


def parse(row: Mapping[str, str]) -> tuple[Weight, list[int]]:
    """A winner is its M, its tile, its warps and its stages."""
    if row["family"] not in _FAMILIES or row["dtype_a"] not in _DTYPES:
        raise ValueError(f"{row['family']} in {row['dtype_a']} is no kind that is voted on")
    board = row["device"].lower()
    block = _SCALE_BLOCK if "blockscale" in row["family"] else 0
    sizes = int(row["n"]), int(row["k"]), int(row["experts"] or 0), int(row["topk"] or 0)
    from_32 = row["variant"] == "from_32"
    weight = Weight(_PROFILES.get(board, board), _DTYPES[row["dtype_a"]], block, *sizes, from_32)
    # The engines never step past a scale block, and leave unset stages to Triton.
    tile = int(row["block_m"]), int(row["block_n"]), block or int(row["block_k"])
    stages = int(row["num_stages"] or 0) or (2 if row["arch"].startswith("gfx") else 3)
    return weight, [int(row["m"]), *tile, int(row["num_warps"] or 4), stages]


def make(paths: Sequence[Path]) -> str:
    winners = defaultdict(list)
    for path in paths:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, restval="")
            for row in rows:
                try:
                    weight, winner = parse(row)
                except KeyError as error:
                    raise ValueError(f"{path} has no column {error}") from error
                except ValueError as error:
                    raise ValueError(f"{path}:{rows.line_num}: {error}") from error
                winners[weight].append(winner)
    if not winners:
        raise ValueError("the files have no rows")
    entries = (
        {key: value for key, value in weight._asdict().items() if value} | {"winners": sorted(kept)}
        for weight, kept in sorted(winners.items())
    )
    lines = ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in entries)
    return f'{{"credit": {json.dumps(CREDIT)}, "weights": [\n{lines}\n]}}\n'


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="CSV")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("winners.json"))
    args = parser.parse_args()
    try:
        args.output.write_text(make(args.files))
    except (OSError, ValueError) as error:
        sys.exit(f"make_winners: {error}")


if __name__ == "__main__":
    main()
