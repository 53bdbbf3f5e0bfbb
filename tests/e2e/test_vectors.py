"""Parity with upstream Origami, on every reference vector, over RPC."""

import functools
from collections import defaultdict

import pytest
from harness import sides, vectors

STRATEGIES = [
    "k_split_aware",
    "data_parallel",
    "number_of_cus",
    "min_resources",
    "energy_aware",
    "reduction_cost_aware",
    "analytical",
]


def close(text):
    return pytest.approx(float(text), rel=1e-9, abs=0)


@functools.cache
def device(name):
    if not name.startswith("test-"):
        return {"name": name}
    row = next(row for row in vectors("devices.csv") if row["device"] == name)
    figures = {key: int(row[key]) for key in ["lds_bytes", "l2_bytes", "core_mhz", "memory_mhz"]}
    counts = {"cu_count": int(row["cus"]), "xcd_count": int(row["xcds"])}
    return {"custom": {"arch": row["arch"], **counts, **figures}}


def problem(row):
    integers = ["m", "n", "k", "batch", "a_mx_block", "b_mx_block"]
    a_layout, b_layout = row.get("layout", "TN")
    return {
        **{key: int(row[key]) for key in integers if key in row},
        **{key: row[key] for key in ["a_dtype", "b_dtype", "out_dtype"] if key in row},
        "instruction_dtype": row.get("mi_dtype"),
        "a_major": "MAJOR_K" if a_layout == "T" else "MAJOR_MN",
        "b_major": "MAJOR_K" if b_layout == "N" else "MAJOR_MN",
    }


def config(row, strategy):
    return {
        "tile": sides(row["tile"]),
        "a_cache_hint": int(row["hint_a"]),
        "b_cache_hint": int(row["hint_b"]),
        "grid_strategy": f"GRID_STRATEGY_{strategy.upper()}",
        "partial_sum_bytes": int(row["partial_bytes"]),
        "workspace_bytes": int(row["workspace_bytes"]),
    }


def test_latencies(server):
    rows = vectors("latency.csv")
    assert len(rows) == 3560
    for row in rows:
        candidate = config(row, row["strategy"]) | {
            "instruction": sides(row["mi"]),
            "occupancy": int(row["occupancy"]),
            "hand_tuned": row["hand_tuned"] == "1",
        }
        selection = {
            "device": device(row["device"]),
            "cu_limit": int(row["cu_cap"]),
            "candidates": [candidate],
            "cost_model": "COST_MODEL_ORIGAMI",
        }
        reply = server.call(
            "SelectKernels", selection=selection, problems=[problem(row)], explain=True
        )
        ranking = reply.rankings[0]
        if row["eligible"] == "0":
            assert ranking.error.reason == "NO_ELIGIBLE_CANDIDATE", row
            assert ("bytes of LDS" in ranking.error.message) == (row["fits_lds"] == "0"), row
            continue
        assert not ranking.HasField("error"), row
        choice = ranking.choices[0]
        terms = {term.name: term.value for term in choice.explanation.terms}
        got = {
            "grid": choice.schedule.grid_size,
            "latency_cycles": choice.predicted_cycles,
            "compute_cycles": terms["compute_step_cycles"],
            "l2_block_hit": terms["l2_block_hit_rate"],
            "mall_block_hit": terms["mall_hit_rate"],
            "memory_cycles": max(terms[f"{level}_step_cycles"] for level in ["l2", "mall", "dram"]),
            **{
                key: terms[key] for key in ["active_cus", "split", "waves", "tile_cycles", "gflops"]
            },
        }
        assert got == {column: close(row[column]) for column in got}, row
        assert choice.predicted_us == choice.predicted_cycles / reply.device.core_mhz


def test_schedules(server):
    rows = vectors("schedule.csv")
    assert len(rows) == 4000
    for row in rows:
        default = {"problem": problem(row), "config": config(row, "k_split_aware")}
        items = [default | {"config": config(row, strategy)} for strategy in STRATEGIES]
        items.append(default | {"tree_reduction": True})
        items.append(
            default
            | {"grid_size": int(row["mapping_grid"]), "stagger_wgm": int(row["stagger_wgm"])}
        )
        reply = server.call(
            "PlanSchedules", device=device(row["device"]), cu_limit=int(row["cu_cap"]), items=items
        )
        *by_strategy, mapped = (result.schedule for result in reply.results)
        names = [f"grid_{name}" for name in [*STRATEGIES, "k_split_tree"]]
        got = {name: plan.grid_size for name, plan in zip(names, by_strategy, strict=True)}
        got["stagger_mapping"] = mapped.stagger_axis
        for name in ["wgm", "wgmxcc", "wgmxccchunk", "stagger_count", "stagger_shift"]:
            got[name] = getattr(mapped, name)
        assert got == {column: int(row[column]) for column in got}, row
        assert by_strategy[0].parallel_reduction == (row["reduction"] == "parallel"), row


@pytest.mark.parametrize("explain", [False, True], ids=["pruned", "plain"])
def test_rankings(server, explain):
    sets = defaultdict(list)
    for row in vectors("candidates.csv"):
        sets[row["set"]].append({"tile": sides(row["tile"]), "occupancy": int(row["occupancy"])})
    rows = vectors("ranking.csv")
    assert len(rows) == 957
    for row in rows:
        shared = {"grid_strategy": f"GRID_STRATEGY_{row['strategy'].upper()}"}
        if row["hints"] == "zero":
            shared |= {"a_cache_hint": 0, "b_cache_hint": 0}
        selection = {
            "device": device(row["device"]),
            "candidates": [candidate | shared for candidate in sets[row["set"]]],
            "cost_model": "COST_MODEL_ORIGAMI",
        }
        ranking = server.call(
            "SelectKernels", selection=selection, problems=[problem(row)], top_k=5, explain=explain
        ).rankings[0]
        eligible = int(row["eligible_count"])
        assert ranking.error.reason == ("" if eligible else "NO_ELIGIBLE_CANDIDATE"), row
        assert [(c.candidate_index, c.predicted_cycles) for c in ranking.choices] == [
            (int(row[f"index{place}"]), close(row[f"latency{place}"]))
            for place in range(1, min(eligible, 5) + 1)
        ], row
        for choice in ranking.choices:
            instruction = choice.config.instruction
            assert f"{instruction.m}x{instruction.n}x{instruction.k}" == row["mi"]
        if explain:
            scored = [r for r in ranking.rejections if r.HasField("predicted_cycles")]
            assert len(ranking.choices) + len(scored) == eligible, row
