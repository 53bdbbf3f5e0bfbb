"""Formats, families and towers, against what vLLM built from the corpus."""

import checkpoints
import corpus
import pytest
from harness import ROOT

from tileplan import Deployment, InvalidArgumentError

BYTES_TOLERANCE = 0.02
# The formulas leave out norms and biases, which no rank shares.
TOWER_TOLERANCE = 0.05
ABRIDGED = ["deepseek-v4-flash-fp8", "minimax-m3", "step-3.7-flash", "step-3.7-flash-fp8"]


@pytest.fixture
def plan(client, tmp_path):
    def call(model, token_counts=(1,), **fields):
        source = corpus.saved(model, tmp_path) if isinstance(model, str) else model
        return client.plan_model(Deployment(source, **fields), token_counts=token_counts)

    return call


def weights(plan, name):
    return [each for each in plan.weights if each.name == name]


@pytest.mark.parametrize("name", sorted({case["model"] for case in corpus.CASES}))
def test_what_vllm_built(plan, name):
    for case in (case for case in corpus.CASES if case["model"] == name):
        layout = corpus.layout_of(case)
        answer = plan(name, (1, 4096), **layout)
        assert answer.legal == ("weights" in case), layout
        if not answer.legal:
            rules = {violation.rule for violation in answer.violations}
            assert "CHECKPOINT" in rules or case.get("cause") != "format", layout
            continue
        assert corpus.planned_weights(answer) == corpus.built_weights(case), layout
        assert corpus.parameter_bytes(answer) == pytest.approx(
            case["weight_bytes"], BYTES_TOLERANCE
        )
        tower_bytes = answer.memory.rank_groups[0].tower_bytes
        assert tower_bytes == pytest.approx(case["tower_bytes"], TOWER_TOLERANCE), layout
        assert (answer.model.encoder_parameter_count > 0) == (case["tower_bytes"] > 0)
        assert all(len(gemm.picks) == 2 for gemm in answer.gemms), layout
        slow = {
            (w.n, w.k, w.expert_count)
            for w in answer.weights
            if w.execution in ("emulated", "widened")
        }
        kernels = {
            (w["n"], w["k"], w["experts"]): w["kernel"] for w in case["weights"] if "kernel" in w
        }
        assert slow == {key for key, kernel in kernels.items() if "emulation" in kernel.lower()}


def test_the_corpus_is_whole():
    assert (len(corpus.CASES), len(corpus.NAMES)) == (223, 89)


@pytest.mark.parametrize("name", ABRIDGED)
def test_an_unknown_type_is_refused_with_the_command(plan, name):
    with pytest.raises(
        InvalidArgumentError, match=r"python -m tileplan\.describe MODEL --device"
    ) as refusal:
        plan(name)
    assert str(refusal.value).endswith("qwen3_vl_text"), "the list of types was cut short"


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("kimi-k3", {"q_lora_rank": None}, "q_lora_rank is missing.*tileplan.describe"),
        ("kimi-k3", {"dsa_config": {}}, "dsa_config is set"),
        ("kimi-k3", {"linear_attn_config": None}, "linear_attn_config is missing"),
        ("mimo-v2-flash", {"attention_projection_layout": "fused_qkv"}, "is fused_qkv"),
        ("mimo-v2-flash", {"hybrid_layer_pattern": [0, 1]}, "describes 2 layers"),
        ("minimax-m3-mxfp8", {"num_key_value_heads": 8}, "must equal num_key_value_heads"),
        ("deepseek-v4.1-flash", {"compress_ratios": [4] * 40}, r"compress_ratios\[0\] is 4"),
        ("llama-3.3-nemotron-super-49b-v1", {"block_configs": [7] * 80}, "must be an object"),
        ("llama-3.3-nemotron-super-49b-v1", {"block_configs": [{}] * 80}, "attention is missing"),
    ],
)
def test_variants_without_rules_are_refused(plan, name, changes, words):
    with pytest.raises(InvalidArgumentError, match=words):
        plan(corpus.config(name, **changes))


def test_kimi_linear_alone_is_another_model(plan):
    with pytest.raises(InvalidArgumentError, match='"kimi_linear", whose layers'):
        plan(corpus.config("kimi-k3")["text_config"])


def test_a_flat_qwen_vl_config_is_the_same_model(plan):
    nested = corpus.config("qwen2.5-vl-default")
    flat = nested.pop("text_config") | nested
    assert plan(flat).memory == plan("qwen2.5-vl-default").memory


