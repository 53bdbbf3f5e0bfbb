"""Makes a package that runs an engine's two tunable kernels with nothing but torch and Triton.

    python engine_kernels.py INSTALLED_ENGINE_FOLDER OUTPUT_FOLDER

It copies the files of the kernels and their launchers, unchanged. With OUTPUT_FOLDER on
PYTHONPATH, tileplan.tune times them on an NVIDIA machine where the engine cannot be installed.
This file becomes the package's __init__.py, and stands in for the rest of vLLM or SGLang.
"""

import importlib.machinery
import importlib.util
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

FILES = {
    "vllm": (
        "envs.py",
        "model_executor/layers/fused_moe/fused_moe.py",
        "model_executor/layers/fused_moe/utils.py",
        "model_executor/layers/quantization/utils/fp8_utils.py",
        "triton_utils/allocation.py",
    ),
    "sglang": (
        "kernels/numerics.py",
        "kernels/ops/gemm/fp8_kernel.py",
        "kernels/ops/moe/fused_moe_triton_kernels.py",
        "kernels/ops/quantization/fp8_utils.py",
    ),
}


def capability():
    import torch
    import triton

    if triton.knobs.runtime.interpret:
        return 90  # A rehearsal is for an H100.
    major, minor = torch.cuda.get_device_capability()
    return 10 * major + minor


def vllm_facts():
    import triton.language

    platform = SimpleNamespace(
        simple_compile_backend="eager",
        is_cuda=lambda: True,
        is_rocm=lambda: False,
        is_xpu=lambda: False,
        is_device_capability=lambda wanted: capability() == wanted,
        is_device_capability_family=lambda wanted: capability() // 10 == wanted // 10,
    )
    return {
        "vllm.platforms": {"current_platform": platform},
        "vllm.triton_utils": {"triton": triton, "tl": triton.language},
    }


def sglang_facts():
    import triton

    is_sm90 = capability() // 10 == 9
    # The interpreter cannot overlap launches.
    overlaps_launches = capability() >= 90 and not triton.knobs.runtime.interpret
    return {
        "sglang.kernels.jit.utils": {"is_arch_support_pdl": lambda: overlaps_launches},
        "sglang.srt.batch_invariant_ops": {"is_batch_invariant_mode_enabled": lambda: False},
        "sglang.srt.runtime_context": {
            "get_context": lambda: SimpleNamespace(is_config_namespace_published=lambda _: False),
            "get_platform": lambda: SimpleNamespace(is_sm90=is_sm90),
        },
        "sglang.srt.utils": {
            "is_cuda": lambda: True,
            "is_hip": lambda: False,
            "is_gfx1250_supported": lambda: False,
            "is_sm90_supported": lambda: is_sm90,
        },
    }


class StandIns:
    """Imports whatever was not copied as a mock, but for what decides which kernel is built."""

    def __init__(self):
        self._facts = {"vllm": vllm_facts, "sglang": sglang_facts}[__name__]()

    def find_spec(self, name, *_):
        if not name.startswith(f"{__name__}."):
            return None
        path = Path(__file__).parent.parent / f"{name.replace('.', '/')}.py"
        if path.exists():
            return importlib.util.spec_from_file_location(name, path)
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        return mock.MagicMock(__spec__=spec, __path__=[], **self._facts.get(spec.name, {}))

    def exec_module(self, module):
        pass


def copy(installed, output):
    package = output / installed.name
    for name in FILES[installed.name]:
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(installed / name, package / name)
    shutil.copy(__file__, package / "__init__.py")


if __name__ == "__main__":
    copy(*map(Path, sys.argv[1:]))
elif __name__ in FILES:
    sys.meta_path.insert(0, StandIns())
