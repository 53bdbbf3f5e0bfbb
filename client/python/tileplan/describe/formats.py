"""Reads how a built layer stores its weight from its tensors, and how it runs from its kernel."""

import math
from collections.abc import Iterator
from typing import Any

_PLAIN_TYPES = {"bfloat16": "bf16", "float16": "fp16", "float32": "fp32"}
_WEIGHT_NAMES = ("weight", "weight_packed", "qweight")
_SCALE_NAMES = ("weight_scale", "weight_scale_inv", "scales")
_WEIGHT_ONLY_KERNELS = ("marlin", "machete", "w4a16", "wna16", "humming")
# Where a quantisation method, its scheme or their kernel keeps the next part.
_DEPTH = 2


def type_name(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    return _PLAIN_TYPES.get(name, name)


def tensors_of(layer: Any, prefix: str) -> dict[str, Any]:
    """By what follows the prefix. A weight that is put together from others' is no parameter."""
    named = dict(layer.named_parameters(recurse=False)) or {"weight": layer.weight}
    return {
        name.removeprefix(prefix): each for name, each in named.items() if name.startswith(prefix)
    }


def format_of(layer: Any, prefix: str, n: int, k: int, copies: int, dtype: str) -> dict[str, Any]:
    """The fields of a description's weight that say how it is stored.

    `prefix` starts the names of its tensors, and `dtype` is the type of the model's activations.
    """
    tensors = tensors_of(layer, prefix)
    weight = next((tensors[name] for name in _WEIGHT_NAMES if name in tensors), None)
    if weight is None:
        raise ValueError(
            f"a {type(layer).__name__} keeps its weight in a way that tileplan does not know: "
            f"{list(tensors)}"
        )
    scales = next((tensors[name] for name in _SCALE_NAMES if name in tensors), None)
    if scales is None:
        plain = type_name(weight.dtype)
        if plain not in _PLAIN_TYPES.values():
            raise ValueError(f"it has a weight of {plain}, with no scales that tileplan knows")
        return {"stored_dtype": plain, "activation_dtype": plain}
    parts = list(_parts_of(layer))
    scaling = _scaling(layer, scales, n, k, copies)
    stored = _stored_type(weight, scales, round(8 * weight.nbytes / (n * k * copies)), scaling)
    inputs = _input_type(stored, parts, weight) or dtype
    names = " ".join(map(_name_of, parts)).lower()
    if "emulat" in names or getattr(getattr(layer, "scheme", None), "emulate", False) is True:
        # ModelOpt's class for experts, and every class for dense layers, widen once.
        is_once = stored == "mxfp8" and (not prefix or "modelopt" in names)
        execution = "widened" if is_once else "emulated"
    elif inputs == dtype or any(word in names for word in _WEIGHT_ONLY_KERNELS):
        execution = "weight_only"
    else:
        execution = "native"
    return {"stored_dtype": stored, "activation_dtype": inputs, "execution": execution} | scaling


def _scaling(layer: Any, scales: Any, n: int, k: int, copies: int) -> dict[str, Any]:
    count = scales.numel() // copies
    method = layer.quant_method
    block = getattr(method, "moe_block_shape", None) or getattr(layer, "weight_block_size", None)
    if block and block[0] > 1 and count < n * math.ceil(k / block[1]):
        return {"scaling": "block", "scale_block_n": block[0], "scale_block_k": block[1]}
    if count < n:
        return {"scaling": "tensor"}
    if count == n:
        return {"scaling": "channel"}
    return {"scaling": "group", "scale_block_k": max(round(n * k / count), 1)}


def _stored_type(weight: Any, scales: Any, bits: int, scaling: dict[str, Any]) -> str:
    scale_type = type_name(scales.dtype)
    if scaling["scaling"] == "group" and scale_type in ("uint8", "float8_e8m0fnu"):
        return f"mxfp{bits}"
    if bits == 4 and scale_type.startswith("float8"):
        return "nvfp4"
    if type_name(weight.dtype).startswith("float8"):
        return "fp8"
    if bits in (4, 8):
        return f"int{bits}"
    raise ValueError(f"it has weights of {bits} bits, which tileplan does not know")


def _input_type(stored: str, parts: list[Any], weight: Any) -> str | None:
    """None stands for 16 bits. Each method has its own way to say it."""
    names = " ".join(type(part).__name__ for part in parts[:2]).lower()
    for part in parts:
        fields = vars(part) if not isinstance(part, type) else {}
        if fields.get("use_a16") is True:
            return None
        if "activation_quant_key" in fields or "activation" in getattr(
            part, "__dataclass_fields__", ()
        ):
            return _type_of_key(fields.get("activation_quant_key") or fields.get("activation"))
    if "a16" in names or "mxfp4moemethod" in names:
        return None
    if stored.startswith("int"):
        return "int8" if type_name(weight.dtype) == "int8" else None
    return stored


def _type_of_key(key: Any) -> str | None:
    if key is None:
        return None
    element = type_name(key.dtype)
    is_mx = type_name(key.scale.dtype) in ("uint8", "float8_e8m0fnu")
    if element.startswith("float8"):
        return "mxfp8" if is_mx else "fp8"
    if element == "int8":
        return "int8"
    return "nvfp4" if not is_mx else "mxfp6" if "float6" in element else "mxfp4"


def _name_of(part: Any) -> str:
    return str(part.__name__ if isinstance(part, type) else type(part).__name__)


def _parts_of(layer: Any) -> Iterator[Any]:
    """Its scheme and its method, and vLLM's own objects and classes within them."""
    parts = [each for each in (getattr(layer, "scheme", None), layer.quant_method) if each]
    for _ in range(_DEPTH):
        yield from parts
        parts = [
            member
            for part in parts
            if not isinstance(part, type)
            for member in vars(part).values()
            if _is_part(member)
        ]


def _is_part(member: Any) -> bool:
    cls = member if isinstance(member, type) else type(member)
    is_setting = any(base.__name__.endswith(("Config", "Enum", "Module")) for base in cls.__mro__)
    return cls.__module__.startswith("vllm.") and not is_setting and hasattr(member, "__dict__")
