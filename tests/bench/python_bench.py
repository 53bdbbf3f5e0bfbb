"""Times what a Python worker pays for a pick, beside upstream's Python selector."""

import statistics
import time

import torch
import upstream
from harness import Server, vectors

import tileplan

ROUNDS = 7


def microseconds_each(function, calls):
    start = time.perf_counter()
    for arguments in calls:
        function(*arguments)
    return 1e6 * (time.perf_counter() - start) / len(calls)


def main():
    rows = [r for r in vectors("workload.csv") if (r["device"], r["dtype"]) == ("mi300x", "bf16")]
    shapes = [tuple(int(row[side]) for side in "mnk") for row in rows]
    upstream.use_device("mi300x")
    configs = upstream.pow2_configs()
    types = [torch.bfloat16] * 3
    theirs = [(configs, *shape, *types, upstream.GPU) for shape in shapes]

    with Server() as server, tileplan.Client(server.address, device="mi300x") as client:
        start = time.perf_counter()
        weights = {shape[1:] for shape in shapes}
        tables = {w: client.plan_kernel_table(tileplan.Problem(16384, *w)) for w in weights}
        fetch_ms = 1000 * (time.perf_counter() - start) / len(tables)
        picks = client.select_kernels(tileplan.Problem(*shape) for shape in shapes)
    ours = [(tables[shape[1:]], shape[0]) for shape in shapes]
    assert [table.lookup(m).config for table, m in ours] == [each.best.config for each in picks]

    times = [
        (
            microseconds_each(upstream.OrigamiMatmulSelector, theirs),
            microseconds_each(tileplan.KernelTable.lookup, ours),
        )
        for _ in range(ROUNDS)
    ]
    their_us, our_us = map(statistics.median, zip(*times, strict=True))
    ratio = statistics.median(a / b for a, b in times)
    print(f"{'table lookup, Python':24} {their_us:12.1f} {our_us:12.2f} {ratio:7.1f}x")
    print(f"Each of the {len(tables)} tables, to M = 16384, took {fetch_ms:.0f} ms to fetch.")


if __name__ == "__main__":
    main()
