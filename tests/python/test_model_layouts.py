"""Laws of violations and of the search, on seeded variations of the reference models."""

import random
from dataclasses import replace

import models
import pytest

import tileplan
from tileplan import Deployment

SIZES = [1, 1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64]


def some_deployment(draw):
    config = models.config(draw.choice(models.NAMES))
    text = config.get("text_config", config)
    for key in ("intermediate_size", "moe_intermediate_size"):
        if text.get(key):
            text[key] += draw.choice([0, 0, 0, 8, 32, 128])
    deployment = Deployment(
        config,
        engine=draw.choice(["vllm", "sglang"]),
        quantization=draw.choice([None, None, "none", "fp8_block", "int4"]),
        gpus_per_node=draw.choice([1, 1, 8]),
        tensor_parallel=draw.choice(SIZES),
        pipeline_parallel=draw.choice([1, 1, 2, 4]),
        data_parallel=draw.choice([1, 1, 2, 3]),
        expert_parallel=draw.random() < 0.4,
    )
    if deployment.engine == "vllm":
        return deployment
    size = draw.choice([0, 0, 2, 3, 4])
    return replace(deployment, expert_parallel_size=size, data_parallel_attention=size % 2 == 1)


def applied(way, deployment):
    if not way.padding:
        return deployment.with_layout(way.layout)
    *parents, key = way.padding.key.split(".")
    config = dict(deployment.model)
    level = config
    for parent in parents:
        level[parent] = level = dict(level[parent])
    assert level[key] == way.padding.width
    level[key] = way.padding.padded_width
    return replace(deployment, model=config)


def broken(plan):
    return {(violation.rule, violation.subject) for violation in plan.violations}


def test_every_way_out_works(client):
    draw = random.Random(7470)
    mended, padded = set(), 0
    for _ in range(300):
        deployment = some_deployment(draw)
        before = client.plan_model(deployment, token_counts=[1])
        for violation in before.violations:
            for way in violation.ways_out:
                if way.field:  # test_launches.py follows those.
                    assert (way.layout, way.legal) == (before.layout, False)
                    continue
                after = client.plan_model(applied(way, deployment), token_counts=[1])
                assert broken(after) <= broken(before) - {(violation.rule, violation.subject)}
                assert way.legal == after.legal
                assert way.fits == (after.memory.fits if after.legal else None)
                mended.add(violation.rule)
                padded += way.padding is not None
    assert len(mended) >= 13
    assert padded >= 20


def test_all_broken_rules_come_at_once(client):
    deployment = Deployment(models.config("phi-4"), tensor_parallel=3, expert_parallel=True)
    violations = client.plan_model(deployment).violations
    assert {each.rule for each in violations} == {
        "HEADS",
        "KV_HEADS",
        "MLP_WIDTH",
        "VOCABULARY",
        "NO_EXPERTS",
    }
    assert "num_attention_heads is 40, which 3 ranks" in violations[1].message


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
@pytest.mark.parametrize("name", models.NAMES)
def test_the_search_agrees_with_the_plan(client, name, engine):
    deployment = Deployment(models.FOLDER / name, engine=engine, device="mi355x")
    search = client.search_layouts(deployment, random.Random(name + engine).choice([6, 8, 16]))
    assert search.layouts
    for legal in search:
        plan = client.plan_model(deployment.with_layout(legal.layout), token_counts=[1])
        assert plan.legal
        assert (plan.gpu_count, plan.launch) == (search.gpu_count, legal.launch)
        assert (plan.memory.fits, plan.memory.weight_bytes) == (legal.fits, legal.weight_bytes)
    for rejected in search.rejected:
        assert broken(client.plan_model(deployment.with_layout(rejected.layout))) == broken(
            rejected
        )


