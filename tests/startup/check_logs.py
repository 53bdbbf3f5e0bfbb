"""Compares the cache that tileplan estimates with what engines logged as they started.

    PYTHONPATH=tests/support build/venv/bin/python tests/startup/check_logs.py FOLDER

FOLDER has startup_memory.csv, whose columns docs/memory.md lists, and the models' configs under
models/. A model that is not there is taken from tests/data/models.
"""

import csv
import statistics
import sys
from pathlib import Path

import models
from harness import Server

import tileplan

GIB = 2**30
MOST_MEDIAN_ERROR = 0.007
MOST_ERROR = 0.05


def deployment_of(folder, row):
    def count(name):
        return int(row[name]) if row[name] else None

    own = folder / "models" / row["model"]
    memory_bytes = int(float(row["gpu_gib"]) * GIB)
    return tileplan.Deployment(
        own if own.is_dir() else models.FOLDER / row["model"],
        engine=row["engine"],
        device=tileplan.Device(base_profile=row["profile"], memory_bytes=memory_bytes),
        tensor_parallel=count("tp"),
        pipeline_parallel=count("pp"),
        expert_parallel=bool(count("ep")),
        aiter=bool(count("aiter")),
        quantization=row["quantization"] or None,
        kv_cache_dtype=row["kv_cache_dtype"] or None,
        memory_utilization=float(row["memory_utilization"]),
        **{name: count(name) for name in ("max_sequence_tokens", "max_sequences")},
        max_batched_tokens=count("max_batched_tokens"),
    )


def logged_gib(row):
    """Older releases captured their graphs after they had sized the cache."""
    uncounted_gib = 0 if row["graphs_counted"] == "1" else float(row["graphs_gib"] or 0)
    return float(row["kv_cache_gib"]) - uncounted_gib


def main(folder):
    with (folder / "startup_memory.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    errors = []
    with Server() as server, tileplan.Client(server.address) as client:
        for row in rows:
            plan = client.plan_model(deployment_of(folder, row), token_counts=[1])
            said_gib = plan.memory.kv_cache_bytes / GIB
            errors.append((said_gib - logged_gib(row)) / float(row["gpu_gib"]))
            label = f"{row['model']}, {row['engine']}, {row['tp']} x {row['gpu']}"
            print(f"{label:60} {said_gib:6.2f} GiB for {logged_gib(row):6.2f} {errors[-1]:+6.2%}")
    median, worst = statistics.median(map(abs, errors)), max(map(abs, errors))
    print(f"{len(rows)} logs: {median:.2%} of the GPU's memory at the median, {worst:.2%} at worst")
    return median <= MOST_MEDIAN_ERROR and worst <= MOST_ERROR


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1])))
