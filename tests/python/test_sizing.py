"""Sizing, held to what PredictServing and SearchLayouts say of the same layouts."""

import itertools
import math
import re
from dataclasses import replace

import models
import pytest
import starts

import tileplan
from tileplan import Deployment, Device, ServingRun, Workload

PRICES = {"mi300x": 2.0, "mi355x": 3.5, "h200": 3.0}
GOAL = starts.SIZING
ON_HAND = GOAL | {"requests_per_second": None, "max_gpu_count": 16}


def deploy(name="deepseek-v3", **fields):
    return Deployment(models.config(name), **fields)


def keeps_limits(point):
    return point.time_to_first_token_ms <= 2000 and point.time_per_output_token_ms <= 50


def placed(deployment, sized):
    return replace(deployment, device=sized.device.name).with_layout(sized.layout)


@pytest.mark.parametrize("engine", starts.ENGINES)
@pytest.mark.parametrize("name", ["deepseek-v3", "llama-3.1-70b", "gemma-3-27b"])
def test_each_choice_carries_the_load_and_has_nothing_to_spare(client, name, engine):
    deployment = deploy(name, engine=engine)
    choices = client.size_deployment(deployment, PRICES, **GOAL).choices
    assert {choice.device.name for choice in choices} == set(PRICES)
    assert [c.price_per_hour for c in choices] == sorted(c.price_per_hour for c in choices)
    for choice in choices:
        workload = choice.serving.workload
        more = replace(workload, concurrency=workload.concurrency + 1)
        answer = client.predict_serving(placed(deployment, choice), [workload, more])
        same, fuller = answer.points
        assert (same, answer.launch, answer.memory.fits) == (choice.serving, choice.launch, True)
        assert keeps_limits(same) and same.running_requests == workload.concurrency
        assert not keeps_limits(fuller) or fuller.running_requests < more.concurrency
        each_per_s = same.output_tokens_per_second / 500
        assert choice.replica_count == math.ceil(30 / each_per_s)
        assert choice.requests_per_second == pytest.approx(choice.replica_count * each_per_s)
        gpus = client.plan_model(placed(deployment, choice), token_counts=[1]).gpu_count
        assert choice.gpu_count == choice.replica_count * gpus
        assert choice.price_per_hour == choice.gpu_count * PRICES[choice.device.name]
        per_token = choice.price_per_hour / (3600 * 30 * 500)
        assert choice.price_per_million_output_tokens == pytest.approx(1e6 * per_token)


def test_no_plain_layout_is_cheaper_than_the_first(client):
    """By trying every number of clients on every layout."""
    deployment = deploy("llama-3.1-70b", device="h100", quantization="fp8")
    workloads = [Workload(4000, 500, count) for count in range(1, 257)]
    needs = []
    for tp in (2, 4, 8):
        points = client.predict_serving(replace(deployment, tensor_parallel=tp), workloads).points
        rate = max(point.output_tokens_per_second for point in points if keeps_limits(point))
        needs.append(tp * math.ceil(30 * 500 / rate))
    choices = client.size_deployment(deployment, **GOAL).choices
    plain = [choice.gpu_count for choice in choices if choice.layout.pipeline_parallel == 1]
    assert plain[0] == min(needs)
    assert choices[0].gpu_count == plain[0] or 1.1 * choices[0].gpu_count <= plain[0]
    assert choices[0].price_per_million_output_tokens is None


def test_gpus_on_hand_give_the_most_throughput_first(client):
    choices = client.size_deployment(deploy("llama-3.1-70b"), list(PRICES), **ON_HAND).choices
    rates = [choice.requests_per_second for choice in choices]
    assert rates == sorted(rates, reverse=True)
    assert all(choice.gpu_count == 16 and keeps_limits(choice.serving) for choice in choices)
    priced = client.size_deployment(deploy("llama-3.1-70b"), PRICES, **ON_HAND).choices
    prices = [choice.price_per_million_output_tokens for choice in priced]
    assert prices == sorted(prices)


def test_a_device_with_no_price_comes_last(client):
    choices = client.size_deployment(deploy("phi-4"), {"b200": None, "l40s": 9.0}, **GOAL).choices
    names = [name for name, _ in itertools.groupby(choice.device.name for choice in choices)]
    assert names == ["l40s", "b200"]


