"""Writes an export where it hides no measured file, as server/local/write_export.cc does.

tests/e2e/test_export_folders.py holds the two equal.
"""

import contextlib
import importlib.util
import json
from pathlib import Path
from typing import TYPE_CHECKING

from tileplan._drafts import locked
from tileplan._export_folder import RECORD, Changes, Folder, down_name, is_laid_out_as_ours

if TYPE_CHECKING:
    from tileplan.exports import ConfigExport

_PACKAGE_BY_FOLDER = {"vllm": "vllm", "model_executor": "vllm", "sglang": "sglang", "srt": "sglang"}
_ENGINE_NAMES = {"vllm": "vLLM", "sglang": "SGLang"}


class _Shipped:
    """The files of configs in an installed engine."""

    def __init__(self, folder: Path, package: str) -> None:
        found = sorted(folder.resolve(strict=True).rglob("*,device_name=*.json"))
        self._paths = [path for path in found if self._package_of(path) in (None, package)]
        if not self._paths:
            cause = (
                f"it is {self._package_of(found[0])}'s" if found else "it holds no file of configs"
            )
            raise FileNotFoundError(
                f"the engine's folder {folder}: {cause}; give the folder of the package {package}"
            )

    @staticmethod
    def _package_of(path: Path) -> str | None:
        return next(filter(None, map(_PACKAGE_BY_FOLDER.get, reversed(path.parent.parts))), None)

    def measured_as(self, name: str) -> bytes | None:
        ours = Path(name)

        def preference(path: Path) -> tuple[bool, list[int]]:
            """As SGLang chooses: the folder of its own Triton, and then the newest."""
            version = [int(part) for part in path.parent.name.split("_") if part.isdecimal()]
            return path.parent.name == ours.parent.name, version

        namesakes = (path for path in self._paths if path.name == ours.name)
        for path in sorted(namesakes, key=preference, reverse=True):
            content, twin = path.read_bytes(), path.with_name(f"{path.name}.tileplan")
            if not (
                twin.read_bytes() == content if twin.exists() else is_laid_out_as_ours(content)
            ):
                return content
        return None


def _find_shipped(package: str) -> _Shipped | None:
    """A package with no configs tells nothing of the engine that will run."""
    spec = importlib.util.find_spec(package)
    with contextlib.suppress(FileNotFoundError):
        if spec and spec.origin:
            return _Shipped(Path(spec.origin).parent, package)
    return None


def write(
    export: "ConfigExport", folder: Path, force: bool, engine_dir: Path | None, ignore_shipped: bool
) -> tuple[Changes, str, list[str]]:
    """Also returns the variable that may be set to the folder, and warnings."""
    files = {file.path: file.content for file in export.files}
    changes = Changes(files.pop(RECORD), files, needless=list(export.default_paths))
    package = json.loads(changes.record)["engine"]
    engine = _ENGINE_NAMES[package]
    experts = [file.path for file in export.files if file.kind == "experts"]
    warnings = []
    if ignore_shipped:
        # vLLM finds a `_down` file by itself, and would pair it with a prediction.
        for name in export.shipped_paths:
            if package == "vllm" and down_name(name) in export.shipped_paths:
                changes.left_out += [name, down_name(name)]
        hidden = [name for name in export.shipped_paths if name not in changes.left_out]
        warnings += [f"This export hides {engine}'s measured file {name}" for name in hidden]
    elif shipped := _Shipped(engine_dir, package) if engine_dir else _find_shipped(package):
        for name in list(files):
            for each in [name, down_name(name)] if name in experts else [name]:
                if (content := shipped.measured_as(each)) is not None:
                    files[each] = content
                    changes.measured.append(each)
            # It was tuned beside the default, and not beside a prediction.
            if down_name(name) in changes.measured and name not in changes.measured:
                changes.needless.append(name)
    else:
        changes.left_out = list(export.shipped_paths)
    dropped = {*changes.left_out, *changes.needless}
    changes.files = {name: each for name, each in files.items() if name not in dropped}
    changes.predicted = [name for name in experts if name not in {*dropped, *changes.measured}]

    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        ledgered = Folder(folder.resolve())
        ledgered.apply(changes, force)

    warnings += [f"Kept the engine's own measured file as {name}" for name in changes.measured]
    warnings += [
        f"Left out {name}: {engine} ships a measured file of that name" for name in changes.left_out
    ]
    warnings += [f"Removed what an earlier export left as {name}" for name in changes.removed]
    if not changes.files.keys() & {*experts, *map(down_name, experts)}:
        return changes, "", warnings
    if hidden := [name for name in changes.left_out if _is_hidden(name, ledgered, package)]:
        warnings.append(
            f"Do not set {export.folder_variable} to this folder, as these measured files would be "
            f"lost: {'; '.join(hidden)}. To keep them, export where Python has the engine, or give "
            "engine_dir."
        )
    return changes, "" if hidden else export.folder_variable, warnings


def _is_hidden(name: str, folder: Folder, package: str) -> bool:
    """Whether the engine would miss its file of that name, if it read the folder."""
    if name.startswith("dense/"):
        return False
    if name in folder.own_files:
        return is_laid_out_as_ours(folder.own_files[name])
    return package == "sglang" and not folder.has(name)
