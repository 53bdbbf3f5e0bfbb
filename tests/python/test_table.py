"""Tables over M."""

import itertools
import math
import pickle
from dataclasses import replace

import pytest

import tileplan
from tileplan import KernelConfig, Problem, ScheduleItem

ODD = [
    KernelConfig((m, n, k), occupancy=occupancy, grid_strategy="data_parallel")
    for m, n, k, occupancy in itertools.product([1, 24, 80, 208], [48, 256], [32, 64], [1, 2])
]


def every_m(client, problem, **options):
    problems = [replace(problem, m=m) for m in range(1, problem.m + 1)]
    return [each.best for each in client.select_kernels(problems, **options)]


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (Problem(4096, 7168, 8192), {}),
        (Problem(3000, 512, 7168, "fp8"), {"device": "mi355x"}),
        (Problem(700, 100, 1000, "xf32", batch=3), {"device": "mi350x", "cu_limit": 99}),
        (Problem(1500, 4096, 4096), {"candidates": ODD}),
        (Problem(1, 1, 1), {}),
    ],
)
def test_a_table_is_the_pick_at_every_m(client, problem, options):
    table = client.plan_kernel_table(problem, **options)
    rows = [table.lookup(m) for m in range(1, problem.m + 1)]
    picks = every_m(client, problem, **options)
    assert [row[:2] for row in rows] == [(pick.config, pick.candidate_index) for pick in picks]

    items = [
        ScheduleItem(replace(problem, m=m), replace(row.config, a_cache_hint=0, b_cache_hint=0))
        for m, row in enumerate(rows, start=1)
    ]
    options.pop("candidates", None)
    schedules = client.plan_schedules(items, **options).results
    assert [row.group_size for row in rows] == [each.value().wgm for each in schedules]

    assert (table.lookup(0), table.lookup(10**9)) == (rows[0], rows[-1])
    assert table.predicted_loss == 0
    assert len(set(table.configs)) == len(table.configs)
    assert all(a.config_index != b.config_index for a, b in itertools.pairwise(table.ranges))
    assert pickle.loads(pickle.dumps(table)).lookup(problem.m) == rows[-1]


def loss(cycles, best):
    weights = [0.5 ** (m.bit_length() - 1) for m in range(1, len(best) + 1)]
    logs = [math.log(ours / theirs) for ours, theirs in zip(cycles, best, strict=True)]
    return sum(map(math.prod, zip(weights, logs, strict=True))) / sum(weights)


def test_max_configs_keeps_the_best_few_and_reports_the_loss(client):
    problem = Problem(1023, 1280, 8192)

    def cycles(candidates=None):
        return [pick.predicted_cycles for pick in every_m(client, problem, candidates=candidates)]

    best, full = cycles(), client.plan_kernel_table(problem)
    alone = {config.tile: cycles([config.tile]) for config in full.configs}
    assert len(alone) > 4
    for count in [1, 2, 3]:
        table = client.plan_kernel_table(problem, max_configs=count)
        assert len(table.configs) == count
        used = [alone[table.lookup(m).config.tile][m - 1] for m in range(1, problem.m + 1)]
        assert used == cycles(table.configs)
        assert table.predicted_loss == pytest.approx(loss(used, best), rel=1e-9)
        least = min(
            loss([min(each) for each in zip(*subset, strict=True)], best)
            for subset in itertools.combinations(alone.values(), count)
        )
        assert table.predicted_loss < least + 0.005
    assert client.plan_kernel_table(problem, max_configs=len(full.configs)) == full


def test_the_longest_table(client):
    table = client.plan_kernel_table(Problem(131072, 16032, 8192), max_configs=6)
    assert table.ranges[-1].max_m == table.group_ranges[-1].max_m == 131072
    assert len(table.configs) <= 6


@pytest.mark.parametrize(
    ("problem", "options", "words"),
    [
        (Problem(131073, 64, 64), {}, "at most 131072"),
        (Problem(131072, 64, 64), {"candidates": [(16, 16, 16)] * 257}, "units of work"),
        (Problem(64, 64, 64), {"max_configs": 0}, "max_configs is 0"),
        (Problem(64, 64, 64, batch=2), {"candidates": [(32, 64, 64)]}, r"\(at m = 33\)"),
        (
            Problem(4096, 4096, 4096),
            {
                "candidates": [KernelConfig((64, 64, 64), b_cache_hint=h) for h in [0, 4]],
                "max_configs": 1,
            },
            "max_configs is 1, too few",
        ),
    ],
)
def test_refusals(client, problem, options, words):
    with pytest.raises(tileplan.TileplanError, match=words):
        client.plan_kernel_table(problem, **options)
