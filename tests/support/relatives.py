"""Further models that the engines can build, written from their published figures.

They are not the publishers' files. Each has something that no model of tests/data/models has.
"""

import models


def _model(architecture, model_type, *sizes, positions, **more):
    common = {"torch_dtype": "bfloat16", "hidden_act": "silu", "tie_word_embeddings": False}
    named = {"architectures": [architecture], "max_position_embeddings": positions}
    whole = models.figures(model_type, *sizes) | common | named | {"rope_theta": 1e6} | more
    return {key: value for key, value in whole.items() if value is not None}


def _changed(name, without=(), outer=None, **changes):
    whole = models.config(name, **changes)
    for key in without:
        whole.get("text_config", whole).pop(key, None)
    return whole | (outer or {})


def _qwen_tower(model_type, depth, size, width, text_size, tapped):
    return {
        "model_type": model_type, "depth": depth, "hidden_size": size, "intermediate_size": width,
        "num_heads": 16, "num_position_embeddings": 2304, "out_hidden_size": text_size,
        "patch_size": 16, "deepstack_visual_indexes": tapped,
    }  # fmt: skip


# fmt: off
_QWEN3_2B = _model("Qwen3ForCausalLM", "qwen3", 28, 2048, 16, 8, 128, 6144, 151936, positions=40960)
_YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768}
CONFIGS = {
    "deepseek-v3.2": _changed(
        "deepseek-v3", architectures=["DeepseekV32ForCausalLM"], model_type="deepseek_v32",
        index_head_dim=128, index_n_heads=64, index_topk=2048),
    "gemma-3-1b": _model(
        "Gemma3ForCausalLM", "gemma3_text", 26, 1152, 4, 1, 256, 6912, 262144, positions=32768,
        sliding_window=512, tie_word_embeddings=True),
    "gemma-3-4b": _changed(
        "gemma-3-27b", num_hidden_layers=34, hidden_size=2560, num_attention_heads=8,
        num_key_value_heads=4, head_dim=256, intermediate_size=10240,
        rope_scaling={"rope_type": "linear", "factor": 8.0}),
    "glm-4.5-air": _model(
        "Glm4MoeForCausalLM", "glm4_moe", 46, 4096, 96, 8, 128, 10944, 151552, positions=131072,
        attention_bias=True, partial_rotary_factor=0.5, moe_intermediate_size=1408, n_group=1,
        topk_group=1, n_routed_experts=128, n_shared_experts=1, num_experts_per_tok=8,
        first_k_dense_replace=1, num_nextn_predict_layers=1),
    "gpt-oss-20b": _changed(
        "gpt-oss-120b", without=["layer_types"], num_hidden_layers=24, num_local_experts=32),
    "llama-4-scout": _changed(
        "llama-4-maverick", without=["moe_layers"], num_local_experts=16,
        interleave_moe_layer_step=1, max_position_embeddings=10485760,
        outer={"vision_config": {
            "model_type": "llama4_vision_model", "hidden_size": 1408, "intermediate_size": 5632,
            "num_attention_heads": 16, "num_hidden_layers": 34, "image_size": 336,
            "patch_size": 14, "vision_output_dim": 4096}}),
    "mistral-7b": _model(
        "MistralForCausalLM", "mistral", 32, 4096, 32, 8, None, 14336, 32000, positions=32768,
        sliding_window=4096),
    "nemotron-3-nano": _changed(
        "nemotron-3-super", without=["moe_latent_size"], hidden_size=2688, num_hidden_layers=52,
        hybrid_override_pattern="MEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEMEM*EMEMEMEME",
        mamba_num_heads=64, moe_intermediate_size=1856, intermediate_size=1856,
        moe_shared_expert_intermediate_size=3712, n_routed_experts=128, num_experts_per_tok=6),
    "phi-4-mini": _model(
        "Phi3ForCausalLM", "phi3", 32, 3072, 24, 8, None, 8192, 200064, positions=131072,
        original_max_position_embeddings=4096, partial_rotary_factor=0.75, sliding_window=262144,
        rope_scaling={"type": "longrope", "long_factor": [1.0] * 48, "short_factor": [1.0] * 48},
        tie_word_embeddings=True),
    "qwen1.5-moe": _model(
        "Qwen2MoeForCausalLM", "qwen2_moe", 24, 2048, 16, 16, None, 5632, 151936, positions=32768,
        moe_intermediate_size=1408, shared_expert_intermediate_size=5632, num_experts=60,
        num_experts_per_tok=4),
    "qwen3-1.7b-yarn": _QWEN3_2B | {"rope_scaling": _YARN, "tie_word_embeddings": True},
    "qwen3-30b-a3b": _changed(
        "qwen3-235b-fp8", without=["quantization_config"], hidden_size=2048, num_hidden_layers=48,
        moe_intermediate_size=768, num_attention_heads=32),
    "qwen3-next-80b": _model(
        "Qwen3NextForCausalLM", "qwen3_next", 48, 2048, 16, 2, 256, 5120, 151936, positions=262144,
        full_attention_interval=4, linear_conv_kernel_dim=4, linear_key_head_dim=128,
        linear_value_head_dim=128, linear_num_key_heads=16, linear_num_value_heads=32,
        moe_intermediate_size=512, shared_expert_intermediate_size=512, num_experts=512,
        num_experts_per_tok=10),
    "qwen3-vl-2b": {
        "architectures": ["Qwen3VLForConditionalGeneration"], "model_type": "qwen3_vl",
        "tie_word_embeddings": True,
        "text_config": _QWEN3_2B | {
            "architectures": None, "model_type": "qwen3_vl_text", "tie_word_embeddings": True,
            "max_position_embeddings": 262144,
            "rope_scaling": {"rope_type": "default", "mrope_section": [24, 20, 20],
                             "mrope_interleaved": True}},
        "vision_config": _qwen_tower("qwen3_vl", 24, 1024, 4096, 2048, [5, 11, 17])},
}
# fmt: on
