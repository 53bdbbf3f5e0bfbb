"""Plans against what vLLM built, and against published figures."""

import json

import models
import pytest
from models import config

from tileplan import Deployment


@pytest.fixture
def plan(client):
    def call(model, rank=0, **fields):
        source = config(model) if isinstance(model, str) else model
        return client.plan_model(Deployment(source, **fields), rank=rank, token_counts=[1])

    return call


def weight(plan, name):
    (found,) = (each for each in plan.weights if each.name == name)
    return found


def test_every_case_that_vllm_built(server):
    cases = json.loads((models.FOLDER / "expected.json").read_text())
    assert len(cases) == 184
    for case in cases:
        label = case["model"], case["tp"], case["ep"]
        deployment = {
            "config_json": (models.FOLDER / case["model"] / "config.json").read_bytes(),
            "device": {"name": "mi300x"},
            "tensor_parallel": case["tp"],
            "expert_parallel": case["ep"],
        }
        answer = server.call("PlanModel", deployment=deployment, token_counts=[1])
        assert bool(answer.violations) == ("illegal" in case), label
        got = [
            (w.name, w.n, w.k, w.expert_count, w.layer_count, w.stored_dtype, [w.scale_block] * 2)
            for w in answer.weights
        ]
        keys = "name", "n", "k", "experts", "layers", "type"
        want = [(*map(w.get, keys), [w.get("block", 0)] * 2) for w in case.get("weights", [])]
        assert sorted(got) == sorted(want), label


@pytest.mark.parametrize(
    ("model", "parameters", "kv_bytes"),
    [
        ("llama-3.1-8b", 8_030_261_248, 131072),
        ("llama-3.1-70b", 70_553_706_496, 327680),
        ("llama-3.1-405b", 405_853_388_800, 516096),
        ("qwen2.5-7b", 7_615_616_512, 57344),
        ("qwen2.5-72b", 72_706_203_648, 327680),
        ("qwen3-32b", 32_762_123_264, 262144),
        ("gemma-3-27b", 27_009_346_304, 507904),
        ("phi-4", 14_659_507_200, 204800),
        ("mixtral-8x7b", 46_702_792_704, 131072),
        ("qwen3-235b-fp8", 235_093_634_560, 192512),
        ("gpt-oss-120b", 116_829_156_672, 73728),
        ("glm-4.5", 352_797_814_784, 376832),
        ("deepseek-v3", 671_026_404_352, 70272),
        ("kimi-k2", 1_026_408_209_408, 70272),
    ],
)
def test_parameters_and_cache(plan, model, parameters, kv_bytes):
    answer = plan(model)
    assert answer.model.parameter_count == parameters
    assert answer.memory.rank_groups[0].kv_bytes_per_token == kv_bytes


# N and K of qkv, o, the up weight and the down one; local experts; lm_head's N; KV bytes for each
# token; and the matrix entries on one rank.
WORKED = """
llama-3.1-8b    1 -  6144 4096  4096 4096  28672 4096  4096 14336 0   128256 131072 8029995008
llama-3.1-70b   8 -  1280 8192  8192 1024  7168 8192   8192 3584  0   16032  40960  8819048448
llama-3.1-405b 16 -  1280 16384 16384 1024 6656 16384  16384 3328 0   8016   64512  25629818880
qwen2.5-72b     8 -  1280 8192  8192 1024  7392 8192   8192 3696  0   19008  40960  9088008192
qwen3-32b       4 -  2560 5120  5120 2048  12800 5120  5120 6400  0   37984  65536  8190361600
gemma-3-27b     2 -  4096 5376  5376 2048  21504 5376  5376 10752 0   131104 253952 13503995904
mixtral-8x7b    8 -  768 4096   4096 512   3584 4096   4096 1792  8   4000   16384  5838733312
qwen3-235b-fp8  8 -  1280 4096  4096 1024  384 4096    4096 192   128 18992  48128  29479010304
qwen3-235b-fp8  8 EP 1280 4096  4096 1024  3072 4096   4096 1536  16  18992  48128  29479010304
gpt-oss-120b    8 -  640 2880   2880 512   720 2880    2880 360   128 25136  9216   14610216960
"""


