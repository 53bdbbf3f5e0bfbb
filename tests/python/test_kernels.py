"""Named kernels: complete configs that launch, under either model."""

import itertools
from dataclasses import replace

import pytest

import tileplan
from tileplan import KernelConfig, Problem

DENSE = Problem(64, 7168, 8192)
SCALED = Problem(64, 7168, 2048, "fp8", scale_block_n=128, scale_block_k=128)
EXPERTS = replace(SCALED, n=256, k=7168, expert_count=256, experts_per_token=8)
MIXTRAL = Problem(64, 1792, 4096, expert_count=8, experts_per_token=2)
LAYERS = [DENSE, SCALED, EXPERTS, MIXTRAL, replace(MIXTRAL, local_expert_count=2, ungated=True)]
LDS_KIB = {"mi300x": 64, "mi355x": 160, "h100": 227, "a100": 163}


def kernel_of(problem):
    return "triton_moe" if problem.expert_count else "triton"


@pytest.mark.parametrize("device", LDS_KIB)
@pytest.mark.parametrize("cost_model", ["calibrated", "origami"])
def test_every_choice_is_complete_and_fits(client, device, cost_model):
    is_amd = device.startswith("mi")
    if cost_model == "origami" and not is_amd:
        with pytest.raises(tileplan.InvalidArgumentError, match="Origami"):
            client.select_kernel(DENSE, device=device, kernel="triton", cost_model=cost_model)
        return
    for layer, m in itertools.product(LAYERS, [1, 33, 4096]):
        if device == "a100" and layer.a_dtype == "fp8":
            continue
        options = {"device": device, "kernel": kernel_of(layer), "cost_model": cost_model}
        (ranking,) = client.select_kernels([replace(layer, m=m)], top_k=200, **options)
        assert (ranking.error, ranking.cost_model) == (None, cost_model)
        for config in (choice.config for choice in ranking.choices):
            rows, columns, depth = config.tile
            buffer = (rows + columns) * depth * (1 if layer.a_dtype == "fp8" else 2)
            assert (config.num_stages - 1) * buffer <= 1024 * LDS_KIB[device]
            assert (layer.scale_block_k or depth) % depth == 0
            knobs = config.triton_options()
            assert {"GROUP_SIZE_M", "num_warps", "num_stages"} <= set(knobs)
            assert ("matrix_instr_nonkdim" in knobs) == is_amd


@pytest.mark.parametrize("cost_model", ["calibrated", "origami"])
@pytest.mark.parametrize(
    ("config", "reason"),
    [
        (KernelConfig((256, 256, 128), num_stages=3), "EXCEEDS_LDS"),
        (KernelConfig((96, 64, 128)), "NOT_POWER_OF_TWO"),
        (KernelConfig((64, 64, 128), num_warps=32), "TOO_MANY_WARPS"),
        (KernelConfig((32, 32, 256)), "STEP_CROSSES_SCALE_BLOCK"),
    ],
)
def test_a_config_that_cannot_launch_is_refused(client, cost_model, config, reason):
    options = {"kernel": "triton", "cost_model": cost_model}
    mine = KernelConfig((64, 64, 128), num_warps=2, waves_per_eu=3)
    (ranking,) = client.select_kernels([SCALED], candidates=[config, mine], explain=True, **options)
    assert [(each.candidate_index, each.reason) for each in ranking.rejections] == [(0, reason)]
    assert (ranking.best.config.num_warps, ranking.best.config.waves_per_eu) == (2, 3)
    with pytest.raises(tileplan.InvalidArgumentError) as refusal:
        client.select_kernel(SCALED, candidates=[config], **options)
    assert refusal.value.reason == "NO_ELIGIBLE_CANDIDATE"


def test_int4_experts_leave_room_for_their_scales(client):
    int4 = replace(MIXTRAL, b_dtype="int4", scale_block_k=32)
    (ranking,) = client.select_kernels([int4], kernel="triton_moe", top_k=200)
    tiles = [choice.config.tile for choice in ranking.choices]
    assert 48 << 10 < max((2 * m + 4 * n) * k for m, n, k in tiles) <= 64 << 10


def test_tritons_limits_do_not_bind_a_prebuilt_kernel(client):
    tile = (224, 256, 256)
    assert client.select_kernel(SCALED, kernel="aiter", candidates=[tile]).config.tile == tile
    with pytest.raises(tileplan.InvalidArgumentError, match="prebuilt"):
        client.select_kernel(SCALED, kernel="aiter")


@pytest.mark.parametrize(
    ("device", "problem", "basis"),
    [
        ("h100", DENSE, ("calibrated", "sm90/triton", "timed_sweeps")),
        ("mi300x", EXPERTS, ("calibrated", "gfx942/triton_moe", "tuned_winners")),
        ("mi355x", EXPERTS, ("calibrated", "amd/triton", "other_architecture")),
        ("mi210", DENSE, ("origami", "origami-0.0.3", "vendor_fit")),
    ],
)
def test_an_answer_names_its_evidence(client, device, problem, basis):
    (ranking,) = client.select_kernels([problem], device=device, kernel=kernel_of(problem))
    assert (ranking.cost_model, ranking.constants, ranking.evidence) == basis


@pytest.mark.parametrize(("m", "resource"), [(16384, "compute"), (1, "dram")])
def test_an_explanation_adds_up_and_names_the_limit(client, m, resource):
    problem = Problem(m, 28672, 8192)
    best = client.select_kernels([problem], device="h100", kernel="triton", explain=True)[0].best
    assert best.explanation.limiting_resource == resource
    assert sum(best.explanation.breakdown.values()) == pytest.approx(best.predicted_cycles)


def test_a_small_predicted_gain_does_not_unseat_the_engines_default(client):
    """No tuned winner votes on int8, so the formula decides."""
    options = {"device": "mi355x", "kernel": "triton_moe", "top_k": 400}
    kept_though_slower = 0
    for m in range(1, 4096, 97):
        (ranking,) = client.select_kernels([replace(EXPERTS, m=m, a_dtype="int8")], **options)
        gain = max(each.predicted_speedup for each in ranking.choices)
        assert ranking.best.is_engine_default == (gain < 1.05)
        kept_though_slower += 1 < gain < 1.05
    assert kept_though_slower > 0


@pytest.mark.parametrize("device", ["mi300x", "mi355x", "h100"])
@pytest.mark.parametrize("layer", LAYERS)
def test_a_table_equals_the_selections(client, device, layer):
    options = {"device": device, "kernel": kernel_of(layer)}
    table = client.plan_kernel_table(replace(layer, m=700), **options)
    rankings = client.select_kernels([replace(layer, m=m) for m in range(1, 701)], **options)
    assert [table.lookup(m).config for m in range(1, 701)] == [r.best.config for r in rankings]


def test_a_problem_needs_a_kernel_of_its_kind(client):
    with pytest.raises(tileplan.InvalidArgumentError, match="triton_moe"):
        client.select_kernel(EXPERTS, kernel="triton")
    with pytest.raises(tileplan.InvalidArgumentError, match="expert_count"):
        client.select_kernel(DENSE, kernel="triton_moe")
