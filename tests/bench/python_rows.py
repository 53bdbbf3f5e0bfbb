"""The rows that are timed from Python, by turns with upstream's package."""

import itertools
import os
import statistics
import time

import pytest
import torch
import upstream
from harness import BIN, Server, vectors

import tileplan
import tileplan.origami

ROUNDS = 21
CONFIGS = upstream.pow2_configs()
TILES = [tuple(each.kwargs[f"BLOCK_{side}"] for side in "MNK") for each in CONFIGS]
OTHER_ARGUMENTS = [torch.bfloat16] * 3 + [upstream.GPU]
WORKLOAD = [row for row in vectors("workload.csv") if row["device"] == "mi300x"][:1000]
# Each round has more tokens than the last, so that no cache has seen its problems.
SHAPES = [
    [(int(row["m"]) + more, int(row["n"]), int(row["k"])) for row in WORKLOAD]
    for more in range(ROUNDS)
]


def compare(ours, theirs):
    def microseconds_each(work, shapes):
        start = time.perf_counter()
        work(shapes)
        return 1e6 * (time.perf_counter() - start) / len(shapes)

    times = [[microseconds_each(side, shapes) for side in (ours, theirs)] for shapes in SHAPES]
    our_us, their_us = map(statistics.median, zip(*times, strict=True))
    return {"ours": our_us, "theirs": their_us, "ratio": statistics.median(b / a for a, b in times)}


def selectors(package):
    def select(shapes):
        make = package.OrigamiMatmulSelector
        return [make(CONFIGS, *shape, *OTHER_ARGUMENTS).macrotile_m for shape in shapes]

    return select


def latencies(package, is_bare=False):
    """Each problem meets the next of the 150 configs. If bare, problems are made beforehand."""
    selector = package.OrigamiMatmulSelector(CONFIGS, 4096, 4096, 4096, *OTHER_ARGUMENTS)
    hardware, configs, cu_count = selector._hardware, selector._configs, selector._hardware.N_CU
    for config in configs:
        config.cache_hints_a = config.cache_hints_b = 0

    def problem_of(shape):
        problem = package.problem_t()
        problem.size = package.dim3_t(*shape)
        problem.batch = 1
        problem.a_transpose, problem.b_transpose = package.transpose_t.T, package.transpose_t.N
        problem.a_dtype = problem.b_dtype = package.data_type_t.BFloat16
        problem.c_dtype = problem.d_dtype = problem.mi_dtype = package.data_type_t.BFloat16
        return problem

    made = {id(shapes): list(map(problem_of, shapes)) for shapes in SHAPES}
    return lambda shapes: [
        package.compute_total_latency(problem, hardware, config, cu_count)
        for problem, config in zip(
            made[id(shapes)] if is_bare else map(problem_of, shapes), itertools.cycle(configs)
        )
    ]


def with_no_server():
    client = tileplan.Client()
    assert client._core(), "a server at the default address would answer; stop it"

    def picks(candidates):
        return lambda shapes: [
            client.select_kernel(tileplan.Problem(*shape), candidates=candidates).config.tile
            for shape in shapes
        ]

    assert picks(None)(SHAPES[0]) == picks(TILES)(SHAPES[0])
    ours, theirs = latencies(tileplan.origami), latencies(upstream.origami)
    assert ours(SHAPES[0]) == pytest.approx(theirs(SHAPES[0]), rel=1e-9)
    return {
        "select_kernel": compare(picks(None), selectors(upstream)),
        "select_kernel, given": compare(picks(TILES), selectors(upstream)),
        "selector": compare(selectors(tileplan.origami), selectors(upstream)),
        "latency": compare(ours, theirs),
        "latency, bare": compare(
            latencies(tileplan.origami, True), latencies(upstream.origami, True)
        ),
    }


def with_a_server(client):
    def batch(shapes):
        rankings = client.select_kernels([tileplan.Problem(*shape) for shape in shapes])
        return [ranking.best.config for ranking in rankings]

    def look_up(shapes):
        return [table.lookup(shape[0]) for table, shape in zip(own_tables, shapes, strict=True)]

    weights = {shape[1:] for shape in SHAPES[0]}
    tables = {w: client.plan_kernel_table(tileplan.Problem(16384 + ROUNDS, *w)) for w in weights}
    own_tables = [tables[shape[1:]] for shape in SHAPES[0]]  # As each layer would keep its own.
    tileplan.set_default_client(client)
    rows = {
        "python batch": compare(batch, selectors(upstream)),
        "python lookup": compare(look_up, selectors(upstream)),
        "selector, remote": compare(selectors(tileplan.origami), selectors(upstream)),
    }
    assert batch(SHAPES[0]) == [entry.config for entry in look_up(SHAPES[0])]
    return rows


def measure():
    os.environ.pop("TILEPLAN_SERVER", None)
    os.environ.update(PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}", TILEPLAN_DEVICE="mi300x")
    upstream.use_device("mi300x")
    rows = with_no_server()
    with Server() as running, tileplan.Client(running.address) as client:
        return rows | with_a_server(client)
