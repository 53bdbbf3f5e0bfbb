"""Reads the folder that `tileplan export` wrote, as an engine would."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tileplan.tune.plan import Config, Job, Shape, Target, TuneError

_RECORD = "tileplan-export.json"
_DTYPES = {"bf16": "bf16", "f16": "fp16", "f8": "fp8", "f8_fnuz": "fp8", "i8": "int8"}


@dataclass
class Export:
    # Experts come first, as they take most of a model's time.
    configs: dict[Shape, Config] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    engine: str = ""
    device: str = ""
    cu_count: int = 0

    def check(self, target: Target) -> None:
        if self.configs and self.cu_count != target.cu_count:
            raise TuneError(
                f"the export is for {self.device!r} ({self.cu_count} CUs), and would be timed on "
                f"{target.device} ({target.cu_count} CUs); export again for that GPU"
            )


def read_export(folder: Path, tokens: Sequence[int]) -> Export:
    path = folder / _RECORD
    try:
        record = json.loads(path.read_bytes())
        files = record["files"]
        export = Export(**{key: record[key] for key in ("engine", "device", "cu_count")})
        for name in sorted(files, key=lambda name: name.startswith("dense/")):
            if not any(each.items() <= record.items() for each in files[name].get("exports", [{}])):
                export.notices.append(f"left out {name!r}: it is not of the folder's last export")
            elif files[name]["source"] != "predicted":
                export.notices.append(f"left out {name!r}: it is {files[name]['source']}")
            elif "problem" not in files[name]:
                raise TuneError(f"{path} does not give its files' shapes; export again")
            elif weight := _weight_of(files[name]["problem"]):
                _add(folder / name, weight, tokens, export)
            else:
                export.notices.append(f"left out {name!r}: its types cannot be timed")
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TuneError(f"{path} is not the record of an export: {error!r}") from error
    if not export.configs:
        raise TuneError("; ".join([f"{folder} has no configs to time", *export.notices]))
    return export


def _weight_of(problem: Any) -> Shape | None:
    dtype, block = _DTYPES.get(problem["a_dtype"]), problem["scale_block_k"]
    is_alike = problem["a_dtype"] == problem["b_dtype"] and problem["scale_block_n"] == block
    if not (dtype and is_alike) or (block and dtype != "fp8"):
        return None
    experts, local = problem["expert_count"], problem["local_expert_count"]
    routing = experts, problem["experts_per_token"], 0 if local == experts else local
    return Shape(1, problem["n"], problem["k"], dtype, block, *routing, problem["ungated"])


def _add(path: Path, weight: Shape, tokens: Sequence[int], export: Export) -> None:
    try:
        table = {int(key): config for key, config in json.loads(path.read_bytes()).items()}
        configs = {
            replace(weight, m=m): table[min(table, key=lambda key: abs(key - m))] for m in tokens
        }
        Job(weight, list(configs.values()), None)  # It checks their keys and values.
    except (AttributeError, TypeError, ValueError, TuneError) as error:
        raise TuneError(f"{path} is not a file of configs: {error}") from error
    # A file is written under each spelling of the device, and only one of them can be checked.
    if any(export.configs.setdefault(shape, each) != each for shape, each in configs.items()):
        export.notices.append(f"left out {path.name!r}: it differs from its copy of another name")
