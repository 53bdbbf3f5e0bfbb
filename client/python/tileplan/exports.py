"""Files for an engine. The fields are those of model.proto, which documents them."""

import os
from dataclasses import dataclass
from pathlib import Path

from tileplan import _export_writer
from tileplan._display import brief
from tileplan._export_folder import RECORD
from tileplan.devices import Device
from tileplan.errors import PreconditionError, invalid
from tileplan.models import Launch


@dataclass(frozen=True, slots=True)
class Gain:
    first_m: int
    last_m: int
    predicted_speedup: float
    is_engine_default: bool


@brief("path kind")
@dataclass(frozen=True, slots=True)
class File:
    """`kind` is "experts", "dense", "aiter_table", "aiter_list" or "record"."""

    path: str
    content: bytes
    kind: str
    gains: tuple[Gain, ...] = ()


@dataclass(frozen=True, slots=True)
class AiterTuner:
    script: str
    list_path: str
    result_path: str
    variable: str
    flags: tuple[str, ...] = ()
    installed_table_command: str = ""


@dataclass(frozen=True, slots=True)
class OmittedGemm:
    name: str
    message: str


@dataclass(frozen=True, slots=True)
class WrittenExport:
    """Set `folder_variable` to the folder, unless it is empty: that would do harm, or nothing.

    `environment` is the launch's, with the full paths of aiter's tables.
    """

    paths: tuple[str, ...]
    folder_variable: str
    warnings: tuple[str, ...]
    environment: tuple[str, ...]


@brief("files folder_variable")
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
    default_paths: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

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
        root = os.path.abspath(folder)
        if self.aiter_tuners and ":" in root:
            raise PreconditionError(
                f"cannot write {folder}: aiter would read a path with a colon as two; "
                "choose another folder"
            )
        package = None if engine_dir is None else Path(engine_dir)
        try:
            changes, variable, warnings = _export_writer.write(
                self, Path(folder), force, package, ignore_shipped
            )
        except OSError as error:
            raise PreconditionError(str(error)) from error
        # What a variable displaces is no news if it is not to be set.
        withheld = () if variable == self.folder_variable else (self.folder_variable,)
        warnings += [each for each in self.warnings if not each.startswith(withheld)]
        environment = tuple(
            each.replace("=", f"={root}/", 1) if each.startswith("AITER_CONFIG_") else each
            for each in self.launch.environment
        )
        return WrittenExport((*changes.files, RECORD), variable, tuple(warnings), environment)
