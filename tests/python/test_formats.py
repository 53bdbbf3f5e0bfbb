"""Quark's and ModelOpt's lists, and what a plan says of a format on each GPU."""

import json

import checkpoints
import corpus
import pytest
from harness import Server

import tileplan
from tileplan import Deployment, InvalidArgumentError

MXFP4 = checkpoints.SECTIONS["quark-mxfp4"]
FP8, PTPC, INT8 = (
    checkpoints.SECTIONS[name]["global_quant_config"]
    for name in ("quark-fp8", "quark-ptpc", "quark-int8")
)


@pytest.fixture
def plan(client):
    def call(model, token_counts=(1,), **fields):
        source = checkpoints.config(model) if isinstance(model, str) else model
        return client.plan_model(Deployment(source, **fields), token_counts=token_counts)

    return call


def with_section(base, section, **changes):
    return checkpoints.config(f"{base}/16-bit") | {"quantization_config": section | changes}


def stored(plan, name):
    return {w.stored_dtype: w.layer_count for w in plan.weights if w.name == name}


def test_quarks_first_matching_key_wins_in_the_files_order(plan):
    first, second = {"*self_attn*": FP8, "*o_proj": INT8}, {"*o_proj": INT8, "*self_attn*": FP8}
    assert stored(plan(with_section("dense", MXFP4, layer_quant_config=first)), "o_proj") == {
        "fp8": 2
    }
    assert stored(plan(with_section("dense", MXFP4, layer_quant_config=second)), "o_proj") == {
        "int8": 2
    }
    named = {"model.layers.1.self_attn.o_proj": INT8, "*self_attn*": FP8}
    assert stored(plan(with_section("dense", MXFP4, layer_quant_config=named)), "o_proj") == {
        "fp8": 1,
        "int8": 1,
    }


def test_quark_takes_whole_names(plan):
    answer = plan(
        with_section(
            "dense", MXFP4, exclude=["o_proj", "model.layers.0.mlp.down_proj", "*qkv_proj"]
        )
    )
    assert stored(answer, "o_proj") == stored(answer, "qkv_proj") == {"mxfp4": 2}
    assert stored(answer, "down_proj") == {"bf16": 1, "mxfp4": 1}
    assert stored(answer, "lm_head") == {"bf16": 1}
    assert any("has a glob" in each for each in answer.assumptions)


def test_one_expert_decides_for_its_layer(plan):
    expert = "model.layers.1.mlp.experts.5.down_proj"
    assert stored(plan(with_section("experts", MXFP4, exclude=[expert])), "w13") == {
        "mxfp4": 1,
        "bf16": 1,
    }
    answer = plan(
        with_section("experts", MXFP4, layer_quant_config={expert: PTPC, "*up_proj": INT8})
    )
    assert stored(answer, "w13") == stored(answer, "w2") == {"mxfp4": 1, "fp8": 1}


@pytest.mark.parametrize(
    "changes",
    [{"exclude": ["model.layers.1.self_attn.k_proj"]}, {"layer_quant_config": {"*k_proj": FP8}}],
)
def test_the_parts_of_a_fused_layer_must_agree(plan, changes):
    (violation,) = plan(with_section("dense", MXFP4, **changes)).violations
    assert violation.rule == "CHECKPOINT"
    assert "self_attn.q_proj and self_attn.k_proj" in violation.message


def test_a_scheme_without_a_kernel_matters_only_if_a_weight_has_it(plan):
    other = {"weight": {"dtype": "mx9", "qscheme": "per_group", "group_size": 16}}
    assert plan(with_section("dense", MXFP4, layer_quant_config={"*visual*": other})).legal
    (violation,) = plan(
        with_section("dense", MXFP4, layer_quant_config={"*o_proj": other})
    ).violations
    assert '"mx9 per_group 16" weights with 16-bit activations' in violation.message
    assert "device" not in {way.field for way in violation.ways_out}


