"""Widens a faked GPU to a whole node: memory, other ranks, and no world outside."""

import importlib
import sys

import torch
import torch.distributed

from tileplan.describe.faked import runtime
from tileplan.describe.faked.stand_ins import nothing

from . import memory, verdict
from .case import GPUS_PER_NODE

_NETWORK_EVENTS = {
    f"socket.{name}" for name in ("bind", "connect", "getaddrinfo", "gethostbyname", "sendto")
}


def install(board):
    """Call it before an engine is imported."""
    importlib.import_module("torch.testing._internal.distributed.fake_pg")
    memory.total_bytes = board.memory_bytes
    runtime.install(board, GPUS_PER_NODE, memory.allocated_bytes, memory.free_and_total_bytes)
    _fake_other_ranks()
    sys.addaudithook(_keep_to_this_process)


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
