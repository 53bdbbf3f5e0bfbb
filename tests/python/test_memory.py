"""What a GPU's memory goes to, and the limits that are chosen so that it fits."""

import random
from dataclasses import replace

import models
import pytest
import starts

import tileplan
from tileplan import Deployment

GIB = 2**30
# Cards with their nominal memory, on which the engines gave the figures below.
NOMINAL = {
    name: tileplan.Device(base_profile=name, memory_bytes=gib * GIB)
    for name, gib in [("mi300x", 192), ("h200", 141)]
}


@pytest.fixture
def plan(client):
    def call(model, **fields):
        return client.plan_model(Deployment(starts.config_of(model), **fields), token_counts=[1])

    return call


def flag(plan, name):
    flags = plan.launch.flags
    return flags[flags.index(name) + 1] if name in flags else None


def test_a_given_reserve_replaces_the_estimate(plan):
    fields = {"device": "h100", "tensor_parallel": 2, "reserved_bytes": GIB}
    answer = plan("llama-3.1-70b", **fields)
    memory = answer.memory
    assert memory.usable_bytes == answer.device.memory_bytes - GIB
    assert memory.kv_cache_bytes == memory.usable_bytes - memory.weight_bytes
    assert memory.kv_token_count == memory.kv_cache_bytes // (64 * 163840) * 64
    for tokens, fits in [(memory.kv_token_count - 64, True), (memory.kv_token_count - 63, False)]:
        assert plan("llama-3.1-70b", max_sequence_tokens=tokens, **fields).memory.fits is fits


@pytest.mark.parametrize(
    ("model", "fields", "gib"),
    [
        ("llama-3.1-8b", {"device": "h100"}, 3.00),
        ("mixtral-8x7b", {"device": "h100", "tensor_parallel": 2}, 4.22),
    ],
)
def test_the_estimate_of_logged_launches(plan, model, fields, gib):
    """vLLM logged 3.04 and 4.21 GiB."""
    memory = plan(model, memory_utilization=0.95, **fields).memory
    assert memory.reserved_bytes / GIB == pytest.approx(gib, abs=0.01)


@pytest.mark.parametrize(
    ("version", "device", "share", "headroom_gib"),
    [("0.24.0", "mi300x", 0.92, 0), ("0.35.0", "mi300x", 1, 3.51), ("0.36.0", "mi300x", 1, 2.51)],
)
def test_what_each_vllm_leaves_free(plan, version, device, share, headroom_gib):
    answer = plan("mixtral-8x7b", engine_version=version, device=device)
    parts = {part.name: part.bytes for part in answer.memory.parts}
    assert answer.memory.memory_utilization == share
    assert parts.get("headroom", 0) / GIB == pytest.approx(headroom_gib, abs=0.01)
    assert flag(answer, "--gpu-memory-utilization") is None


@pytest.mark.parametrize(
    ("model", "fields", "share", "tokens"),
    [
        ("llama-3.1-70b", {"memory_utilization": 0.9}, 0.765, 50465),
        ("llama-3.1-70b", {"memory_utilization": 0.9, "max_sequence_tokens": 8192}, 0.9, 135400),
        ("llama-3.1-70b", {}, 0.867 * 0.85, 32817),
        ("deepseek-v3", {"memory_utilization": 0.9, "tensor_parallel": 8}, 0.765, 1029839),
        ("glm-5.3-fp8", {"memory_utilization": 0.9, "tensor_parallel": 8}, 0.9, 976018),
    ],
)
def test_sglang_on_amd(plan, model, fields, share, tokens):
    memory = plan(
        model, engine="sglang", device=NOMINAL["mi300x"], reserved_bytes=1, **fields
    ).memory
    assert memory.memory_utilization == pytest.approx(share)
    assert memory.kv_token_count == pytest.approx(tokens, rel=3e-4)


def test_a_tower_and_rotary_tables_are_weights(plan):
    """vLLM logged 8.58 GiB."""
    answer = plan("gemma-3-4b", device="h100")
    (group,) = answer.memory.rank_groups
    sizes = group.weight_bytes, group.tower_bytes, group.buffer_bytes
    assert [round(size / GIB, 2) for size in sizes] == [8.57, 0.78, 0.56]
    assert 2 * answer.model.encoder_parameter_count == group.tower_bytes


@pytest.mark.parametrize(
    ("model", "whole_mb", "eighth_mb"),
    [("gemma-3-27b", 846, 126), ("gemma-4-26b-a4b", 1146, 1146), ("kimi-k2.5", 942, 223)],
)
def test_towers_are_cut_as_vllm_cuts_them(plan, model, whole_mb, eighth_mb):
    for tp, megabytes in [(1, whole_mb), (8, eighth_mb)]:
        group = plan(model, tensor_parallel=tp).memory.rank_groups[0]
        assert group.tower_bytes / 1e6 == pytest.approx(megabytes, rel=0.02)


