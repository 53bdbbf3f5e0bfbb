"""Compiles the API into a descriptor set, from which the client makes its message classes.

Unlike generated modules, that loads on every Protobuf from 4 on, whichever protoc made it.
"""

from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileApi(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        protos = (Path(self.root) / "proto").resolve()
        output = Path(self.root) / "tileplan" / "api.binpb"
        files = sorted(str(path) for path in protos.glob("tileplan/**/*.proto"))
        options = [f"-I{protos}", "--include_imports", f"--descriptor_set_out={output}"]
        if protoc.main(["protoc", *options, *files]) != 0:
            raise RuntimeError(f"protoc could not compile {protos}")
