"""Quantisation sections as checkpoints have them, on a small dense model and one of experts."""

import models


def _scheme(bits, kind, strategy, group=None, dynamic=False):
    fields = {"num_bits": bits, "type": kind, "strategy": strategy, "symmetric": True}
    return fields | {"dynamic": dynamic} | ({"group_size": group} if group else {})


def _compressed(packing, weights, inputs=None):
    return {
        "quant_method": "compressed-tensors",
        "format": packing,
        "config_groups": {
            "group_0": {"targets": ["Linear"], "weights": weights, "input_activations": inputs}
        },
        "ignore": ["lm_head", "re:.*mlp.gate$"],
    }


def _tensor(dtype, qscheme, dynamic=False, **more):
    return {"dtype": dtype, "qscheme": qscheme, "is_dynamic": dynamic, "symmetric": True, **more}


def _mx(dtype, dynamic=False):
    return _tensor(dtype, "per_group", dynamic, group_size=32, scale_format="e8m0")


def _nvfp4(dynamic=False):
    return [_tensor("fp4", "per_group", dynamic, group_size=16), _tensor("fp8_e4m3", "per_tensor")]


def quark(weight, inputs=None, **more):
    return {
        "quant_method": "quark",
        "global_quant_config": {"weight": weight, "input_tensors": inputs},
        "layer_quant_config": {},
        "layer_type_quant_config": {},
        "exclude": ["lm_head", "re:.*mlp.gate$"],
        "export": {"kv_cache_group": [], "pack_method": "reorder"},
    } | more


def modelopt(algorithm, **more):
    ignore = ["lm_head", "*mlp.gate"]
    return {"quant_method": "modelopt", "quant_algo": algorithm, "ignore": ignore} | more


def _mixed(**algorithms):
    """By the name of a module in each of two layers, with __ for a dot."""
    return modelopt(
        "MIXED_PRECISION",
        quantized_layers={
            f"model.layers.{layer}.{name.replace('__', '.')}": {"quant_algo": algorithm}
            for layer in range(2)
            for name, algorithm in algorithms.items()
        },
    )


_GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "desc_act": False, "sym": True}
_AWQ = {"quant_method": "awq", "bits": 4, "group_size": 128, "zero_point": True, "version": "gemm"}
_FP8 = {"quant_method": "fp8", "activation_scheme": "dynamic"}
_BLOCKS = {"weight_block_size": [128, 128]}
_INT4 = _scheme(4, "int", "group", 128)
_INT8_INPUTS = _scheme(8, "int", "token", dynamic=True)
_FP8_INPUTS = _scheme(8, "float", "token", dynamic=True)

