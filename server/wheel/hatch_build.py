"""Builds the programs and the extension module with CMake, and puts them in the wheel.

They link to the system's libraries. `./dev wheels` then has repair.py copy those in.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildPrograms(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        prefix = Path(self._scratch.name)
        # A build that is configured already saves compiling everything again.
        build = os.environ.get("TILEPLAN_BUILD_DIR")
        if not build:
            build = str(prefix / "build")
            self._cmake(
                "-B", build, "-DTILEPLAN_BUILD_TESTS=OFF", f"-DPython3_EXECUTABLE={sys.executable}"
            )
        jobs = str(os.cpu_count() or 1)
        targets = "tileplan", "tileplan-server", "tileplan_core"
        self._cmake("--build", build, "--parallel", jobs, "--target", *targets)
        self._cmake(
            "--install", build, "--strip", "--component", "programs", "--prefix", str(prefix)
        )
        for folder in ("bin", "lib"):
            build_data["force_include"][str(prefix / folder)] = f"tileplan_server/{folder}"
        build_data["pure_python"] = False
        build_data["tag"] = "cp310-abi3-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _cmake(self, *arguments: str) -> None:
        subprocess.run(["cmake", *arguments], cwd=self.root, check=True)
