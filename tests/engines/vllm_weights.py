"""Builds vLLM's own model classes with no memory behind them, and lists rank 0's GEMM weights.

These functions run in `fake_gpu.run`. Constructors only name vLLM's compiled operators and
process groups, so mocks can stand in for both.
"""

import contextlib
import json
import re
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path
from unittest import mock

TENSOR_PARALLEL_SIZES = (2, 3, 4, 8, 16, 32)
_ACTIVATIONS = (
    *("gelu_and_mul", "gelu_tanh_and_mul", "mul_and_silu", "relu_squared", "silu_and_mul"),
    *("silu_and_mul_with_clamp", "situ_and_mul"),
)
# What families call the attention and the feed-forward block of a layer.
_BLOCKS = {"attn", "block_sparse_moe", "feed_forward", "ffn", "mixer", "mlp", "moe", "self_attn"}
_TYPE_NAMES = {"bfloat16": "bf16", "float16": "fp16", "float32": "fp32", "float8_e4m3fn": "fp8"}


def layouts_of(folders):
    """A case for each model and layout. Expert parallelism is tried where there are experts."""
    _stand_in_for_compiled_parts()
    cases = []
    for folder in folders:
        with _without_remote_code(folder) as copy:
            # Every model is legal on one rank, so an error here is a gap in the stand-ins.
            whole = _weights(_build(copy, 1, False))
            cases.append({"model": folder.name, "tp": 1, "ep": False, "weights": whole})
            choices = [False, True] if any(each["experts"] for each in whole) else [False]
            cases += [
                {"model": folder.name, "tp": tp, "ep": ep, **_verdict(copy, tp, ep)}
                for tp in TENSOR_PARALLEL_SIZES
                for ep in choices
            ]
    return cases


def _stand_in_for_compiled_parts():
    import torch

    torch.cuda.device_count = lambda: max(TENSOR_PARALLEL_SIZES)
    torch.accelerator.current_device_index = lambda: 0
    for name in ("Event", "Stream", "current_stream"):
        setattr(torch.cuda, name, type(name, (mock.MagicMock,), {}))
    for name in _ACTIVATIONS:
        setattr(torch.ops._C, name, mock.MagicMock())
    sys.modules["vllm.compilation.passes.pass_manager"] = mock.MagicMock()

    from vllm.model_executor.models import registry
    from vllm.v1.attention.backends.mla.prefill import flash_attn
    from vllm.v1.worker import workspace

    def buffers(*wanted):
        return [torch.empty(size, dtype=dtype, device="meta") for size, dtype in wanted]

    # vLLM inspects a model's class in a child process, which would have no faked GPU.
    registry._run_in_subprocess = lambda inspect: inspect()
    flash_attn.flash_attn_varlen_func = mock.MagicMock()
    flash_attn.FlashAttnPrefillBackend.is_available = staticmethod(lambda: True)
    workspace._manager = mock.MagicMock(get_simultaneous=buffers)


@contextlib.contextmanager
def _without_remote_code(folder):
    def drop_pointers(pairs):
        return {key: value for key, value in pairs if key != "auto_map"}

    config = json.loads((folder / "config.json").read_bytes(), object_pairs_hook=drop_pointers)
    with tempfile.TemporaryDirectory() as copy:
        Path(copy, "config.json").write_text(json.dumps(config))
        yield copy


