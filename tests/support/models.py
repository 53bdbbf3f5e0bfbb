"""The reference models, and more that are made from their published figures."""

import json

from harness import ROOT

FOLDER = ROOT / "tests/data/models"
NAMES = sorted(path.parent.name for path in FOLDER.glob("*/config.json"))


def figures(model_type, *sizes, **more):
    keys = ["num_hidden_layers", "hidden_size", "num_attention_heads", "num_key_value_heads"]
    keys += ["head_dim", "intermediate_size", "vocab_size"]
    return {"model_type": model_type, **dict(zip(keys, sizes, strict=True)), **more}


def _experts(count, width, dense_layers):
    return {
        "n_routed_experts": count,
        "num_experts_per_tok": 8,
        "moe_intermediate_size": width,
        "n_shared_experts": 1,
        "first_k_dense_replace": dense_layers,
    }


_LATENT = {"q_lora_rank": 1536, "kv_lora_rank": 512, "v_head_dim": 128}
_LATENT |= {"qk_nope_head_dim": 128, "qk_rope_head_dim": 64}
_MORE = {
    "llama-3.1-8b": figures("llama", 32, 4096, 32, 8, None, 14336, 128256),
    "llama-3.1-405b": figures("llama", 126, 16384, 128, 8, None, 53248, 128256),
    "qwen2.5-7b": figures("qwen2", 28, 3584, 28, 4, None, 18944, 152064),
    "qwen2.5-72b": figures("qwen2", 80, 8192, 64, 8, None, 29568, 152064),
    "qwen3-32b": figures("qwen3", 64, 5120, 64, 8, 128, 25600, 151936),
    "qwen3-0.6b": figures("qwen3", 28, 1024, 16, 8, 128, 3072, 151936, tie_word_embeddings=True)
    | {"max_position_embeddings": 40960},
    "glm-4.5": figures("glm4_moe", 92, 5120, 96, 8, 128, 12288, 151552, **_experts(160, 1536, 3))
    | {"attention_bias": True, "use_qk_norm": True},
    "kimi-k2": figures("kimi_k2", 61, 7168, 64, 64, None, 18432, 163840, **_experts(384, 2048, 1))
    | _LATENT,
}


def config(name, **changes):
    """A change goes to the language model, wherever the file keeps it."""
    whole = json.loads(
        json.dumps(_MORE[name]) if name in _MORE else (FOLDER / name / "config.json").read_text()
    )
    whole.get("text_config", whole).update(changes)
    return whole
