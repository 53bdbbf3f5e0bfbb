"""The question that is put to an engine."""

import dataclasses
import gzip
import json
from collections.abc import Sequence
from pathlib import Path

from tileplan.describe.faked.boards import DEVICES

ENGINES = ("vllm", "sglang")
GPUS_PER_NODE = 8


@dataclasses.dataclass(frozen=True)
class Case:
    model: str | Path  # A folder with a config.json.
    engine: str
    device: str
    nodes: Sequence[Sequence[str]]  # The flags of each node, without the model.
    environment: Sequence[str] = ()  # Each is NAME=value.
    reserved_bytes: int = 0  # Stands for activations, graphs and buffers.
    release: str | None = None  # None is the one that install.sh installs unasked.

    def __post_init__(self):
        if self.engine not in ENGINES:
            raise ValueError(f"engine is {self.engine!r}; use one of {', '.join(ENGINES)}")
        if self.device not in DEVICES:
            raise ValueError(f"device is {self.device!r}; use one of {', '.join(DEVICES)}")
        if not self.nodes or any(isinstance(flags, str) for flags in self.nodes):
            raise ValueError(f"nodes is {self.nodes!r}; give a list of flags for each node")
        if not all("=" in entry for entry in self.environment):
            raise ValueError(f"environment is {self.environment!r}; give a list of NAME=value")
        if not any(Path(self.model, name).is_file() for name in ("config.json", "config.json.gz")):
            raise ValueError(f"model is {self.model}, which has no config.json")

    def model_files(self):
        """The content of each JSON file of the model, by its name. A file may be gzipped."""
        folder = Path(self.model)
        texts = {file.stem: gzip.decompress(file.read_bytes()) for file in folder.glob("*.json.gz")}
        texts |= {file.name: file.read_bytes() for file in folder.glob("*.json")}
        return {name: json.loads(text) for name, text in texts.items()}

    def servers(self):
        """A case for each server. SGLang's nodes are separate ones unless --nnodes joins them."""
        joined = any(flag.startswith("--nnodes") for flags in self.nodes for flag in flags)
        if joined or self.engine != "sglang":
            return [self]
        return [dataclasses.replace(self, nodes=[flags]) for flags in self.nodes]
