"""Files for an engine. The fields are those of model.proto, which documents them."""

from dataclasses import dataclass

from tileplan.devices import Device
from tileplan.models import Launch


@dataclass(frozen=True, slots=True)
class File:
    """`kind` is "experts", "dense", "aiter_list" or "record"."""

    path: str
    content: bytes
    kind: str


@dataclass(frozen=True, slots=True)
class AiterTuner:
    script: str
    list_path: str
    result_path: str
    variable: str


@dataclass(frozen=True, slots=True)
class OmittedGemm:
    name: str
    message: str


@dataclass(frozen=True, slots=True)
class ConfigExport:
    files: tuple[File, ...]
    folder_variable: str
    dense_folder_command: str
    aiter_tuners: tuple[AiterTuner, ...]
    omitted_gemms: tuple[OmittedGemm, ...]
    warnings: tuple[str, ...]
    launch: Launch
    device: Device
    fingerprint: str