@pytest.mark.parametrize(
    ("name", "token_bytes", "state_bytes"),
    [
        # Full layers have 4 KV heads and windows 8, so at tp 8 each has one.
        ("mimo-v2-flash", 48 * (192 + 128) * 2, 0),
        ("minimax-m3-mxfp8", 60 * 256 * 2 + 57 * 128 * 2, 0),
        ("kimi-k3", 24 * 576 * 2, 69 * (6 * 12 * 128 * 3 + 4 * 12 * 128 * 128)),
        ("glm-5.3-flash", 11 * (512 * 2 + 33), 34 * (6 * 8 * 128 * 3 + 4 * 8 * 128 * 128)),
        ("deepseek-v4.1-flash", 3 * 716 // 2 + 716, 0),
        ("llama-3.3-nemotron-super-49b-v1", 49 * 256 * 2, 0),
    ],
)
def test_caches(plan, name, token_bytes, state_bytes):
    (rank,) = plan(name, tensor_parallel=8).memory.rank_groups
    assert (rank.kv_bytes_per_token, rank.state_bytes_per_sequence) == (token_bytes, state_bytes)


def test_engram_tables_are_where_each_engine_keeps_them(plan):
    vllm, sglang = (
        plan("deepseek-v4.1-flash", tensor_parallel=8, engine=e) for e in ("vllm", "sglang")
    )
    assert any("189 GiB of the host's memory" in each for each in vllm.warnings)
    assert sglang.memory.weight_bytes - vllm.memory.weight_bytes > 189 * 2**30 / 8


def test_a_stage_starts_where_no_cache_is_shared(plan):
    assert plan("deepseek-v4.1-flash", tensor_parallel=4, pipeline_parallel=2).legal
    (violation,) = plan("deepseek-v4.1-flash", tensor_parallel=2, pipeline_parallel=4).violations
    assert violation.rule == "PIPELINE_SPLIT"
    assert violation.message.endswith("1, 2, 8, 14, 20")
    assert plan(
        "deepseek-v4.1-flash", tensor_parallel=2, pipeline_parallel=4, layer_partition=(8, 6, 6, 20)
    ).legal


def test_a_tower_whose_mlp_does_not_divide_is_kept_whole(plan):
    model = corpus.config("qwen2.5-vl-default")
    model["vision_config"]["intermediate_size"] = 3420  # As published.
    assert "--mm-encoder-tp-mode" not in plan(model, tensor_parallel=4).launch.flags
    answer = plan(model, tensor_parallel=8)
    assert "--mm-encoder-tp-mode" in answer.launch.flags
    assert answer.memory.rank_groups[0].tower_bytes == 2 * answer.model.encoder_parameter_count


def test_a_tower_that_is_not_known_counts_as_a_plain_transformer(plan):
    sizes = {"d_model": 1280, "encoder_ffn_dim": 5120, "encoder_layers": 32}
    answer = plan(corpus.config("qwen3-8b") | {"audio_config": sizes}, tensor_parallel=2)
    assert answer.model.encoder_parameter_count == 32 * (4 * 1280**2 + 2 * 1280 * 5120)
    assert answer.memory.rank_groups[0].tower_bytes == 2 * answer.model.encoder_parameter_count
    assert any("audio tower" in each for each in answer.assumptions)


def test_text_alone_is_offered_when_the_tower_decides(plan):
    layout = {
        "device": "rtx5090",
        "tensor_parallel": 2,
        "max_sequence_tokens": 4096,
        "max_sequences": 8,
    }
    answer = plan("muse-glimmer-30b", **layout)
    assert not answer.memory.fits
    assert any("--language-model-only" in each for each in answer.warnings)
    text = plan("muse-glimmer-30b", **layout, language_model_only=True)
    assert text.memory.fits
    assert "--language-model-only" in text.launch.flags
    assert text.model.encoder_parameter_count == answer.model.encoder_parameter_count
    with pytest.raises(InvalidArgumentError, match="language_model_only is only for vLLM"):
        plan("muse-glimmer-30b", engine="sglang", language_model_only=True)


def test_remote_code_is_trusted_only_where_the_engine_must(plan):
    answer = plan("llama-3.3-nemotron-super-49b-v1")
    assert "--trust-remote-code" in answer.launch.flags
    assert any("read them first" in each for each in answer.warnings)
    assert "--trust-remote-code" not in plan("kimi-k3", tensor_parallel=8).launch.flags


def test_the_manual_has_the_formats_by_gpu(plan):
    """Each cell of its table is what a plan says of dense layers, and of experts."""
    manual = (ROOT / "docs/models.md").read_text()
    header, _, *rows = (
        [cell.strip() for cell in line.strip("|").split("|")]
        for line in manual[manual.index("| Weights, inputs |") :].split("\n\n")[0].splitlines()
    )
    sections = {"fp8, fp8": "fp8-block", "int8, int8": "ct-w8a8", "int4, 16 bits": "ct-w4a16"}
    sections |= {
        "mxfp4, mxfp4": "quark-mxfp4",
        "mxfp4, fp8": "quark-mxfp4-fp8",
        "mxfp4, 16 bits": "quark-mxfp4-a16",
    }
    sections |= {
        "mxfp6, mxfp6": "quark-mxfp6",
        "mxfp8, mxfp8": "modelopt-mxfp8",
        "nvfp4, nvfp4": "modelopt-nvfp4",
        "nvfp4, 16 bits": "modelopt-nvfp4-a16",
    }
    devices = [
        ("mi300x", False),
        ("mi355x", True),
        ("a100", False),
        ("h100", False),
        ("b200", False),
        ("rtx5090", False),
    ]

    def cell(section, device, aiter):
        words = []
        for base, name in (("dense", "down_proj"), ("experts", "w2")):
            answer = plan(checkpoints.config(f"{base}/{section}"), device=device, aiter=aiter)
            words.append(
                weights(answer, name)[0].execution.replace("_", "-") if answer.legal else "refused"
            )
        return " / ".join(dict.fromkeys(words))

    assert len(header) == 1 + len(devices)
    assert rows == [
        [name, *(cell(section, *each) for each in devices)] for name, section in sections.items()
    ]
