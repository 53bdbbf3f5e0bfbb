"""Runs real vLLM, SGLang and Triton on a machine with no GPU, by faking the hardware queries.

Engines cache the device, so each (engine, arch) needs a process of its own, which `run` starts.
In it a launch compiles, meets Triton's check of shared memory, and does nothing. With
`interpret`, a launch computes on CPU tensors instead.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tileplan.describe.faked import gpu
from tileplan.describe.faked.boards import DEVICES

# The architectures that kernels are compiled for, each with the board that stands for it.
_PROFILES = ("mi300x", "mi355x", "h100", "l40s", "b200", "rtx5090")
BOARDS = {DEVICES[name].arch: DEVICES[name] for name in _PROFILES}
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
        gpu.load_torchvision()
    gpu.fake_torch(BOARDS[arch])
    gpu.fake_triton(BOARDS[arch])
    if engine == "vllm":
        _fake_for_vllm(BOARDS[arch])
    elif engine == "sglang":
        gpu.fake_module("sgl_kernel")
        if "FAKE_EARLY" not in os.environ:
            publish_sglang_settings()


def _fake_for_vllm(board):
    gpu.fake_management_library(board)
    if not board.is_amd:
        import torch

        gpu.fake_module("vllm._C_stable_libtorch")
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