def elements(answer):
    return sum(
        w.unpadded_n * w.unpadded_k * w.layer_count * max(w.expert_count, 1)
        for w in (answer.embedding, *answer.weights)
        if not w.tied
    )


@pytest.mark.parametrize("row", WORKED.strip().splitlines(), ids=lambda row: row[:20])
def test_worked_shapes(plan, row):
    model, tp, ep, *want = row.split()
    answer = plan(model, tensor_parallel=int(tp), expert_parallel=ep == "EP")
    mlp = ("w13", "w2") if answer.model.expert_count else ("gate_up_proj", "down_proj")
    weights = [weight(answer, name) for name in ("qkv_proj", "o_proj", *mlp)]
    assert [
        *(side for each in weights for side in (each.unpadded_n, each.unpadded_k)),
        weights[-1].expert_count,
        weight(answer, "lm_head").n,
        answer.memory.rank_groups[0].kv_bytes_per_token,
        elements(answer),
    ] == list(map(int, want))


@pytest.mark.parametrize("ep", [False, True])
def test_deepseek_on_eight(plan, ep):
    answer = plan("deepseek-v3", tensor_parallel=8, expert_parallel=ep)
    assert elements(answer) == 84_779_335_680
    assert answer.memory.rank_groups[0].kv_bytes_per_token == 70272


@pytest.mark.parametrize(
    ("layers", "vllm", "sglang"),
    [
        (61, [31, 30], [30, 31]),
        (61, [15, 15, 16, 15], [15, 15, 15, 16]),
        (126, [31, 32, 32, 31], [31, 31, 32, 32]),
        (61, [7, 7, 8, 8, 8, 8, 8, 7], [7, 7, 7, 8, 8, 8, 8, 8]),
    ],
)
def test_pipeline_stages(plan, layers, vllm, sglang):
    model = config("llama-3.1-8b", num_hidden_layers=layers)
    for engine, want in [("vllm", vllm), ("sglang", sglang)]:
        groups = plan(model, engine=engine, pipeline_parallel=len(want)).memory.rank_groups
        assert [group.layer_count for group in groups] == want


def test_a_tied_head_is_stored_once_unless_stages_part_it(plan):
    assert weight(plan("gemma-3-27b"), "lm_head").bytes == 0
    first, last = (plan("gemma-3-27b", rank, pipeline_parallel=2) for rank in (0, 1))
    assert first.embedding.bytes == weight(last, "lm_head").bytes == 262208 * 5376 * 2
    assert last.embedding is None


def test_the_vocabulary_is_padded_to_64(plan):
    head = weight(plan(config("llama-3.1-8b", vocab_size=50257), tensor_parallel=2), "lm_head")
    assert head.n == 50304 // 2
    assert [each.kind for each in head.paddings] == ["vocabulary"]


@pytest.mark.parametrize(("tp", "width", "percent"), [(1, 3072, 13.8), (8, 512, 51.7)])
def test_mxfp4_experts_are_padded(plan, tp, width, percent):
    down = weight(plan("gpt-oss-120b", tensor_parallel=tp), "w2")
    (padding,) = down.paddings
    assert (down.n, down.k, padding.kind) == (3072, width, "mxfp4_experts")
    assert round(100 * padding.bytes / (down.bytes - padding.bytes), 1) == percent


@pytest.mark.parametrize(
    ("fields", "sides", "gib"),
    [
        ({"device": "mi300x"}, (3072, 3072), 68.59),
        ({"device": "h100"}, (2880, 2880), 60.77),
        ({"device": "a100"}, (3072, 2944), 65.90),
        ({"device": "mi355x", "engine": "sglang"}, (2880, 2880), 217.61),
    ],
)
def test_mxfp4_padding_follows_the_backend(plan, fields, sides, gib):
    answer = plan("gpt-oss-120b", **fields)
    assert (weight(answer, "w2").n, weight(answer, "w2").k) == sides
    (group,) = answer.memory.rank_groups
    assert (group.weight_bytes - group.buffer_bytes) / 2**30 == pytest.approx(gib, abs=0.01)


