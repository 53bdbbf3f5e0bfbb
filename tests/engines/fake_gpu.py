"""Runs real vLLM, SGLang and Triton on a machine with no GPU, by faking the hardware queries.

Engines cache the device, so each (engine, arch) needs a process of its own, which `run` starts.
In it a launch compiles, meets Triton's check of shared memory, and does nothing. With
`interpret`, a launch computes on CPU tensors instead.
"""

import importlib.machinery
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock


class Board(NamedTuple):
    profile: str
    arch: str
    name: str
    pci_id: str
    cu_count: int
    shared_bytes: int
    capability: tuple[int, int]
    memory_gib: float  # As the runtime reports it, which is less than the label.

    @property
    def is_amd(self):
        return self.arch.startswith("gfx")

    @property
    def memory_bytes(self):
        return int(self.memory_gib * 2**30)


_ALL_BOARDS = (
    Board("mi210", "gfx90a", "AMD Instinct MI210", "0x740f", 104, 65536, (9, 0), 63.98),
    Board("mi300x", "gfx942", "AMD Instinct MI300X", "0x74a1", 304, 65536, (9, 4), 191.98),
    Board("mi355x", "gfx950", "AMD Instinct MI355X", "0x75a3", 256, 163840, (9, 5), 287.98),
    Board("r9700", "gfx1201", "AMD Radeon AI PRO R9700", "0x7551", 64, 65536, (12, 0), 31.86),
    Board("a100", "sm80", "NVIDIA A100-SXM4-80GB", "0x20b2", 108, 166912, (8, 0), 79.1),
    Board("h100", "sm90", "NVIDIA H100 80GB HBM3", "0x2330", 132, 232448, (9, 0), 79.19),
    Board("h200", "sm90", "NVIDIA H200", "0x2335", 132, 232448, (9, 0), 139.8),
)
DEVICES = {board.profile: board for board in _ALL_BOARDS}
# The architectures that kernels are compiled for, each with the board that stands for it.
BOARDS = {DEVICES[name].arch: DEVICES[name] for name in ("mi300x", "mi355x", "h100")}
# These keep the engines off the network, and from compiling C++ as they load.
_QUIET = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "SGLANG_HOST_IP": "127.0.0.1",
    "TVM_FFI_DISABLE_TORCH_C_DLPACK": "1",
    "OMP_NUM_THREADS": "1",
}
_PATIENCE_S = 900

# Set by `install`.
engine = arch = None


class Finished(NamedTuple):
    value: object
    log: str


def plain_environment():
    """This process's, without the developer's own settings for the engines."""
    prefixes = ("TILEPLAN_", "VLLM_", "SGLANG_", "TRITON_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    return kept | _QUIET


def environment(engine, arch, interpret=False, **variables):
    """For a process that will call `install`."""
    cache = Path(sys.prefix) / "triton-cache"
    fakes = {"FAKE_ENGINE": engine, "FAKE_ARCH": arch, "TRITON_INTERPRET": int(interpret)}
    chosen = {"TRITON_CACHE_DIR": cache} | fakes | variables
    return plain_environment() | {name: str(value) for name, value in chosen.items()}


def run(engine, arch, function, *args, interpret=False, **variables):
    """Calls `function(*args)` in a new process, with `variables` in its environment.

    `engine` is "vllm", "sglang", or "tileplan" for Triton alone. The function must be at the top
    level of a module in this folder other than a test file, as it travels by name.
    """
    with tempfile.TemporaryDirectory() as folder:
        call = Path(folder) / "call"
        call.write_bytes(pickle.dumps((function, args)))
        process = subprocess.run(
            [sys.executable, __file__, call],
            env=environment(engine, arch, interpret, **variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=_PATIENCE_S,
        )
        assert process.returncode == 0, process.stdout[-8000:]
        return Finished(pickle.loads(call.read_bytes()), process.stdout)


def install():
    """Fakes what `environment` named. Call it before anything imports an engine."""
    global engine, arch
    engine, arch = os.environ["FAKE_ENGINE"], os.environ["FAKE_ARCH"]
    if engine != "tileplan":
        load_torchvision()
    fake_torch(BOARDS[arch])
    fake_triton(BOARDS[arch])
    if engine == "vllm":
        _fake_for_vllm(BOARDS[arch])
    elif engine == "sglang":
        _fake_module("sgl_kernel")
        if "FAKE_EARLY" not in os.environ:
            publish_sglang_settings()


def _fake_module(name):
    module = mock.MagicMock(__spec__=importlib.machinery.ModuleSpec(name, None), __path__=[])
    sys.modules[name] = module
    return module


def load_torchvision():
    """Its CUDA library cannot load, so the operators that it would define are declared here."""
    import torch

    for name in ("nms", "qnms"):
        torch.library.define(f"torchvision::{name}", "(Tensor a, Tensor b, float c) -> Tensor")
    import torch._dynamo
    import torchvision  # noqa: F401


def _warp_size(board):
    return 64 if board.arch.startswith("gfx9") else 32


def fake_torch(board):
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


def fake_triton(board):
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


def fake_management_library(board):
    """AMD SMI or NVML, from which vLLM learns what platform it is on."""
    if board.is_amd:
        amdsmi = _fake_module("amdsmi")
        amdsmi.AmdSmiException = RuntimeError
        amdsmi.amdsmi_get_processor_handles = lambda: [0]
        amdsmi.amdsmi_get_gpu_memory_total = lambda *_: board.memory_bytes
        amdsmi.amdsmi_get_gpu_asic_info = lambda _: {
            "device_id": board.pci_id,
            "market_name": board.name,
            "target_graphics_version": board.arch,
        }
    else:
        nvml = sys.modules["pynvml"] = _fake_module("vllm.third_party.pynvml")
        nvml.NVMLError = RuntimeError
        nvml.nvmlDeviceGetCount = lambda: 1
        nvml.nvmlDeviceGetName = lambda _: board.name
        nvml.nvmlDeviceGetCudaComputeCapability = lambda _: board.capability
        nvml.nvmlDeviceGetMemoryInfo = lambda _: SimpleNamespace(total=board.memory_bytes)
        nvml.nvmlSystemGetConfComputeState = lambda: SimpleNamespace(ccFeature=0)


def _fake_for_vllm(board):
    fake_management_library(board)
    if not board.is_amd:
        import torch

        _fake_module("vllm._C_stable_libtorch")
        for kind in ("fp8", "block_fp8"):
            setattr(torch.ops._C, f"cutlass_scaled_mm_supports_{kind}", lambda _: False)
        import vllm.third_party  # noqa: F401
    from vllm.platforms import current_platform

    # vLLM swallows a failure to detect the GPU, and carries on with other kernels.
    assert current_platform.get_device_capability() == board.capability


def publish_sglang_settings():
    """Its lookups read the server's arguments. `install` does this unless FAKE_EARLY is set."""
    from sglang.srt.runtime_context import get_context

    get_context().override_server_args().install()


if __name__ == "__main__":
    import fake_gpu  # The functions that are called import it by this name.

    fake_gpu.install()
    call = Path(sys.argv[1])
    function, args = pickle.loads(call.read_bytes())
    call.write_bytes(pickle.dumps(function(*args)))