_MXFP8 = _scheme(8, "float", "group", 32) | {"scale_dtype": "torch.uint8"}
SECTIONS = {
    "awq": _AWQ,
    "awq-8": _AWQ | {"bits": 8},
    "gptq": _GPTQ,
    "gptq-8": _GPTQ | {"bits": 8},
    "gptq-desc-act": _GPTQ | {"desc_act": True},
    "gptq-asymmetric": _GPTQ | {"sym": False},
    "gptq-group-256": _GPTQ | {"group_size": 256},
    "fbgemm": {"quant_method": "fbgemm_fp8", "activation_scale_ub": 1200.0}
    | {"modules_to_not_convert": ["lm_head"]},
    "modelopt": modelopt("FP8"),
    "modelopt-nvfp4": modelopt("NVFP4", group_size=16),
    "modelopt-nvfp4-a16": modelopt("W4A16_NVFP4", group_size=16),
    "modelopt-mxfp8": modelopt("MXFP8"),
    "modelopt-mixed": _mixed(self_attn__o_proj="FP8", mlp__down_proj="NVFP4", mlp__experts="NVFP4"),
    "mxfp8": {"quant_method": "mxfp8", "activation_scheme": "dynamic", "weight_block_size": [1, 32]}
    | {"ignored_layers": ["lm_head", "*mlp.gate"]},
    "quark-mxfp4": quark(_mx("fp4"), _mx("fp4", True)),
    "quark-mxfp4-fp8": quark(_mx("fp4"), _tensor("fp8_e4m3", "per_tensor")),
    "quark-mxfp4-a16": quark(_mx("fp4")),
    "quark-mxfp6": quark(_mx("fp6_e2m3"), _mx("fp6_e2m3", True)),
    "quark-mxfp4-mxfp6": quark(_mx("fp4"), _mx("fp6_e2m3", True)),
    "quark-mxfp8": quark(_mx("fp8_e4m3"), _mx("fp8_e4m3", True)),
    "quark-nvfp4": quark(_nvfp4(), _nvfp4(True)),
    "quark-fp8": quark(_tensor("fp8_e4m3", "per_tensor"), _tensor("fp8_e4m3", "per_tensor")),
    "quark-ptpc": quark(
        _tensor("fp8_e4m3", "per_channel"), _tensor("fp8_e4m3", "per_channel", True)
    ),
    "quark-fp8-block": quark(
        _tensor("fp8_e4m3", "per_block", block_size=[128, 128]),
        _tensor("fp8_e4m3", "per_group", True, group_size=128),
    ),
    "quark-int8": quark(_tensor("int8", "per_channel"), _tensor("int8", "per_channel", True)),
    "quark-uint4": quark(_tensor("uint4", "per_group", group_size=128, symmetric=False)),
    "quark-int4-fp8": quark(
        [_tensor("fp8_e4m3", "per_tensor"), _tensor("int4", "per_channel", ch_axis=0)],
        _tensor("fp8_e4m3", "per_tensor"),
        exclude=["lm_head", "re:.*mlp.gate$", "re:.*self_attn"],
    ),
    "fp8": _FP8,
    "fp8-static": _FP8 | {"activation_scheme": "static"},
    "fp8-block": _FP8 | _BLOCKS,
    "fp8-block-static": _FP8 | _BLOCKS | {"activation_scheme": "static"},
    "fp8-no-scheme": {"quant_method": "fp8"},
    "mxfp4": {"quant_method": "mxfp4"},
    "ct-fp8": _compressed("float-quantized", _scheme(8, "float", "channel"), _FP8_INPUTS),
    "ct-fp8-a16": _compressed("float-quantized", _scheme(8, "float", "channel")),
    "ct-w4a16": _compressed("pack-quantized", _INT4),
    "ct-w8a16": _compressed("pack-quantized", _scheme(8, "int", "channel")),
    "ct-w8a8": _compressed("int-quantized", _scheme(8, "int", "channel"), _INT8_INPUTS),
    "ct-w8a8-group": _compressed("int-quantized", _scheme(8, "int", "group", 128), _INT8_INPUTS),
    "ct-w4a4": _compressed("int-quantized", _INT4, _scheme(4, "int", "token", dynamic=True)),
    "ct-w4a8": _compressed("int-quantized", _INT4, _INT8_INPUTS),
    "ct-w4a8-packed": _compressed("pack-quantized", _INT4, _INT8_INPUTS),
    "ct-w4afp8": _compressed("pack-quantized", _INT4, _FP8_INPUTS),
    "ct-mxfp4": _compressed(
        "mxfp4-pack-quantized",
        _scheme(4, "float", "group", 32),
        _scheme(4, "float", "group", 32, True),
    ),
    "ct-mxfp8": _compressed("mxfp8-quantized", _MXFP8, _MXFP8 | {"dynamic": True}),
    "ct-nvfp4": _compressed(
        "nvfp4-pack-quantized",
        _scheme(4, "float", "tensor_group", 16),
        _scheme(4, "float", "tensor_group", 16, "local"),
    ),
    "ct-nvfp4-a16": _compressed("nvfp4-pack-quantized", _scheme(4, "float", "tensor_group", 16)),
    "ct-marlin-24": _compressed("marlin-24", _INT4),
    "ct-sparse": {
        "quant_method": "compressed-tensors",
        "sparsity_config": {"format": "sparse-24-bitmask", "sparsity_structure": "2:4"}
        | {"targets": ["Linear"], "ignore": ["lm_head"]},
    },
}  # fmt: skip

_BASES = {
    "dense": ("llama-3.1-70b", {"vocab_size": 1024}),
    "experts": ("qwen3-235b-fp8", {"vocab_size": 1024, "num_experts": 8, "num_experts_per_tok": 2}),
}
NAMES = [f"{base}/{section}" for base in _BASES for section in ("16-bit", *SECTIONS)]


def config(name):
    """Of two layers, so that an engine builds it quickly."""
    base, section = name.split("/")
    model, changes = _BASES[base]
    whole = models.config(model, num_hidden_layers=2, **changes)
    whole.pop("quantization_config", None)
    return whole | ({"quantization_config": SECTIONS[section]} if section in SECTIONS else {})
