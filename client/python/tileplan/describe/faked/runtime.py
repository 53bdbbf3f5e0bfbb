"""The rest of a faked GPU: streams, counts of memory, and kernels that do nothing."""

import contextlib
import functools
import importlib
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch

from tileplan.describe.faked import gpu, tensors
from tileplan.describe.faked.boards import Board
from tileplan.describe.faked.stand_ins import nothing, returning


def install(
    board: Board,
    gpu_count: int,
    allocated_bytes: Callable[..., int],
    free_and_total_bytes: Callable[..., tuple[int, int]],
) -> None:
    """Call it before an engine is imported."""
    _import_what_must_see_no_fakes()
    gpu.fake_torch(board)
    gpu.fake_triton(board)
    gpu.fake_management_library(board)
    tensors.redirect_default_device()
    _fake_runtime(gpu_count, allocated_bytes, free_and_total_bytes)
    _skip_kernels()


def _import_what_must_see_no_fakes() -> None:
    gpu.load_torchvision()
    # transformers would otherwise find the stand-in packages, and use them.
    transformers = importlib.import_module("transformers")
    for name in ("AutoImageProcessor", "AutoModel", "AutoProcessor", "PreTrainedModel"):
        getattr(transformers, name)
    # Dynamo's table of PyTorch's functions cannot be built once two of them are the same fake.
    rules = torch._dynamo.trace_rules
    rules.get_torch_obj_rule_map = functools.cache(returning(rules.get_torch_obj_rule_map()))


def _fake_runtime(gpu_count: int, allocated_bytes: Any, free_and_total_bytes: Any) -> None:
    streams = {name: type(name, (mock.MagicMock,), {}) for name in ("Event", "Stream")}
    idle = ("empty_cache", "reset_peak_memory_stats", "set_stream", "synchronize")
    usage = ("max_memory_allocated", "memory_allocated", "memory_reserved")
    shared = {
        **dict.fromkeys(idle, nothing),
        **dict.fromkeys(usage, allocated_bytes),
        "current_stream": returning(streams["Stream"]()),
        "device_count": returning(gpu_count),
        "memory_stats": returning({}),
    }
    vars(torch).update(streams)
    vars(torch.accelerator).update(
        shared,
        current_device_index=returning(0),
        device_index=returning(contextlib.nullcontext()),
        get_memory_info=free_and_total_bytes,
        set_device_index=nothing,
    )
    vars(torch.cuda).update(
        shared | streams,
        _exchange_device=returning(0),
        _lazy_init=nothing,
        _maybe_exchange_device=returning(0),
        graph_pool_handle=nothing,
        init=nothing,
        is_bf16_supported=returning(True),
        is_current_stream_capturing=returning(False),
        mem_get_info=free_and_total_bytes,
        set_device=nothing,
        set_per_process_memory_fraction=nothing,
        stream=returning(contextlib.nullcontext()),
    )
    torch.cuda.memory.get_allocator_backend = returning("fake")


def _skip_kernels() -> None:
    from triton.runtime import Autotuner, JITFunction

    def uncompiled(model: Any = None, **_: Any) -> Any:
        return uncompiled if model is None else model

    Autotuner.run = JITFunction.run = nothing
    torch.compile = uncompiled
