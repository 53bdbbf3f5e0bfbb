"""Files for an engine. The fields are those of model.proto, which documents them."""

import os
from dataclasses import dataclass
from pathlib import Path

from tileplan import _export_writer
from tileplan._export_folder import RECORD
from tileplan.devices import Device
from tileplan.errors import PreconditionError, invalid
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
class WrittenExport:
    """Set `folder_variable` to the folder, unless it is empty: that would do harm, or nothing."""

    paths: tuple[str, ...]
    folder_variable: str
    warnings: tuple[str, ...]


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
    shipped_paths: tuple[str, ...] = ()
    weights_fit: bool | None = None

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        force: bool = False,
        engine_dir: str | os.PathLike[str] | None = None,
        ignore_shipped: bool = False,
    ) -> WrittenExport:
        """Stores the files as `tileplan export` does, and raises where that refuses.

        The options are that command's flags. By default the engine is this interpreter's.
        """
        if engine_dir is not None and ignore_shipped:
            raise invalid("ignore_shipped", "is set, and so is engine_dir; give one")
        if self.weights_fit is False and not force:
            raise PreconditionError(
                "this layout does not fit: a rank's weights alone are more than the engine can use "
                "of its GPU. force=True exports it anyway"
            )
        package = None if engine_dir is None else Path(engine_dir)
        try:
            changes, variable, notes = _export_writer.write(
                self, Path(folder), force, package, ignore_shipped
            )
        except OSError as error:
            raise PreconditionError(str(error)) from error
        return WrittenExport((*changes.files, RECORD), variable, (*notes, *self.warnings))
