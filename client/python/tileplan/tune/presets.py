"""The weights of real models, as one of eight ranks holds them."""

from tileplan.tune.plan import Shape

TOKENS = (1, 4, 16, 64, 256, 1024, 4096, 8192)

_DEEPSEEK_V3 = (
    Shape(1, 2112, 7168, "fp8", 128),  # fused_qkv_a_proj
    Shape(1, 3072, 1536, "fp8", 128),  # q_b_proj
    Shape(1, 7168, 2048, "fp8", 128),  # o_proj
    Shape(1, 4608, 7168, "fp8", 128),  # gate_up_proj
    Shape(1, 7168, 256, "fp8", 128),  # The shared expert's down_proj.
    Shape(1, 256, 7168, "fp8", 128, experts=256, topk=8),
)
# With expert parallelism, so that the presets cover it.
_QWEN3_235B_FP8 = (
    Shape(1, 1280, 4096, "fp8", 128),  # qkv_proj
    Shape(1, 4096, 1024, "fp8", 128),  # o_proj
    Shape(1, 18992, 4096),  # lm_head
    Shape(1, 1536, 4096, "fp8", 128, experts=128, topk=8, local_experts=16),
)
_MIXTRAL_8X7B = (
    Shape(1, 768, 4096),  # qkv_proj
    Shape(1, 4096, 512),  # o_proj
    Shape(1, 4000, 4096),  # lm_head
    Shape(1, 1792, 4096, experts=8, topk=2),
)

PRESETS = {
    "deepseek-v3": _DEEPSEEK_V3,
    "qwen3-235b-fp8": _QWEN3_235B_FP8,
    "mixtral-8x7b": _MIXTRAL_8X7B,
    "three-models": _DEEPSEEK_V3 + _QWEN3_235B_FP8 + _MIXTRAL_8X7B,
}
