"""Tenstorrent matmul program configs."""

import random

import pytest

import tileplan

WEIGHT = {"dram_sharded_weight": True}
FP32 = {"fp32_accumulation": True}


@pytest.mark.parametrize(
    ("chip", "kind", "mkn", "options", "grid", "blocks", "subblock"),
    [
        ("n150", "dram_sharded", (32, 4096, 14336), {}, (8, 8), (2, 1, 7), None),
        (
            "n300",
            "dram_sharded",
            (32, 4096, 14336),
            {"device_grid": (8, 7)},
            (8, 4),
            (4, 1, 14),
            None,
        ),
        ("n150", "dram_sharded", (32, 14336, 4096), {}, (8, 8), (7, 1, 2), None),
        ("n150", "dram_sharded", (32, 2880, 2880), {}, (6, 5), (3, 1, 3), None),
        ("n150", "dram_sharded", (32, 4096, 6144), {"core_rule": "by_k"}, (8, 4), (4, 1, 6), None),
        ("n150", "multicast_2d", (1024, 4096, 14336), WEIGHT, (8, 8), (8, 4, 56), (1, 4)),
        ("n150", "multicast_2d", (8192, 4096, 14336), {}, (8, 8), (8, 4, 56), (1, 4)),
        ("galaxy", "multicast_2d", (1024, 4096, 14336), {}, (8, 8), (8, 4, 56), (1, 1)),
        ("p100", "multicast_2d", (512, 4096, 4096), WEIGHT, (8, 8), (8, 2, 19), (1, 1)),
        ("p150", "multicast_2d", (512, 4096, 4096), WEIGHT, (8, 8), (8, 2, 16), (1, 4)),
        ("n150", "multicast_1d", (32, 2048, 3584), {}, (8, 2), (4, 1, 7), (1, 7)),
        ("n150", "multicast_1d", (32, 2048, 3584), FP32, (8, 2), (4, 1, 7), (1, 1)),
        ("n150", "multicast_1d", (128, 4096, 768), {"core_count": 64}, (8, 3), (1, 4, 1), (4, 1)),
    ],
)
def test_worked_cases(client, chip, kind, mkn, options, grid, blocks, subblock):
    plan = client.plan_tenstorrent_matmul(
        chip, kind, **dict(zip("mkn", mkn, strict=True)), **options
    )
    config = plan.program_config
    assert plan.grid == grid
    assert (config.in0_block_w, config.per_core_m, config.per_core_n) == blocks
    assert (config.out_subblock_h, config.out_subblock_w) == (subblock or (None, None))
    assert "L1" in plan.unchecked[0]


@pytest.mark.parametrize(("chip", "width"), [("n150", 1216), ("p150", 1792), ("P100", 2048)])
def test_bank_widths(client, chip, width):
    weight = client.plan_tenstorrent_matmul(chip, "dram_sharded", m=32, k=4096, n=14336).dram_weight
    assert (weight.bank_width, weight.padded_n) == (width, width * weight.bank_count)


@pytest.mark.parametrize(
    ("chip", "kind", "changes", "field"),
    [
        ("n9", "dram_sharded", {}, "chip"),
        ("n150", "dram_sharded", {"m": 33}, "m"),
        ("n150", "dram_sharded", {"k": 100}, "k"),
        ("n150", "dram_sharded", {"k": 512, "core_count": 32}, "core_count"),
        ("n150", "dram_sharded", {"k": 2880, "core_count": 45}, "core_count"),
        ("n150", "dram_sharded", {"num_workers_per_dram_bank": 2}, "num_workers_per_dram_bank"),
        ("p150", "dram_sharded", {"num_workers_per_dram_bank": 3}, "num_workers_per_dram_bank"),
        ("n150", "multicast_1d", {"n": 64, "compute_grid": (8, 2)}, "n"),
        ("n150", "multicast_1d", {"core_count": 8, "compute_grid": (8, 1)}, "cores"),
        ("n150", "multicast_2d", {"compute_grid": (8, 3)}, "compute_grid.y"),
        ("n150", "multicast_2d", {"compute_grid": (9, 8)}, "compute_grid"),
        ("galaxy", "multicast_2d", {"device_grid": (7, 10), **WEIGHT}, "dram_sharded_weight"),
    ],
)
def test_refusals(client, chip, kind, changes, field):
    with pytest.raises(tileplan.InvalidArgumentError) as raised:
        client.plan_tenstorrent_matmul(chip, kind, **{"m": 32, "k": 4096, "n": 4096} | changes)
    assert raised.value.field == field


def test_every_config_keeps_the_devices_rules(client):
    rng = random.Random(7470)
    for _ in range(1500):
        kind = rng.choice(["dram_sharded", "multicast_2d", "multicast_1d"])
        m = rng.randint(1, 32 if kind == "dram_sharded" else 3000)
        k_tiles, n = rng.choice([1, 8, 32]) * rng.randint(1, 40), rng.randint(256, 9000)
        x, y = rng.choice([(8, 8), (8, 7), (7, 10), (13, 10)])
        fp32 = rng.random() < 0.5
        rule = None if kind == "multicast_2d" else rng.choice(["by_k", "by_k_and_n"])
        plan = client.plan_tenstorrent_matmul(
            "p150",
            kind,
            m=m,
            k=32 * k_tiles,
            n=n,
            device_grid=(x, y),
            core_rule=rule,
            fp32_accumulation=fp32,
        )
        config, grid = plan.program_config, plan.grid
        h, w = config.out_subblock_h or 1, config.out_subblock_w or 1
        assert grid.x <= x and grid.y <= y
        assert k_tiles % config.in0_block_w == config.per_core_m % h == config.per_core_n % w == 0
        assert h * w <= (4 if fp32 else 8)
        rows, columns = (grid.y, grid.x) if kind == "multicast_2d" else (1, grid.x * grid.y)
        assert 32 * config.per_core_m * rows >= plan.rows_per_pass
        assert 32 * config.per_core_n * columns >= n