@pytest.mark.parametrize(
    ("limit", "words"),
    [("max_time_per_output_token_ms", "TPOT"), ("max_time_to_first_token_ms", "TTFT")],
)
def test_an_impossible_limit_is_named_with_the_nearest_that_can_be_kept(client, limit, words):
    sizing = client.size_deployment(deploy(), "h200", **GOAL | {limit: 0.5})
    (note,) = sizing.notes
    assert not sizing.choices and sizing.frontier
    assert re.findall("TPOT|TTFT", note) == [words]
    nearest = float(re.search(r"nearest is ([\d.]+) ms", note)[1])
    assert client.size_deployment(deploy(), "h200", **GOAL | {limit: nearest}).choices
    assert not client.size_deployment(deploy(), "h200", **GOAL | {limit: 0.9 * nearest}).choices


def test_a_device_that_cannot_serve_the_model_is_explained_and_the_rest_are_sized(client):
    goal = ON_HAND | {"max_gpu_count": 8}
    sizing = client.size_deployment(deploy(), ["h100", "h200"], **goal)
    assert {choice.device.name for choice in sizing.choices} == {"h200"}
    assert (
        sizing.notes[0]
        == "On h100, the model does not fit on max_gpu_count, which is 8; it fits on 16 GPUs."
    )
    assert any("headroom" in note for note in sizing.notes)
    fused = deploy(aiter=True, fuse_shared_expert=True)
    sizing = client.size_deployment(fused, ["h200", "mi300x"], **goal)
    assert sizing.notes[0].startswith("On h200, deployment.fuse_shared_expert") and sizing.choices


def test_part_of_a_node_is_put_to_use(client):
    sizing = client.size_deployment(deploy(), "h200", workload=Workload(4000, 500), max_gpu_count=7)
    assert sizing.choices[0].gpu_count in (6, 7)


def test_a_replica_widens_for_a_limit_that_one_node_cannot_keep(client):
    deployment, workload = deploy("llama-3.1-70b", device="h200"), Workload(100_000, 500)
    alone = replace(workload, concurrency=1)
    (node,) = client.predict_serving(replace(deployment, tensor_parallel=8), alone).points
    goal = {
        "requests_per_second": 1,
        "max_time_to_first_token_ms": 0.9 * node.time_to_first_token_ms,
    }
    best = client.size_deployment(deployment, workload=workload, **goal).choices[0]
    assert best.layout.tensor_parallel > 8 and best.serving.extrapolated


def test_a_run_with_no_layout_is_taken_for_the_widest(client):
    run = ServingRun(Workload(4000, 500, 32), None, 20)
    sizing = client.size_deployment(deploy("llama-3.1-70b"), "h200", runs=[run], **GOAL)
    assert any("is taken for tp 8;" in note for note in sizing.notes)


def test_a_benchmark_stays_within_the_launchs_length(client):
    def varies(**fields):
        best = client.size_deployment(deploy("phi-4", **fields), "h100", **GOAL).choices[0]
        return "--random-range-ratio" in best.serving.benchmark_command

    assert varies() and not varies(max_sequence_tokens=4600)


def test_a_long_workload_gets_a_launch_that_takes_it(client):
    deployment, workload = deploy("llama-3.1-70b"), Workload(120_000, 1000)
    sizing = client.size_deployment(deployment, "h100", workload=workload, max_gpu_count=8)
    assert sizing.choices
    for sized in (*sizing.choices, *sizing.frontier):
        assert client.plan_model(placed(deployment, sized)).memory.max_sequence_tokens >= 121_000


def test_aiter_is_for_amd_alone(client):
    choices = client.size_deployment(deploy(aiter=True), PRICES, **GOAL).choices
    uses = {c.device.name: "VLLM_ROCM_USE_AITER=1" in c.launch.environment for c in choices}
    assert uses == {"mi300x": True, "mi355x": True, "h200": False}