@pytest.mark.parametrize(("aiter", "width"), [(True, 384), (False, 512)])
def test_aiter_pads_silu_experts_less_on_gfx950(plan, aiter, width):
    model = config("deepseek-v4-flash", moe_intermediate_size=3072)
    assert weight(plan(model, device="mi355x", tensor_parallel=8, aiter=aiter), "w2").k == width


def test_vllm_pads_strides_on_rocm_only(plan):
    model = config("mixtral-8x7b", intermediate_size=2048)
    down = weight(plan(model, tensor_parallel=8), "w2")
    assert (down.k, down.bytes) == (256, 8 * 32 * 4096 * 256 * 2 * 3 // 2)
    for other in [{"device": "h100"}, {"engine": "sglang"}]:
        assert weight(plan(model, tensor_parallel=8, **other), "w2").paddings == ()


@pytest.mark.parametrize(
    ("model", "fields", "legal", "illegal", "rule"),
    [
        ("qwen2.5-72b-awq", {}, [1], [2, 4, 8], "QUANT_GROUP"),
        ("qwen2.5-7b", {}, [1, 2, 4], [8], "HEADS"),
        ("phi-4", {}, [1, 2], [4, 8], "KV_HEADS"),
        ("phi-4", {}, [], [5], "VOCABULARY"),
        ("qwen3-235b-fp8", {}, [8, 16], [32], "EXPERT_SCALE_BLOCK"),
        ("qwen3-235b-fp8", {"expert_parallel": True}, [32], [], ""),
        ("deepseek-v3", {"pipeline_parallel": 2}, [16], [32], "SCALE_BLOCK"),
        ("deepseek-v3", {"expert_parallel": True}, [16], [32], "SCALE_BLOCK"),
        ("qwen3.5-35b-a3b", {"quantization": "fp8_block"}, [4], [8], "SCALE_BLOCK"),
    ],
)
def test_sizes_that_fail(plan, model, fields, legal, illegal, rule):
    for tp in legal:
        assert plan(model, tensor_parallel=tp, **fields).legal
    for tp in illegal:
        assert rule in [each.rule for each in plan(model, tensor_parallel=tp, **fields).violations]


@pytest.mark.parametrize("tp", [2, 4, 8])
def test_the_known_fix_for_qwen_awq(plan, tp):
    (violation,) = plan("qwen2.5-72b-awq", tensor_parallel=tp).violations
    (way,) = (each for each in violation.ways_out if each.padding)
    assert (way.padding.key, way.padding.padded_width) == ("intermediate_size", 29696)
    assert "+0.43%" in way.description
    assert violation.ways_out[0].padding is None


def test_experts_by_engine(plan):
    def experts(rank=0, **fields):
        down = weight(plan("glm-4.5", rank, **fields), "w2")
        return down.expert_count, down.k

    assert experts(tensor_parallel=4, data_parallel=2) == (160, 192)
    uneven = {"tensor_parallel": 4, "data_parallel": 3, "expert_parallel": True, "gpus_per_node": 4}
    assert [experts(rank, **uneven)[0] for rank in range(12)] == [14] * 4 + [13] * 8
    sglang = {"engine": "sglang", "tensor_parallel": 8}
    assert experts(**sglang, expert_parallel_size=4) == (40, 768)
    assert experts(**sglang, data_parallel=2) == (160, 192)
    assert experts(**sglang, fuse_shared_expert=True) == (161, 192)


def test_data_parallel_attention_adds_no_gpus(plan):
    layout = {"tensor_parallel": 8, "data_parallel": 4, "data_parallel_attention": True}
    answer = plan("deepseek-v3", engine="sglang", **layout)
    assert answer.gpu_count == 8
    assert (weight(answer, "o_proj").k, weight(answer, "w2").k) == (8192, 256)


def test_caches_of_other_kinds(plan):
    def group(model, **fields):
        return plan(model, **fields).memory.rank_groups[0]

    assert group("llama-3.1-8b", kv_cache_dtype="fp8").kv_bytes_per_token == 65536
    assert group("glm-5.3-fp8").kv_bytes_per_token == 78 * 576 * 2 + 21 * 132
    assert group("deepseek-v4-flash").kv_bytes_per_token == 21 * (584 + 132) // 4 + 20 * 584 // 128
    assert group("glm-5.3-fp8", kv_cache_dtype="fp8").kv_bytes_per_token == 78 * 576 + 21 * 132
    for engine in ("vllm", "sglang"):
        fields = {"engine": engine, "device": "h200", "kv_cache_dtype": "fp8"}
        assert group("glm-5.3-fp8", **fields).kv_bytes_per_token == 78 * 656 + 21 * 132
    linear = 2 * (2 * 16 * 128 + 32 * 128) * 3 + 32 * 128 * 128 * 4
    assert group("qwen3.5-35b-a3b").state_bytes_per_sequence == 30 * linear


@pytest.mark.parametrize(
    ("model", "fields", "gemm", "backend"),
    [
        ("deepseek-v3", {}, "experts", "triton_moe"),
        ("deepseek-v3", {}, "o_proj", "triton_block_fp8"),
        ("deepseek-v3", {}, "lm_head", "blas"),
        ("deepseek-v3", {"aiter": True}, "experts", "aiter_moe"),
        ("deepseek-v3", {"aiter": True}, "o_proj", "aiter"),
        ("deepseek-v3", {"aiter": True, "aiter_moe": False}, "experts", "triton_moe"),
        ("qwen3-235b-fp8", {"aiter": True}, "experts", "triton_moe"),
        ("gpt-oss-120b", {}, "experts", "triton_mxfp4_moe"),
        ("kimi-k2.5", {}, "experts", "triton_moe"),
        ("kimi-k2.5", {"aiter": True}, "experts", "triton_moe"),
        ("nemotron-3-super", {"aiter": True}, "experts", "triton_moe"),
        ("kimi-k2.5", {"device": "h100"}, "experts", "weight_only"),
        ("deepseek-v3", {"device": "h100"}, "experts", "triton_moe"),
        ("deepseek-v3", {"device": "h100", "expert_parallel": True}, "experts", "flashinfer"),
        ("deepseek-v3", {"device": "h100"}, "o_proj", "deep_gemm"),
        ("deepseek-v3", {"device": "a100"}, "o_proj", "weight_only"),
        ("mixtral-8x7b", {"device": "h100"}, "experts", "flashinfer"),
        ("mixtral-8x7b", {"device": "a100"}, "experts", "triton_moe"),
    ],
)
def test_what_runs_each_gemm(plan, model, fields, gemm, backend):
    (found,) = (g for g in plan(model, tensor_parallel=8, **fields).gemms if g.name == gemm)
    assert found.backend == backend
    assert found.takes_config == (backend in ("triton_moe", "triton_block_fp8"))
    assert (found.picks[0].config is not None) == found.takes_config


@pytest.mark.parametrize("device", ["mi210", "mi300x", "mi355x", "a100", "h100"])
def test_every_gemm_has_a_time(plan, device):
    for name in models.NAMES:
        for gemm in plan(name, device=device).gemms:
            assert [pick.predicted_us > 0 for pick in gemm.picks] == [True], (name, gemm.name)


def test_a_gemm_that_cannot_be_scored_says_so(plan):
    answer = plan("minimax-m2.5", device="rx9070xt")  # It has no float32 matrix instruction.
    assert [gemm.name for gemm in answer.gemms if not gemm.picks] == ["router"]
    assert any("can run router" in warning for warning in answer.warnings)


def test_one_token_costs_no_more_than_sixteen(client):
    answer = client.plan_model(Deployment(config("llama-3.1-8b")), token_counts=[1, 16])
    for one, sixteen in (gemm.picks for gemm in answer.gemms):
        assert (one.token_count, sixteen.token_count) == (1, 16)
        assert one.predicted_us <= sixteen.predicted_us
