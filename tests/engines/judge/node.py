"""Widens `fake_gpu` to a whole node: memory, streams, other ranks, and no world outside."""

import contextlib
import functools
import importlib
import sys
from unittest import mock

import fake_gpu
import torch
import torch.distributed

from . import memory, tensors, verdict
from .case import GPUS_PER_NODE
from .stand_ins import nothing, returning

_NETWORK_EVENTS = {
    f"socket.{name}" for name in ("bind", "connect", "getaddrinfo", "gethostbyname", "sendto")
}


def install(board):
    """Call it before an engine is imported."""
    _import_what_must_see_no_fakes()
    fake_gpu.fake_torch(board)
    fake_gpu.fake_triton(board)
    fake_gpu.fake_management_library(board)
    memory.total_bytes = board.memory_bytes
    tensors.redirect_default_device()
    _fake_runtime()
    _skip_kernels()
    _fake_other_ranks()
    sys.addaudithook(_keep_to_this_process)


def _import_what_must_see_no_fakes():
    fake_gpu.load_torchvision()
    # transformers would otherwise find the stand-in packages, and use them.
    transformers = importlib.import_module("transformers")
    for name in ("AutoImageProcessor", "AutoModel", "AutoProcessor", "PreTrainedModel"):
        getattr(transformers, name)
    importlib.import_module("torch.testing._internal.distributed.fake_pg")
    # Dynamo's table of PyTorch's functions cannot be built once two of them are the same fake.
    rules = torch._dynamo.trace_rules
    rules.get_torch_obj_rule_map = functools.cache(returning(rules.get_torch_obj_rule_map()))


def _fake_runtime():
    streams = {name: type(name, (mock.MagicMock,), {}) for name in ("Event", "Stream")}
    idle = ("empty_cache", "reset_peak_memory_stats", "set_stream", "synchronize")
    usage = ("max_memory_allocated", "memory_allocated", "memory_reserved")
    shared = {
        **dict.fromkeys(idle, nothing),
        **dict.fromkeys(usage, memory.allocated_bytes),
        "current_stream": returning(streams["Stream"]()),
        "device_count": returning(GPUS_PER_NODE),
        "memory_stats": returning({}),
    }
    vars(torch).update(streams)
    vars(torch.accelerator).update(
        shared,
        current_device_index=returning(0),
        device_index=returning(contextlib.nullcontext()),
        get_memory_info=memory.free_and_total_bytes,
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
        mem_get_info=memory.free_and_total_bytes,
        set_device=nothing,
        set_per_process_memory_fraction=nothing,
        stream=returning(contextlib.nullcontext()),
    )
    torch.cuda.memory.get_allocator_backend = returning("fake")


def _skip_kernels():
    from triton.runtime import Autotuner, JITFunction

    def uncompiled(model=None, **_):
        return uncompiled if model is None else model

    Autotuner.run = JITFunction.run = nothing
    torch.compile = uncompiled


def _fake_other_ranks():
    """The engine makes its own groups, on a backend in which every rank agrees with this one."""
    distributed = torch.distributed
    init_process_group, new_group = distributed.init_process_group, distributed.new_group

    def join(*_, rank, world_size, **__):
        init_process_group("fake", store=distributed.HashStore(), rank=rank, world_size=world_size)

    def all_gather_object(gathered, own, *_, **__):
        gathered[:] = [own for _ in gathered]

    def no_store(*_, **__):
        raise verdict.gap("the engine wants a TCPStore, and the faked node has no network")

    idle = ("all_reduce", "barrier", "broadcast", "broadcast_object_list", "monitored_barrier")
    vars(distributed).update(
        dict.fromkeys(idle, nothing),
        TCPStore=type("TCPStore", (), {"__init__": no_store}),
        all_gather_object=all_gather_object,
        init_process_group=join,
        new_group=lambda ranks=None, *_, **__: new_group(ranks, backend="fake"),
    )


def _keep_to_this_process(event, arguments):
    """No answer may depend on this machine's compilers or network."""
    if event == "subprocess.Popen":
        raise FileNotFoundError(f"the faked node cannot run {arguments[0]}")
    if event in _NETWORK_EVENTS:
        raise OSError(f"the faked node has no network for {event}")