def test_the_frontier_trades_speed_for_throughput(client):
    frontier = client.size_deployment(deploy(), PRICES, **GOAL).frontier
    lines = [list(line) for _, line in itertools.groupby(frontier, lambda each: each.device.name)]
    assert [line[0].device.name for line in lines] == list(PRICES)
    for line in lines:
        assert 10 <= len(line) <= 24
        for fast, slow in itertools.pairwise(line):
            assert fast.serving.time_per_output_token_ms < slow.serving.time_per_output_token_ms
            assert fast.price_per_million_output_tokens > slow.price_per_million_output_tokens


def test_a_run_resizes_its_own_device_alone(client):
    def best(**more):
        sizing = client.size_deployment(deploy(), ["mi300x", "h200"], **GOAL, **more)
        return {choice.device.name: choice for choice in reversed(sizing.choices)}, sizing.notes

    before, _ = best()
    point = before["h200"].serving
    run = ServingRun(point.workload, None, 1.5 * point.time_per_output_token_ms, device_name="h200")
    after, notes = best(runs=[run])
    assert after["mi300x"] == before["mi300x"]
    assert after["h200"].gpu_count > 1.3 * before["h200"].gpu_count
    assert any("is taken for tp 8" in note for note in notes)


@pytest.mark.parametrize("engine", starts.ENGINES)
def test_separate_prefill(client, engine):
    deployment = deploy("llama-3.1-70b", engine=engine)
    goal = GOAL | {"requests_per_second": 300, "max_time_per_output_token_ms": 15}
    together = client.size_deployment(deployment, "h200", **goal).choices
    sizing = client.size_deployment(deployment, "h200", separate_prefill=True, **goal)
    best = sizing.choices[0]
    assert not any(choice.prefill for choice in together)
    assert 1.1 * best.gpu_count <= together[0].gpu_count
    assert best.requests_per_second >= 300 and keeps_limits(best.serving)
    decode_us = sum(part.predicted_us for part in best.serving.decode_step)
    assert best.serving.time_per_output_token_ms == pytest.approx(decode_us / 1000)
    gpus = []
    for pool, word in ((best, "consumer|decode"), (best.prefill, "producer|prefill")):
        share = 0.92 if engine == "vllm" else None
        alone = replace(deployment, device="h200", memory_utilization=share)
        plan = client.plan_model(alone.with_layout(pool.layout))
        assert pool.launch.flags[:-2] == plan.launch.flags
        assert re.search(word, pool.launch.flags[-1])
        gpus.append(pool.replica_count * plan.gpu_count)
    assert sum(gpus) == best.gpu_count
    assert gpus[1] * 989e12 > 300 * 4000 * 2 * 70e9  # The prompts' arithmetic, at the GPUs' peak.
    assert any("Separate servers" in note and "unmeasured" in note for note in sizing.notes)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"requests_per_second": None}, "requests_per_second"),
        ({"max_gpu_count": 8}, "requests_per_second"),
        ({"requests_per_second": math.nan}, "requests_per_second"),
        ({"requests_per_second": 0}, "requests_per_second"),
        ({"max_time_to_first_token_ms": -1}, "max_time_to_first_token_ms"),
        ({"max_time_per_output_token_ms": math.nan}, "max_time_per_output_token_ms"),
        ({"workload": Workload(10, 10, 4)}, "workload.concurrency"),
        ({"workload": Workload(10)}, "workload.output_tokens"),
        ({"workload": Workload(10**6, 10)}, "workload"),
        ({"devices": {"h100": -1}}, "devices[0].price_per_gpu_hour"),
        ({"devices": ["h100", "h1000"]}, "devices[1].device.name"),
        ({"devices": ["h100"] * 17}, "devices"),
        ({"devices": Device("x", "sm90", 1, 1, 1, 1, 1, 1)}, "devices[0].device"),
        ({"deployment": deploy("phi-4", tensor_parallel=2)}, "deployment"),
        ({"deployment": deploy("phi-4", device="h100")}, "deployment.device"),
        ({"deployment": deploy("phi-4", max_sequences=10**6)}, "deployment.max_sequences"),
        (ON_HAND | {"separate_prefill": True}, "separate_prefill"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_named(client, changes, field):
    with pytest.raises(tileplan.TileplanError) as refusal:
        client.size_deployment(
            **{"deployment": deploy("phi-4"), "devices": "h100"} | GOAL | changes
        )
    assert refusal.value.field == field