def test_nemotron_may_list_its_layers(client):
    config = models.config("nemotron-3-super")
    words = {"M": "mamba", "*": "attention", "E": "moe"}
    listed = config | {"layers_block_type": [words[c] for c in config["hybrid_override_pattern"]]}
    del listed["hybrid_override_pattern"], listed["num_hidden_layers"]
    assert client.plan_model(Deployment(listed)) == client.plan_model(Deployment(config))


def test_a_length_that_does_not_fit_is_cut_and_named(plan):
    answer = plan("llama-3.1-70b", device="h100", tensor_parallel=2)
    tokens = int(flag(answer, "--max-model-len"))
    assert tokens == answer.memory.max_sequence_tokens
    assert 0.7 < tokens / answer.memory.kv_token_count < 0.9
    assert f"cut to {tokens} tokens, from the model's 131072" in answer.warnings[0]
    roomy = plan("llama-3.1-70b", device="h100", tensor_parallel=4)
    assert (roomy.launch.flags, roomy.warnings) == (("--tensor-parallel-size", "4"), ())


def test_a_cache_that_cannot_serve_does_not_fit(plan):
    fields = {"device": "h100", "tensor_parallel": 2, "memory_utilization": 0.92}
    answer = plan("llama-3.1-70b", **fields)
    assert (answer.memory.fits, answer.memory.kv_token_count > 4096) == (False, True)
    assert "give max_sequence_tokens" in answer.warnings[0]
    short = plan("llama-3.1-70b", max_sequence_tokens=4096, **fields)
    assert short.memory.fits
    assert "within the estimate's error" in short.warnings[0]


def test_each_sequence_has_a_block_for_its_state(plan):
    answer = plan("qwen3.5-35b-a3b", device="h100")
    sequences, slots = int(flag(answer, "--max-num-seqs")), answer.memory.state_slot_count
    assert 0.75 * slots < sequences <= 0.9 * slots
    greedy = plan("qwen3.5-35b-a3b", device="h100", max_sequences=1024)
    assert not greedy.memory.fits
    assert "max_sequences is 1024, but there is room for only" in greedy.warnings[0]


def test_sglangs_states_cap_its_batch(plan):
    fields = {"engine": "sglang", "device": "h100", "tensor_parallel": 2}
    memory = plan("qwen3.5-35b-a3b", memory_utilization=0.85, **fields).memory
    assert 1_700_000 < memory.kv_token_count < 1_970_000
    assert memory.max_sequences == memory.state_slot_count // 5


def test_sglangs_table_of_tokens_must_fit_too(plan):
    """2,048 rows for 10M tokens would take 80 GiB."""
    answer = plan("llama-4-scout", engine="sglang", device="mi355x", tensor_parallel=8)
    memory = answer.memory
    table_bytes = 4 * int(flag(answer, "--max-running-requests")) * memory.max_sequence_tokens
    assert table_bytes < (1 - memory.memory_utilization) * answer.device.memory_bytes


def test_the_share_is_raised_only_if_the_default_fails(plan):
    fields = {"engine": "sglang", "device": "mi355x"}
    assert (
        flag(plan("qwen3-235b-fp8", tensor_parallel=2, **fields), "--mem-fraction-static") is None
    )
    answer = plan("qwen3-235b-fp8", **fields)
    assert (flag(answer, "--mem-fraction-static"), answer.memory.memory_utilization) == ("0.9", 0.9)
    assert answer.launch.environment == ("SGLANG_AITER_HONOR_EXPLICIT_MEM_FRACTION=1",)
    assert any("is given 0.90 of each GPU" in warning for warning in answer.warnings)


def test_laws_of_any_plan(client):
    draw = random.Random(131072)
    verdicts = []
    for _ in range(300):
        deployment = Deployment(
            starts.config_of(draw.choice([*models.NAMES, *starts.relatives.CONFIGS])),
            engine=draw.choice(["vllm", "sglang"]),
            engine_version=draw.choice([None, None, "0.1", "9.0"]),
            device=draw.choice(["mi300x", "mi355x", "h100", "h200", "a100", "r9700"]),
            tensor_parallel=draw.choice([1, 2, 4, 8]),
            pipeline_parallel=draw.choice([1, 1, 2]),
            data_parallel=draw.choice([1, 1, 2]),
            memory_utilization=draw.choice([None, None, 0.5, 0.95]),
            reserved_bytes=draw.choice([0, 0, 3 * GIB]),
        )
        plan = client.plan_model(deployment, token_counts=[1])
        if not plan.legal:
            continue
        memory = plan.memory
        verdicts.append(memory.fits)
        assert memory.kv_cache_bytes == max(memory.usable_bytes - memory.weight_bytes, 0)
        if not memory.fits:
            continue
        assert sum(part.bytes for part in memory.parts) == plan.device.memory_bytes
        assert memory.max_concurrency >= 1
        # Naming the length that was chosen changes nothing.
        named = replace(deployment, max_sequence_tokens=memory.max_sequence_tokens)
        assert client.plan_model(named, token_counts=[1]).memory.fits
    assert min(verdicts.count(True), verdicts.count(False)) > 40
