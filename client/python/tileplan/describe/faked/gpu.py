"""Answers the hardware queries of PyTorch, Triton and the engines for a board that is not there.

Engines remember the answers, so each board needs a process of its own.
"""

import importlib.machinery
import sys
from types import SimpleNamespace
from typing import Any
from unittest import mock

from tileplan.describe.faked.boards import Board


def fake_module(name: str) -> Any:
    module = mock.MagicMock(__spec__=importlib.machinery.ModuleSpec(name, None), __path__=[])
    sys.modules[name] = module
    return module


def load_torchvision() -> None:
    """Beside a PyTorch for CPUs its CUDA library cannot load, and its operators are missing."""
    from tileplan.describe.faked import stand_ins

    stand_ins.for_operators("torchvision")
    importlib.import_module("torch._dynamo")
    importlib.import_module("torchvision")


def _warp_size(board: Board) -> int:
    return 64 if board.arch.startswith("gfx9") else 32


def fake_torch(board: Board) -> None:
    import torch

    arch, is_amd = board.arch, board.is_amd
    torch.version.hip, torch.version.cuda = ("7.2.0", None) if is_amd else (None, "13.0")
    properties = SimpleNamespace(
        name=board.name,
        gcnArchName=f"{arch}:sramecc+:xnack-" if is_amd else board.name,
        major=board.capability[0],
        minor=board.capability[1],
        multi_processor_count=board.cu_count,
        shared_memory_per_block=board.shared_bytes if is_amd else 49152,
        total_memory=board.memory_bytes,
        is_integrated=False,
        warp_size=_warp_size(board),
    )
    if not is_amd:
        properties.shared_memory_per_block_optin = board.shared_bytes
        properties.shared_memory_per_multiprocessor = board.shared_bytes + 1024
    torch.cuda.get_device_properties = lambda *_, **__: properties
    torch.cuda.get_device_name = lambda *_, **__: board.name
    torch.cuda.get_device_capability = lambda *_, **__: board.capability
    torch.cuda.current_device = lambda: 0
    # SGLang otherwise takes its defaults for other platforms, silently.
    torch.cuda.is_available = lambda: True


def fake_triton(board: Board) -> None:
    import triton
    from triton.backends.compiler import GPUTarget

    arch, is_amd = board.arch, board.is_amd
    target = GPUTarget(*(("hip", arch) if is_amd else ("cuda", int(arch[2:]))), _warp_size(board))
    driver = mock.MagicMock(get_current_device=lambda: 0, get_current_target=lambda: target)
    properties = {"max_shared_mem": board.shared_bytes, "multiprocessor_count": board.cu_count}
    driver.utils.get_device_properties = lambda _: properties
    driver.utils.load_binary = lambda *_: (0, 0, 0, 0, 1024)
    driver.launcher_cls = lambda *_: lambda *_: None
    triton.runtime.driver.set_active(driver)
    # vLLM switches Triton off unless exactly one driver is active.
    triton.backends.backends["amd" if is_amd else "nvidia"].driver.is_active = lambda: True


def fake_management_library(board: Board) -> None:
    """AMD SMI or NVML, from which vLLM learns what platform it is on."""
    if board.is_amd:
        amdsmi = fake_module("amdsmi")
        amdsmi.AmdSmiException = RuntimeError
        amdsmi.amdsmi_get_processor_handles = lambda: [0]
        amdsmi.amdsmi_get_gpu_memory_total = lambda *_: board.memory_bytes
        amdsmi.amdsmi_get_gpu_asic_info = lambda _: {
            "device_id": board.pci_id,
            "market_name": board.name,
            "target_graphics_version": board.arch,
        }
    else:
        nvml = sys.modules["pynvml"] = fake_module("vllm.third_party.pynvml")
        nvml.NVMLError = RuntimeError
        nvml.nvmlDeviceGetCount = lambda: 1
        nvml.nvmlDeviceGetName = lambda _: board.name
        nvml.nvmlDeviceGetCudaComputeCapability = lambda _: board.capability
        nvml.nvmlDeviceGetMemoryInfo = lambda _: SimpleNamespace(total=board.memory_bytes)
        nvml.nvmlSystemGetConfComputeState = lambda: SimpleNamespace(ccFeature=0)
