"""The description itself. docs/describing.md gives its format."""

import contextlib
import hashlib
import json
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tileplan.describe.build import Built, RefusalError, build
from tileplan.describe.caches import caches_of
from tileplan.describe.formats import type_name
from tileplan.describe.weights import Inventory, Row

FORMAT_VERSION = 1
_USUAL_MOST_RANKS = 16
_FILE_FIELDS = ("config_json", "hf_quant_config_json", "quantize_config_json")
_ACTIVATIONS = {"silu": "silu", "gelu": "gelu", "relu2": "relu2", "swigluoai": "clamped_swiglu"}


def config_digest(files: Mapping[str, bytes]) -> str:
    """The same for every way of saving the files. The server's ConfigReader::Spelt is its twin."""
    spelt = b"".join(_spelt(json.loads(files.get(field) or b"{}")) for field in _FILE_FIELDS)
    return hashlib.sha256(spelt).hexdigest()


def _spelt(value: Any) -> bytes:
    if isinstance(value, float) and not math.isfinite(value):
        value = json.dumps(value)
    if isinstance(value, str):
        return b"%d:%s" % (len(value.encode()), value.encode())
    if isinstance(value, list):
        return b"[" + b"".join(map(_spelt, value)) + b"]"
    if isinstance(value, dict):
        return b"{" + b"".join(_spelt(key) + _spelt(value[key]) for key in sorted(value)) + b"]"
    if value is None or isinstance(value, bool):
        return json.dumps(value).encode() + b";"
    return b"%.17g;" % value


def describe(
    model: str, more_sizes: Iterable[int], tell: Callable[[Row], None], **arguments: Any
) -> Row:
    """All but the fields that say what was asked. Raises RefusalError if one rank cannot build it.

    `arguments` go to vLLM, and `tell` hears of each layout.
    """
    whole = build(model, 1, False, **arguments)
    inventory = Inventory(whole)
    head_count = whole.config.model_config.model_arch_config.total_num_attention_heads
    usual = (tp for tp in range(2, _USUAL_MOST_RANKS + 1) if head_count % tp == 0)
    layouts = [{"tensor_parallel": 1, "expert_parallel": False} | _contents(whole, inventory)]
    tell(layouts[0])
    for tp in sorted({*usual, *more_sizes} - {1}):
        for ep in (False, True) if inventory.experts else (False,):
            contents = _layout(model, tp, ep, inventory.tower_bytes > 0, arguments)
            layouts.append({"tensor_parallel": tp, "expert_parallel": ep} | contents)
            tell(layouts[-1])
    return _common_part(whole, inventory) | {"layouts": layouts}


def _layout(model: str, tp: int, ep: bool, has_tower: bool, arguments: dict[str, Any]) -> Row:
    try:
        built = build(model, tp, ep, **arguments)
    except RefusalError as error:
        with contextlib.suppress(RefusalError):
            if has_tower:
                built = build(model, tp, ep, mm_encoder_tp_mode="data", **arguments)
                return _contents(built, Inventory(built)) | {"keeps_tower_whole": True}
        return {"refusal": str(error).replace(model, "MODEL")}
    return _contents(built, Inventory(built))


def _contents(built: Built, inventory: Inventory) -> Row:
    return {
        "weights": inventory.weights(),
        "other_parameters": inventory.other_parameters(),
        "caches": caches_of(built),
        "tower_bytes": inventory.tower_bytes,
        "buffer_bytes": inventory.buffer_bytes,
    }


def _common_part(whole: Built, inventory: Inventory) -> Row:
    import vllm
    from vllm.model_executor.models.interfaces import supports_pp

    config = whole.config.model_config
    experts = inventory.experts.moe_config if inventory.experts else None
    activation = experts.activation.value if experts else ""
    names = [name for name, _ in whole.model.named_parameters()]
    tensors = [id(each) for _, each in whole.model.named_parameters(remove_duplicate=False)]
    heads = [each for path, each in whole.model.named_modules() if path.endswith("lm_head")]
    return {
        "vllm_version": vllm.__version__,
        "model_type": config.hf_text_config.model_type or config.hf_config.model_type,
        "layer_count": config.get_total_num_hidden_layers(),
        "hidden_size": config.get_hidden_size(),
        "vocab_size": config.get_vocab_size(),
        "max_sequence_tokens": config.max_model_len,
        "dtype": type_name(config.dtype),
        "tied": any(tensors.count(id(getattr(head, "weight", None))) > 1 for head in heads),
        "pipelines": bool(supports_pp(whole.model)),
        "fp8_cache": whole.config.cache_config.cache_dtype in ("fp8", "fp8_e4m3"),
        "static_input_scales": any(name.endswith("input_scale") for name in names),
        "expert_count": inventory.experts.global_num_experts if experts else 0,
        "experts_per_token": experts.experts_per_token if experts else 0,
        "gated_experts": not experts or experts.w13_num_shards == 2,
        "activation": _ACTIVATIONS.get(activation.partition("_")[0], "other"),
        "parameter_count": inventory.parameter_count,
        "encoder_parameter_count": inventory.tower_parameter_count,
    }


def text_of(description: Row) -> str:
    """With a line for each layout, so that two descriptions compare well."""
    head = json.dumps(
        {key: each for key, each in description.items() if key != "layouts"}, indent=1
    )
    layouts = ",\n".join(json.dumps(each, separators=(",", ":")) for each in description["layouts"])
    return f'{head[:-2]},\n "layouts": [\n{layouts}\n]}}\n'
