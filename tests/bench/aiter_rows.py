"""How often a predicted row of aiter's has the tile that its tuner chose.

    python tests/bench/aiter_rows.py AITER_CONFIGS_FOLDER

Each weight is taken out of the table in turn, and exported as the o_proj of an invented model.
"""

import csv
import io
import re
import sys
import tempfile
from pathlib import Path

import tileplan

PLAIN, PRESHUFFLED = "a8w8_blockscale_tuned_gemm", "a8w8_blockscale_bpreshuffle_tuned_gemm"
SETS = [
    (PLAIN, "vllm", "mi300x", ("gfx942", "304"), "16x128x256"),
    (PLAIN, "vllm", "mi355x", ("gfx950", "256"), "16x128x256"),
    (PRESHUFFLED, "sglang", "mi355x", ("gfx950", "256"), "64x64x128"),
]
TOKENS = {2**power for power in range(15)} | {48, 96, 192, 384, 768}
COLUMNS = ["gfx", "cu_num", "M", "N", "K", "libtype", "kernelId", "splitK", "us", "kernelName"]


def tile_of(row):
    return re.search(r"_1x128x128_\d+x(\d+x\d+x\d+)_", row["kernelName"])[1]


def weight_of(row):
    return int(row["N"]), int(row["K"])


def installed_rows(folder, table, device):
    paths = [folder / f"{table}.csv", *folder.glob(f"model_configs/*{table}*.csv")]
    texts = [path.read_text() for path in paths if "untuned" not in path.name]
    rows = [row for text in texts for row in csv.DictReader(io.StringIO(text))]
    return [row for row in rows if (row["gfx"], row["cu_num"]) == device]


def predicted_tiles(client, table, others, weight, **deployment):
    """By M, for a weight that `others` lack."""
    n, k = weight
    config = {"model_type": "llama", "hidden_size": n, "intermediate_size": 128, "vocab_size": 128}
    config |= {"num_hidden_layers": 1, "num_attention_heads": k // 128, "head_dim": 128}
    config["quantization_config"] = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    config["quantization_config"]["activation_scheme"] = "dynamic"
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/{table}.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(others)
        export = client.export_configs(
            tileplan.Deployment(config, **deployment), aiter_configs=folder
        )
    [content] = [file.content for file in export.files if file.kind == "aiter_table"]
    rows = csv.DictReader(io.StringIO(content.decode()))
    return {int(row["M"]): tile_of(row) for row in rows if weight_of(row) == weight}


def main(folder):
    with tileplan.Client() as client:
        for table, engine, device, key, default in SETS:
            rows = installed_rows(folder, table, key)
            judged = [row for row in rows if row["libtype"] == "ck" and int(row["M"]) in TOKENS]
            weights = {(n, k) for n, k in map(weight_of, judged) if n % 64 == 0 and k % 128 == 0}
            pairs = []
            for weight in sorted(weights):
                others = [row for row in rows if weight_of(row) != weight]
                tiles = predicted_tiles(client, table, others, weight, engine=engine, device=device)
                for row in (row for row in judged if weight_of(row) == weight):
                    m = min(max(int(row["M"]), 16), max(tiles))
                    pairs.append((tiles[m], tile_of(row)))
            print(
                f"{table} on {device}: {len(weights)} weights, {len(pairs)} rows,",
                f"predicted {sum(ours == won for ours, won in pairs) / len(pairs):.1%},",
                f"default {sum(default == won for _, won in pairs) / len(pairs):.1%}",
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