def test_quarks_fp8_cache_is_not_taken_unasked(plan):
    answer = plan(corpus.config("llama-3.1-70b-quark-fp8-kv"))
    assert answer.memory.rank_groups[0].kv_bytes_per_token == 80 * 8 * 256 * 2


def test_modelopt_quantises_the_head_unless_it_is_excluded(plan):
    nvfp4 = checkpoints.modelopt("NVFP4")
    assert stored(plan(with_section("dense", nvfp4)), "lm_head") == {"bf16": 1}
    assert stored(plan(with_section("dense", nvfp4, ignore=[])), "lm_head") == {"nvfp4": 1}


def test_modelopts_groups_can_say_that_it_is_weight_only(plan):
    groups = {"group_0": {"weights": {"num_bits": 4}, "input_activations": None}}
    answer = plan(
        with_section("dense", checkpoints.modelopt("NVFP4"), config_groups=groups), device="b200"
    )
    assert (answer.weights[0].activation_dtype, answer.weights[0].execution) == (
        "bf16",
        "weight_only",
    )


def test_vllm_reads_no_mxfp8_from_modelopts_own_file(plan, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(checkpoints.config("dense/16-bit")))
    section = {"quant_algo": "MXFP8", "exclude_modules": ["lm_head"]}
    (tmp_path / "hf_quant_config.json").write_text(json.dumps({"quantization": section}))
    (violation,) = plan(tmp_path).violations
    assert "hf_quant_config.json" in violation.message


@pytest.mark.parametrize(
    ("section", "words"),
    [
        (checkpoints.modelopt("INT4_AWQ"), 'quant_algo is "INT4_AWQ"'),
        (checkpoints.modelopt("NVFP4", group_size=32), "must be 16"),
        (checkpoints.modelopt("MIXED_PRECISION"), "quantized_layers is missing"),
        (
            checkpoints.modelopt("MIXED_PRECISION", quantized_layers={"a": {"quant_algo": "x"}}),
            "quantized_layers.a.quant_algo",
        ),
        (MXFP4 | {"global_quant_config": None}, "global_quant_config is missing"),
        (MXFP4 | {"exclude": "lm_head"}, "exclude is .* a list"),
        (MXFP4 | {"exclude": ["re:(?=a)"]}, r"exclude\[0\] .*RE2"),
        (MXFP4 | {"global_quant_config": {"weight": [4]}}, r"weight\[0\] is 4"),
    ],
)
def test_a_bad_section_names_its_key(plan, section, words):
    with pytest.raises(InvalidArgumentError, match=words):
        plan(with_section("dense", section))


def test_a_refusal_names_the_format_and_the_gpus_that_run_it(plan):
    (violation,) = plan("dense/modelopt-nvfp4-a16").violations
    assert "nvfp4 weights with 16-bit activations" in violation.message
    (way,) = (way for way in violation.ways_out if way.field == "device")
    names = way.description.partition(": ")[2].split(", ")
    assert {"h100", "b200"} <= set(names)
    assert all(plan("dense/modelopt-nvfp4-a16", device=name).legal for name in names)


@pytest.mark.parametrize("base", ["dense", "experts"])
@pytest.mark.parametrize("section", ["quark-mxfp4", "quark-mxfp6", "quark-nvfp4", "modelopt-mxfp8"])
def test_emulation_is_never_predicted_to_beat_16_bits(plan, base, section):
    counts = (1, 64, 4096)
    answer, plain = plan(f"{base}/{section}", counts), plan(f"{base}/16-bit", counts)
    emulated = [
        (a, b) for a, b in zip(answer.gemms, plain.gemms, strict=True) if a.backend == "emulation"
    ]
    assert len(emulated) >= 3
    for gemm, other in emulated:
        assert (gemm.problem.a_dtype, gemm.problem.b_dtype, gemm.takes_config) == (
            "bf16",
            "bf16",
            False,
        )
        assert all(
            a.predicted_us >= b.predicted_us for a, b in zip(gemm.picks, other.picks, strict=True)
        )
    assert any("emulates" in each or "widens" in each for each in answer.warnings)