def test_the_search_misses_no_legal_layout(client):
    deployment = Deployment(models.FOLDER / "qwen3-235b-fp8")
    every = [
        tileplan.ParallelLayout(tp, 24 // tp // dp, dp, ep)
        for tp in range(1, 25)
        for dp in range(1, 25)
        for ep in (False, True)
        if 24 % (tp * dp) == 0 and (tp * dp > 1 or not ep)
    ]
    plans = [client.plan_model(deployment.with_layout(each), token_counts=[1]) for each in every]
    search = client.search_layouts(deployment, 24)
    assert {legal.layout for legal in search} == {plan.layout for plan in plans if plan.legal}
    assert len(search) + search.rejected_count == len(every)


@pytest.mark.parametrize(
    ("order", "measure"),
    [
        ("decode_time", lambda legal: legal.decode.predicted_us),
        ("prefill_time", lambda legal: legal.prefill.predicted_us),
        ("kv_capacity", lambda legal: -legal.total_kv_token_count),
        ("communication", lambda legal: legal.decode.communicated_bytes),
    ],
)
def test_the_order_is_the_stated_one(client, order, measure):
    deployment = Deployment(models.FOLDER / "llama-3.1-70b", device="h100")
    search = client.search_layouts(deployment, 16, order=order)
    keys = [(not legal.fits, legal.spans_nodes, measure(legal)) for legal in search]
    assert keys == sorted(keys)
    assert len({key[:2] for key in keys}) == 3


def test_the_fewest_gpus(client):
    deployment = Deployment(models.FOLDER / "deepseek-v3", max_sequence_tokens=131072)
    search = client.search_layouts(deployment)
    assert search[0].fits
    assert search.gpu_count == 4
    for count in (1, 2):
        assert not any(legal.fits for legal in client.search_layouts(deployment, count))


def test_bytes_communicated(client):
    search = client.search_layouts(Deployment(models.FOLDER / "llama-3.1-70b"), 2)
    sent = {(x.layout.tensor_parallel, x.layout.pipeline_parallel): x.decode for x in search}
    activations = 64 * 8192 * 2
    assert sent[1, 1].communicated_bytes == 0
    assert sent[1, 2].communicated_bytes == activations
    # An all-reduce after the embedding and two in each layer, and then the logits are gathered.
    assert sent[2, 1].communicated_bytes == 161 * 2 * activations + 64 * 128256 * 2


def test_the_largest_searches_fit_the_limits(client):
    for engine, gpu_count in [("vllm", 1024), ("sglang", 1024), ("sglang", 960)]:
        deployment = Deployment(models.FOLDER / "deepseek-v3", engine=engine)
        assert client.search_layouts(deployment, gpu_count)[0].fits


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"tensor_parallel": 0}, "tensor_parallel"),
        ({"reserved_bytes": -1}, "deployment.reserved_bytes"),
        ({"tensor_parallel": 64, "pipeline_parallel": 32}, "deployment"),
        ({"expert_parallel_size": 2}, "deployment.expert_parallel_size"),
        ({"pipeline_parallel": 2, "layer_partition": [40, 41]}, "deployment.layer_partition"),
        ({"memory_utilization": float("nan")}, "deployment.memory_utilization"),
        ({"kv_cache_dtype": "int4"}, "deployment.kv_cache_dtype"),
        ({"kv_cache_dtype": "float8_e5m2"}, "deployment.kv_cache_dtype"),
        ({"kv_cache_dtype": "fp16"}, "deployment.kv_cache_dtype"),
        ({"aiter": True, "device": "h100"}, "deployment.aiter"),
        ({"fuse_shared_expert": True}, "deployment.fuse_shared_expert"),
        ({"mtp": True}, "deployment.mtp"),
        ({"force_triton": True}, "deployment.force_triton"),
        ({"engine_version": "latest"}, "deployment.engine_version"),
        ({"gpus_per_node": 1025}, "deployment.gpus_per_node"),
        ({"max_sequences": 0}, "max_sequences"),
        ({"max_sequences": 1 << 17}, "deployment.max_sequences"),
        ({"max_sequences": 64, "max_batched_tokens": 63}, "deployment.max_batched_tokens"),
    ],
)
def test_a_senseless_deployment_is_refused(client, fields, field):
    with pytest.raises(ValueError) as failure:
        client.plan_model(Deployment(models.FOLDER / "llama-3.1-70b", **fields))
    assert failure.value.field == field


def test_no_layout_is_guessed(no_server):
    with pytest.raises(tileplan.UnavailableError):
        no_server.plan_model(Deployment(models.FOLDER / "phi-4", device="mi300x"))