def _build(folder, tp, ep):
    import torch
    from vllm.distributed import parallel_state
    from vllm.engine.arg_utils import EngineArgs
    from vllm.model_executor.model_loader.utils import initialize_model
    from vllm.utils.torch_utils import set_default_torch_dtype

    class GpuToMeta(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            device = (kwargs or {}).get("device")
            if isinstance(device, int) or str(device).startswith("cuda"):
                kwargs = kwargs | {"device": "meta"}
            return function(*args, **kwargs or {})

    def group(size):
        first = {"rank": 0, "rank_in_group": 0, "is_first_rank": True, "is_last_rank": True}
        return mock.MagicMock(world_size=size, **first)

    groups = {name: group(tp) for name in ("_WORLD", "_TP", "_EP", "_ETP")}
    groups |= {name: group(1) for name in ("_PP", "_DP", "_PCP", "_DCP")}
    with mock.patch.multiple(parallel_state, **groups):
        config = EngineArgs(
            folder,
            tensor_parallel_size=tp,
            enable_expert_parallel=ep,
            language_model_only=True,
            mm_encoder_tp_mode="data",
            # None of the rest changes a weight.
            distributed_executor_backend="uni",
            enforce_eager=True,
            load_format="dummy",
            max_model_len=2048,
            skip_tokenizer_init=True,
        ).create_engine_config()
        with set_default_torch_dtype(config.model_config.dtype), torch.device("meta"), GpuToMeta():
            return initialize_model(config)


def _verdict(folder, tp, ep):
    import pydantic

    try:
        model = _build(folder, tp, ep)
    except pydantic.ValidationError as error:
        return {"illegal": error.errors()[0]["msg"].removeprefix("Value error, ")}
    except (AssertionError, RuntimeError, ValueError, ZeroDivisionError) as error:
        # A helper such as `divide` is in a utils.py, and its caller says more.
        frames = traceback.extract_tb(error.__traceback__)
        frame = [each for each in frames if Path(each.filename).name != "utils.py"][-1]
        words = " ".join(str(error).split()) or frame.line
        return {"illegal": f"{words} ({frame.filename.rpartition('/vllm/')[2]})"}
    return {"weights": _weights(model)}


def _weights(model):
    modules = dict(model.named_modules())

    def is_view(path):
        """The indexer loads these two into one weight, and runs that."""
        parent, _, name = path.rpartition(".")
        return name in ("wk", "weights_proj") and f"{parent}.wk_weights_proj" in modules

    counts = Counter(
        json.dumps(weight)
        for path, module in modules.items()
        if not is_view(path)
        for weight in _weights_in(module, path)
    )
    return [json.loads(weight) | {"layers": count} for weight, count in counts.items()]


def _weights_in(module, path):
    import torch
    from vllm.model_executor.layers.fused_moe.routed_experts import RoutedExperts
    from vllm.model_executor.layers.linear import LinearBase
    from vllm.model_executor.layers.vocab_parallel_embedding import ParallelLMHead

    is_experts = isinstance(module, RoutedExperts)
    if not (is_experts or isinstance(module, LinearBase | ParallelLMHead | torch.nn.Linear)):
        return []
    tensor = getattr(module, "w2_weight" if is_experts else "weight", None)
    plain_type = _TYPE_NAMES.get(str(getattr(tensor, "dtype", "")).removeprefix("torch."))
    method = getattr(module, "quant_method", None)
    stored = {"type": plain_type or ("mxfp4" if "Mxfp4" in type(method).__name__ else "int4")}
    if is_experts:
        hidden, width = module.hidden_size, module.intermediate_size_per_partition
        sides = {"w13": (module.moe_config.w13_num_shards * width, hidden), "w2": (hidden, width)}
        if block := getattr(method, "moe_block_shape", None):
            stored["block"] = block[1]
    elif plain_type:
        # A convolution borrows a linear layer's class, and has a third axis.
        sides = {_common_name(path): tensor.shape} if tensor.ndim == 2 else {}
    else:
        inputs = getattr(module, "input_size_per_partition", module.input_size)
        sides = {_common_name(path): (sum(module.output_partition_sizes), inputs)}
    experts = module.local_num_experts if is_experts else 0
    return [
        {"name": name, "n": n, "k": k, "experts": experts, **stored}
        for name, (n, k) in sides.items()
    ]


def _common_name(path):
    """The module's name within its layer, as tileplan spells it for every family."""
    if path.endswith("lm_head"):
        return "lm_head"
    parts = re.split(r"layers\.\d+\.", path)[-1].split(".")
    name = ".".join(parts[1:] if parts[0] in _BLOCKS and len(parts) > 1 else parts)
    within_experts = name.removeprefix("experts._shared_experts._layer.")
    if within_experts == "gate" != name:
        return "shared_expert_gate"
    if name in ("gate", "router.proj"):
        return "router"
    if within_experts.startswith("shared_experts."):
        return within_experts.replace("shared_experts", "shared_expert", 1)
    return name
