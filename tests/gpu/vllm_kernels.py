"""Makes a package that runs vLLM's two tunable kernels with nothing but torch and Triton.

    python vllm_kernels.py INSTALLED_VLLM_FOLDER OUTPUT_FOLDER

It copies the files of the kernels and their launchers, unchanged. With OUTPUT_FOLDER on
PYTHONPATH, tileplan.tune times them on an NVIDIA machine where vLLM cannot be installed. This
file becomes the package's __init__.py, and stands in for the rest of vLLM.
"""

import importlib.machinery
import importlib.util
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

FILES = (
    "envs.py",
    "model_executor/layers/fused_moe/fused_moe.py",
    "model_executor/layers/fused_moe/utils.py",
    "model_executor/layers/quantization/utils/fp8_utils.py",
    "triton_utils/allocation.py",
)


class StandIns:
    """Imports whatever was not copied as a mock, but for what decides which kernel is built."""

    def __init__(self):
        import torch
        import triton.language

        def capability():
            if triton.knobs.runtime.interpret:
                return 90  # A rehearsal is for an H100.
            major, minor = torch.cuda.get_device_capability()
            return 10 * major + minor

        platform = SimpleNamespace(
            simple_compile_backend="eager",
            is_cuda=lambda: True,
            is_rocm=lambda: False,
            is_xpu=lambda: False,
            is_device_capability=lambda wanted: capability() == wanted,
            is_device_capability_family=lambda wanted: capability() // 10 == wanted // 10,
        )
        self._real = {
            "vllm.platforms": {"current_platform": platform},
            "vllm.triton_utils": {"triton": triton, "tl": triton.language},
        }

    def find_spec(self, name, *_):
        if not name.startswith("vllm."):
            return None
        path = Path(__file__).parent.parent / f"{name.replace('.', '/')}.py"
        if path.exists():
            return importlib.util.spec_from_file_location(name, path)
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        return mock.MagicMock(__spec__=spec, __path__=[], **self._real.get(spec.name, {}))

    def exec_module(self, module):
        pass


def copy(installed, output):
    for name in FILES:
        (output / "vllm" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(installed / name, output / "vllm" / name)
    shutil.copy(__file__, output / "vllm/__init__.py")


if __name__ == "__main__":
    copy(*map(Path, sys.argv[1:]))
elif __name__ == "vllm":
    sys.meta_path.insert(0, StandIns())
