"""Predicted serving times: reference values, laws, and each feature's effect."""

import math
import random
from dataclasses import replace

import descriptions
import models
import pytest

import tileplan
from tileplan import Deployment, Device, Links, ParallelLayout, ServingRun, Workload

PARTS = ("gemm", "experts", "attention", "collectives", "overhead")
FP8 = {"quantization": "fp8", "kv_cache_dtype": "fp8"}
USUAL = Workload(1024, 1024, 64)


def deploy(name, device="h200", tp=1, **fields):
    return Deployment(models.config(name), device=device, tensor_parallel=tp, **fields)


def point_of(client, deployment, workload=USUAL, **more):
    return client.predict_serving(deployment, workload, **more).points[0]


def times(point):
    return point.time_to_first_token_ms, point.time_per_output_token_ms


def parts(step):
    return {part.name: part.predicted_us for part in step}


def deepseek(tp=8, **fields):
    fields = {"engine": "sglang", "aiter": True, "kv_cache_dtype": "fp8"} | fields
    return deploy("deepseek-v3", "mi355x", tp, **fields)


def qwen_397b():
    sizes = {"hidden_size": 4096, "num_hidden_layers": 60, "num_attention_heads": 32}
    sizes |= {"num_experts": 512, "num_experts_per_tok": 10, "moe_intermediate_size": 1024}
    sizes |= {"shared_expert_intermediate_size": 1024, "linear_num_value_heads": 64}
    kinds = (["linear_attention"] * 3 + ["full_attention"]) * 15
    config = models.config("qwen3.5-35b-a3b", layer_types=kinds, **sizes)
    return Deployment(
        config, device="b200", tensor_parallel=4, quantization="fp8_block", kv_cache_dtype="fp8"
    )


# From a separate implementation in NumPy, with shapes and constants of its own.
LONG = Workload(8192, 1024, 32)
DP_8 = {"engine": "vllm", "data_parallel": 8, "expert_parallel": True}
REFERENCE = {
    "small": (deploy("qwen3-0.6b", "mi300x"), USUAL, 55.4, 6.61),
    "dense": (deploy("llama-3.1-70b", tp=4, **FP8), LONG, 1506, 27.7),
    "equal": (deploy("llama-3.1-70b", tp=4, **FP8), replace(LONG, equal_lengths=True), 2232, 27.0),
    "experts": (deepseek(), USUAL, 274, 25.6),
    "ep": (deepseek(expert_parallel=True), USUAL, 270, 26.8),
    "dp": (deepseek(1, **DP_8), USUAL, 296, 29.1),
    "hybrid": (qwen_397b(), replace(USUAL, concurrency=16), 134, 12.5),
}


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_values(client, name):
    deployment, workload, *want = REFERENCE[name]
    point = point_of(client, replace(deployment, max_batched_tokens=8192), workload)
    assert times(point) == pytest.approx(want, rel=0.05)
    assert point.running_requests == workload.concurrency
    assert tuple(parts(point.decode_step)) == tuple(parts(point.prefill_step)) == PARTS
    assert sum(parts(point.decode_step).values()) < 1000 * point.time_per_output_token_ms


