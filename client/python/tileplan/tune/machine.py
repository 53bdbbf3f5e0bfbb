"""What the worker found on this machine, and whether a plan suits it."""

import importlib.util
import os
import re
from dataclasses import dataclass

from tileplan._torch_gpu import arch_of, cu_count_of
from tileplan.tune.plan import ENGINES, Shape, Target, TuneError

OWN_KERNELS = "tileplan"


def installed_kernels(preferred: str | None = None) -> str:
    """The preferred engine if it is installed, else the first that is, else our own kernels."""
    engines = sorted(ENGINES, key=lambda engine: engine != preferred)
    return next((engine for engine in engines if importlib.util.find_spec(engine)), OWN_KERNELS)


@dataclass(frozen=True)
class Gpu:
    name: str
    arch: str
    cu_count: int


def find_gpu() -> Gpu | None:
    """None in Triton's interpreter."""
    import torch  # Planning needs none.

    if os.environ.get("TRITON_INTERPRET", "").lower() in ("1", "true", "on", "yes", "y"):
        return None
    if not torch.cuda.is_available():
        raise TuneError(
            f"torch {torch.__version__} sees no GPU. To time on another machine, use --bundle"
        )
    gpu = torch.cuda.get_device_properties(torch.cuda.current_device())
    return Gpu(gpu.name, arch_of(gpu), cu_count_of(gpu))


@dataclass(frozen=True)
class Machine:
    # None in Triton's interpreter.
    gpu: Gpu | None
    triton_version: str
    kernels: str

    def variant(self, shape: Shape) -> str:
        """Whose kernel runs. The engines have no tunable one for a plain dense GEMM."""
        return self.kernels if shape.experts or shape.scale_block else OWN_KERNELS

    def check(self, target: Target) -> list[str]:
        """Refuses a GPU whose times would be filed under another's name. Returns lesser doubts."""
        if self.gpu is None:
            return ["these are the interpreter's times, which say nothing of any GPU"]
        found = f"this GPU is {self.gpu.name} ({self.gpu.arch}, {self.gpu.cu_count} CUs)"
        planned = f"the plan is for {target.device} ({target.arch}, {target.cu_count} CUs)"
        if self.gpu.arch != target.arch:
            raise TuneError(f"{found}, but {planned}; plan again with this GPU's --device")
        if self.gpu.cu_count != target.cu_count:
            raise TuneError(
                f"{found}, but {planned}; plan again with this GPU's --device, "
                f"and --cu-count {self.gpu.cu_count} if it has no profile of its own"
            )
        doubts = []
        # Boards such as the MI300X and MI325X differ only in their memory.
        board = re.match(r"[a-z]*\d*", target.device.lower())
        if board and board[0] not in self.gpu.name.lower().replace(" ", ""):
            doubts.append(f"{found}, and its times will be filed under {target.device}")
        version = target.triton_version
        if version and version.split(".")[:2] != self.triton_version.split(".")[:2]:
            doubts.append(
                f"the plan is for Triton {version} and this is {self.triton_version}, "
                "so some configs may not fit in shared memory"
            )
        return doubts