def test_each_step_of_emulation_reads_and_writes_the_weights(plan):
    emulated, plain = (plan(name).gemms[0] for name in ("dense/quark-mxfp4", "dense/16-bit"))
    moved_bytes = plain.problem.n * plain.problem.k * (17 / 32 + 2)
    assert emulated.picks[0].predicted_us - plain.picks[0].predicted_us == pytest.approx(
        moved_bytes / 5.3e6
    )


def test_native_fp4_beats_16_bits_and_aiter_is_advised_for_it(plan):
    for section, fields in [
        ("quark-mxfp4", {"device": "mi355x", "aiter": True}),
        ("ct-nvfp4", {"device": "b200"}),
    ]:
        narrow, plain = (
            plan(f"dense/{name}", [4096], **fields).gemms[2] for name in (section, "16-bit")
        )
        assert narrow.picks[0].predicted_us < plain.picks[0].predicted_us
    assert any(
        "Turn aiter on" in each for each in plan("experts/quark-mxfp4", device="mi355x").warnings
    )
    assert not any("Turn aiter on" in each for each in plan("experts/quark-mxfp4").warnings)


def test_widened_weights_are_counted_with_their_scales(plan):
    on_mi300x, on_mi355x = (
        plan("dense/mxfp8", device=name).weights[0] for name in ("mi300x", "mi355x")
    )
    elements = on_mi300x.n * on_mi300x.k * on_mi300x.layer_count
    assert (on_mi300x.stored_dtype, on_mi300x.bytes, on_mi355x.bytes) == (
        "mxfp8",
        elements * 65 // 32,
        elements * 33 // 32,
    )


def test_nvfp4_experts_need_whole_groups(plan):
    model = corpus.config("gemma-4-26b-a4b-nvfp4")
    (violation,) = plan(model, tensor_parallel=8).violations
    assert (violation.rule, "K = 88" in violation.message) == ("EXPERT_QUANT_GROUP", True)
    assert violation.ways_out[0].layout.expert_parallel
    (down,) = (w for w in plan(model, device="b200", tensor_parallel=4).weights if w.name == "w2")
    assert (down.unpadded_k, down.k) == (176, 192)


def test_long_lists_cost_work_in_proportion():
    """The server counts work, which a timer would only estimate."""
    experts = [f"model.layers.{i}.mlp.experts.{e}" for i in range(94) for e in range(128)]
    names = [f"{each}.{part}_proj" for each in experts for part in ("gate", "up", "down")]
    sections = [
        MXFP4 | {"exclude": names},
        checkpoints.modelopt("NVFP4", ignore=[f"{each}*" for each in names]),
        checkpoints.modelopt(
            "MIXED_PRECISION", quantized_layers={name: {"quant_algo": "NVFP4"} for name in names}
        ),
    ]
    configs = [
        json.dumps(corpus.config("qwen3-235b-a22b", quantization_config=each)).encode()
        for each in sections
    ]
    configs.append(corpus.files("minimax-m3-nvfp4")["config.json"])
    limit = max(map(len, configs)) + (1 << 20)  # Reading takes a unit for each byte.
    with Server("--max-work-units", limit) as server, tileplan.Client(server.address) as client:
        plans = [
            client.plan_model(Deployment(each, device="b200", tensor_parallel=4), token_counts=[1])
            for each in configs
        ]
    assert [stored(each, "w2") for each in plans] == [
        {"bf16": 94},
        {"bf16": 94},
        {"nvfp4": 94},
        {"nvfp4": 57},
    ]


def test_new_architectures_say_that_nothing_calibrated_them(client, plan):
    deployment = Deployment(checkpoints.config("experts/fp8-block"), device="l40s")
    answer = client.plan_model(deployment)
    assert all(gemm.time_basis.endswith("not calibrated on sm89") for gemm in answer.gemms)
    for warnings in (answer.warnings, client.export_configs(deployment).warnings):
        assert any("No sweep has calibrated a kernel on sm89" in each for each in warnings)
    assert not any("No sweep" in each for each in plan("experts/fp8-block", device="h100").warnings)