def test_the_reference_queue(client):
    """Its cache held 40 requests."""
    deployment = deploy("llama-3.1-70b", max_batched_tokens=8192, max_sequences=40, **FP8)
    point = point_of(client, deployment, replace(LONG, concurrency=256))
    assert times(point) == pytest.approx((531_682, 90.4), rel=0.05)


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_the_plans_own_cache_decides_who_runs(client, engine):
    deployment = deploy("llama-3.1-70b", engine=engine, data_parallel=2, **FP8)
    answer = client.predict_serving(deployment, replace(LONG, concurrency=500))
    assert answer.points[0].running_requests == 2 * (answer.memory.kv_token_count // (8192 + 512))
    assert any("queue" in note for note in answer.assumptions)


def test_a_window_lets_more_requests_run(client):
    answer = client.predict_serving(deploy("gemma-3-27b"), Workload(30_000, 100, 1000))
    whole_bytes = answer.memory.rank_groups[0].kv_bytes_per_token * 30_050
    assert answer.points[0].running_requests > 4 * answer.memory.kv_cache_bytes / whole_bytes


@pytest.mark.parametrize("seed", range(8))
def test_the_laws(client, seed):
    draw = random.Random(seed)
    counts = sorted({int(1.3**power) for power in range(34)})
    checked = 0
    while checked < 6:
        deployment = deploy(
            draw.choice(models.NAMES),
            draw.choice(["mi300x", "mi355x", "h100", "b200", "l40s"]),
            engine=draw.choice(["vllm", "sglang"]),
        )
        search = client.search_layouts(deployment, draw.choice([1, 2, 4, 8, 8, 16]))
        if not (fitting := [legal for legal in search if legal.fits]):
            continue
        checked += 1
        lengths = int(2 ** draw.uniform(0, 13)), int(2 ** draw.uniform(0, 12))
        rest = draw.choice([0, 0, 0.5, 1]), draw.random() < 0.4
        deployment = deployment.with_layout(draw.choice(fitting).layout)
        workloads = [Workload(*lengths, count, *rest) for count in counts]
        most = (0, 0, 0)
        for point in client.predict_serving(deployment, workloads).points:
            first, each = times(point)
            rate = point.output_tokens_per_second
            life_ms = first + (lengths[1] - 1) * each
            assert rate == pytest.approx(1000 * point.workload.concurrency * lengths[1] / life_ms)
            assert first >= most[0] * (1 - 1e-12) and each >= most[1] * (1 - 1e-12), point
            assert rate >= 0.99 * most[2], point
            most = tuple(map(max, most, (first, each, rate)))
            for step in (point.decode_step, point.prefill_step):
                assert all(0 <= part.predicted_us < math.inf for part in step)


def test_one_token_answers_are_bound_by_prefill(client):
    point = point_of(client, deploy("llama-3.1-70b", tp=4), Workload(8000, 1, 64))
    peak_prompts_per_s = 4 * 989e12 / (2 * 70e9 * 8000)
    assert 0.3 < point.output_tokens_per_second / peak_prompts_per_s < 1


@pytest.mark.parametrize(("requests", "gain"), [(8, 1.1), (64, 1.1), (512, 1.7)])
def test_a_small_model_is_not_cut(client, requests, gain):
    workload = Workload(concurrency=requests)
    search = client.search_layouts(deploy("qwen3-0.6b", "mi300x"), 8, workload=workload)
    assert search[0].layout == ParallelLayout(data_parallel=8)
    cut = next(legal for legal in search if legal.layout.tensor_parallel == 8)
    assert search[0].serving.output_tokens_per_second > gain * cut.serving.output_tokens_per_second


def test_copies_are_separate_loops(client):
    one = point_of(client, deploy("phi-4"), replace(USUAL, concurrency=16))
    four = point_of(client, deploy("phi-4", data_parallel=4))
    assert times(four) == times(one)
    assert four.output_tokens_per_second == pytest.approx(4 * one.output_tokens_per_second)


def test_a_pipeline_keeps_a_batch_for_each_stage(client):
    base = deploy("llama-3.1-70b", tp=2)
    half = point_of(client, base, replace(USUAL, concurrency=32))
    even = point_of(client, replace(base, pipeline_parallel=2))
    uneven = point_of(client, replace(base, pipeline_parallel=2, layer_partition=[60, 20]))
    assert times(even) == pytest.approx(times(half), rel=0.01)
    assert uneven.time_per_output_token_ms / even.time_per_output_token_ms == pytest.approx(
        1.5, 0.01
    )


def test_links_set_the_collectives(client):
    def collectives_us(tp, **links):
        device = Device(base_profile="mi300x", links=Links(**links))
        point = point_of(client, deploy("llama-3.1-70b", device, tp), Workload(8000, 100, 1))
        return parts(point.prefill_step)["collectives"]

    # A pair has one of its seven links, and sends 1 where eight send 14 / 8.
    assert collectives_us(2) / collectives_us(8) == pytest.approx(7 * 8 / 14, rel=0.05)
    assert collectives_us(2, node_gb_per_s=448) == pytest.approx(collectives_us(2) / 7, rel=0.05)
    assert collectives_us(16, network_gb_per_s=5) > 3 * collectives_us(16) > 3 * collectives_us(8)
    assert collectives_us(8, gpus_per_node=4) > collectives_us(8)
    assert collectives_us(1) == 0


def test_a_prefix_shortens_prefill_alone(client):
    deployment = deploy("llama-3.1-70b", tp=4)
    cold = point_of(client, deployment, Workload(8000, 100, 1))
    warm = point_of(client, deployment, Workload(8000, 100, 1, cached_input_share=0.75))
    assert warm.decode_step == cold.decode_step
    before, after = parts(cold.prefill_step), parts(warm.prefill_step)
    assert after["gemm"] / before["gemm"] == pytest.approx(1 / 4, rel=0.1)
    assert after["attention"] / before["attention"] == pytest.approx(1 / 4 * 1.75, rel=0.1)


def test_speculation(client):
    def gain(requests, accepted):
        workload = replace(USUAL, concurrency=requests)
        drafted = point_of(client, deepseek(mtp=True), replace(workload, accepted_length=accepted))
        return times(point_of(client, deepseek(), workload))[1] / times(drafted)[1]

    assert gain(4, 0) == 1  # With no accepted length, the drafts are left out.
    assert gain(4, 1) < 0.9
    assert 1.3 < gain(4, 2.6) < 2.6
    three = deepseek(engine="vllm", mtp=True, draft_tokens=3)
    assert '"num_speculative_tokens":3' in "".join(client.plan_model(three).launch.flags)


@pytest.mark.parametrize(
    ("deployment", "workload", "words"),
    [
        (deploy("phi-4", pipeline_parallel=2), USUAL, "Pipeline stages are unmeasured"),
        (deploy("llama-3.1-70b", tp=16), USUAL, "across nodes are unmeasured"),
        (deepseek(1, **DP_8), USUAL, "Data-parallel attention"),
        (deploy("phi-4", "a100"), USUAL, "borrow sm90's"),
        (deploy("phi-4", "mi300x", aiter=True), USUAL, "Few measured runs"),
        (deploy("phi-4", "mi355x"), USUAL, "fitted to runs with aiter"),
        (deploy("phi-4"), replace(USUAL, cached_input_share=0.5), "prefix cache"),
        (deploy("phi-4"), Workload(12_000, 10, 1), "above 10,000"),
        (deepseek(mtp=True), USUAL, "without speculative decoding"),
        (deploy("nemotron-3-super", tp=4), USUAL, "State-space"),
        (deploy("llama-4-maverick", tp=8), USUAL, "Chunked"),
        (deploy("deepseek-v4-flash", tp=4), USUAL, "Compressed"),
        (deploy("llama-3.1-70b", "mi300x", quantization="mxfp4"), USUAL, "Emulated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_unmeasured_is_said(client, deployment, workload, words):
    assert words in " ".join(client.predict_serving(deployment, workload).assumptions)
    plain = client.predict_serving(deploy("llama-3.1-70b", tp=4), USUAL)
    assert not plain.points[0].extrapolated
    assert not any(words in note or "unmeasured" in note for note in plain.assumptions)


def test_amd_without_aiter_is_extrapolated(client):
    for aiter in (False, True):
        assert point_of(client, deploy("phi-4", "mi300x", aiter=aiter)).extrapolated is not aiter


def test_every_device_is_timed_and_a_borrowed_error_is_doubled(client):
    errors = {}
    for device in client.list_devices().profiles:
        point = point_of(client, deploy("qwen3-0.6b", device.name))
        assert point.time_per_output_token_ms > 1.2e9 / (device.memory_gb_per_s * 1e6)
        errors[device.name] = point.typical_error
    assert errors["a100"] == 2 * errors["h100"] == 2 * errors["b200"]
    assert errors["r9700"] == 2 * errors["mi300x"] == 2 * errors["mi355x"]


def test_emulation_is_slower_than_16_bits(client):
    plain = deploy("llama-3.1-70b", "mi300x")
    emulated = point_of(client, replace(plain, quantization="mxfp4"), Workload(100, 100, 1))
    assert times(emulated)[1] > 1.5 * times(point_of(client, plain, Workload(100, 100, 1)))[1]


@pytest.mark.parametrize("name", descriptions.MODELS)
def test_a_described_model_is_timed(client, name):
    config, description = descriptions.MODELS[name]["config"], descriptions.path_of(name)
    search = client.search_layouts(Deployment(config, description=description), 8)
    step = parts(search[0].serving.decode_step)
    assert step["gemm"] > 0 and step["attention"] > 0
    assert (step["experts"] > 0) == (search.model.expert_count > 0)


def test_an_illegal_layout_or_one_without_a_cache_has_no_points(client):
    illegal = client.predict_serving(deploy("llama-3.1-70b", tp=3), USUAL)
    assert illegal.violations and not illegal.points and illegal.launch is None
    full = client.predict_serving(deploy("llama-3.1-70b", "h100"), USUAL)
    assert not full.violations and not full.points and full.memory.fits is False


@pytest.mark.parametrize(
    ("workload", "field"),
    [
        (Workload(0, 1, 1), "workloads[0].input_tokens"),
        (Workload(1, -1, 1), "workloads[0].output_tokens"),
        (Workload(2**62, 2**62, 1), "workloads[0].input_tokens"),
        (Workload(1, 1), "workloads[0].concurrency"),
        (Workload(1, 1, 1, 1.5), "workloads[0].cached_input_share"),
        (Workload(1, 1, 1, math.nan), "workloads[0].cached_input_share"),
        (Workload(1, 1, 1, accepted_length=2), "workloads[0].accepted_length"),
        (Workload(16_000, 385, 1), "workloads[0]"),
        ([], "workloads"),
        ([USUAL] * 257, "workloads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_workload_is_named(client, workload, field):
    with pytest.raises(tileplan.TileplanError) as refusal:
        client.predict_serving(deploy("phi-4"), workload)
    assert refusal.value.field == field


def test_a_device_of_unknown_bandwidth_is_still_planned(client):
    known = client.resolve_device("mi300x")
    deployment = deploy("phi-4", replace(known, memory_gb_per_s=None, source=None))
    assert client.plan_model(deployment).serving is None
    assert [legal.serving for legal in client.search_layouts(deployment, 2)] == [None] * 3
    with pytest.raises(tileplan.InvalidArgumentError, match="memory_gb_per_s"):
        client.predict_serving(deployment, USUAL)


def test_a_search_ranks_by_throughput_and_agrees_with_a_plan(client):
    deployment = deploy("qwen3-235b-fp8", "mi300x")
    search = client.search_layouts(deployment, 8, workload=LONG)

    def score(legal):
        doubts = (legal.layout.pipeline_parallel > 1) + (legal.layout.data_parallel > 1)
        return legal.serving.output_tokens_per_second / 1.1**doubts

    scores = [score(legal) for legal in search if legal.fits]
    assert len(scores) > 5 and scores == sorted(scores, reverse=True)
    best = deployment.with_layout(search[0].layout)
    assert search[0].serving == point_of(client, best, LONG)
    assert search[0].serving == client.plan_model(best, workload=LONG).serving


def test_a_run_comes_back_as_measured_and_fades_with_distance(client):
    deployment = deploy("llama-3.1-70b", tp=4)
    workloads = [replace(USUAL, concurrency=count) for count in (4, 80, 1000)]
    before = [times(point) for point in client.predict_serving(deployment, workloads).points]
    run = ServingRun(workloads[0], 2 * before[0][0], before[0][1] / 2)
    after = client.predict_serving(deployment, workloads, runs=[run]).points
    for workload, (first, each), point in zip(workloads, before, after, strict=True):
        power = 1 / (1 + math.log(workload.concurrency / 4) ** 2 / 9)
        assert times(point) == pytest.approx((first * 2**power, each / 2**power))


def test_a_run_that_is_far_off_is_cut_short_with_a_warning(client):
    deployment = deploy("phi-4")
    first, each = times(point_of(client, deployment))
    answer = client.predict_serving(deployment, USUAL, runs=[ServingRun(USUAL, None, 10 * each)])
    assert times(answer.points[0]) == pytest.approx((first, 3 * each))
    assert "another deployment" in answer.warnings[-1]


def test_a_run_is_compared_with_its_own_layout_and_device(client):
    wide = deploy("llama-3.1-70b", tp=8)
    exact = ServingRun(USUAL, *times(point_of(client, replace(wide, tensor_parallel=2))))
    run = replace(exact, layout=ParallelLayout(2), device_name="NVIDIA H200")
    assert times(point_of(client, wide, runs=[run])) == pytest.approx(times(point_of(client, wide)))
    assert times(point_of(client, wide, runs=[exact])) == pytest.approx(times(exact))
    elsewhere = client.predict_serving(wide, USUAL, runs=[replace(exact, device_name="h20")])
    assert elsewhere.points[0] == point_of(client, wide)
    assert "corrects nothing" in elsewhere.warnings[-1]


@pytest.mark.parametrize(
    ("run", "field"),
    [
        (ServingRun(USUAL), "runs[0]"),
        (ServingRun(USUAL, -1, 1), "runs[0].time_to_first_token_ms"),
        (ServingRun(USUAL, 1, math.inf), "runs[0].time_per_output_token_ms"),
        (ServingRun(Workload(1, 1), 1, 1), "runs[0].workload.concurrency"),
        (ServingRun(USUAL, 1, 1, ParallelLayout(3)), "runs[0].layout"),
        (ServingRun(USUAL, 1, 1, ParallelLayout(1)), "runs[0].layout"),
        (ServingRun(USUAL, 1, 1, result_json=b"{}"), "runs[0].result_json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_run_is_named(client, run, field):
    with pytest.raises(tileplan.InvalidArgumentError) as refusal:
        client.predict_serving(deploy("llama-3.1-70b", "h100", 4), USUAL, runs=[run])
    assert refusal.value.field == field
