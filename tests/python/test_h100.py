"""Picks, exports and the profile, against what was measured on an H100."""

import csv
import json
from collections import defaultdict

import models
import pytest
from harness import ROOT, Server, run

from tileplan import Client, Deployment, KernelConfig
from tileplan.tune.export import read_export
from tileplan.tune.plan import Shape
from tileplan.tune.planning import make_plan, problem_of
from tileplan.tune.presets import TOKENS

DATA = ROOT / "tests/data/h100"
KNOBS = {"block_m": "BLOCK_SIZE_M", "block_n": "BLOCK_SIZE_N", "block_k": "BLOCK_SIZE_K"}
KNOBS |= {"num_warps": "num_warps", "num_stages": "num_stages"}


def timings():
    """By problem, and then by config. Of two group sizes, the slower counts."""
    found = defaultdict(dict)
    for name in ("experts.csv", "dense.csv"):
        for row in csv.DictReader((DATA / name).read_text().splitlines()):
            times = found[tuple(int(row[column] or 0) for column in ("m", "n", "k", "experts"))]
            config = tuple(int(row[column]) for column in KNOBS)
            times[config] = max(float(row["time_us"]), times.get(config, 0))
    return found


@pytest.mark.parametrize(
    ("model", "is_ep"), [("deepseek-v3", False), ("qwen3-235b-fp8", True), ("mixtral-8x7b", False)]
)
def test_an_export_was_measured_to_do_no_harm(client, tmp_path, model, is_ep):
    layout = {"tensor_parallel": 8, "expert_parallel": is_ep, "force_triton": True}
    for file in client.export_configs(
        Deployment(models.FOLDER / model, device="h100", **layout)
    ).files:
        (tmp_path / file.path).parent.mkdir(exist_ok=True)
        (tmp_path / file.path).write_bytes(file.content)
    exported = read_export(tmp_path, TOKENS).configs
    plan = make_plan(list(exported), 1, device="h100", exported=exported)
    measured, timed_count = timings(), 0
    for job in plan.jobs:
        shape = job.shape
        times = measured[shape.m, shape.n, shape.k, shape.experts]
        ours, default = (
            tuple(each[key] for key in KNOBS.values()) for each in (job.pick, job.default)
        )
        timed_count += ours in times
        if ours not in times:
            timed = [
                KernelConfig(each[:3], num_warps=each[3], num_stages=each[4]) for each in times
            ]
            kernel = "triton_moe" if shape.experts else "triton"
            best = client.select_kernel(
                problem_of(shape), device="h100", kernel=kernel, candidates=timed
            )
            ours = list(times)[best.candidate_index]
        assert times[ours] < 1.02 * times[default], shape
    assert timed_count >= 0.7 * len(plan.jobs)


def test_your_own_timings_outrank_the_default(tmp_path):
    calibration = tmp_path / "calibration.json"
    assert (
        run("tileplan", "calibrate", DATA / "experts.csv", "--output", calibration).returncode == 0
    )
    problem = problem_of(Shape(8192, 1792, 4096, experts=8, topk=2))
    with Server("--calibration", calibration) as server, Client(server.address) as client:
        best = client.select_kernel(problem, device="h100", kernel="triton_moe")
    assert best.config.tile == (128, 256, 64)


def test_the_profile_and_the_file_names_are_the_cards(client):
    card = json.loads((DATA / "device.json").read_text())["torch"]
    export = client.export_configs(
        Deployment(models.FOLDER / "mixtral-8x7b", device="h100", force_triton=True)
    )
    assert f"device_name={card['name'].replace(' ', '_')}.json" in export.files[0].path
    profile = export.device
    assert profile.cu_count == card["multi_processor_count"]
    assert profile.lds_bytes == card["shared_memory_per_multiprocessor"]
    assert profile.memory_bytes == pytest.approx(card["total_memory"], abs=0.02 * 2**30)
    assert profile.l2_bytes == card["L2_cache_size"]
    assert 1000 * profile.memory_mhz == card["memory_clock_rate"]
