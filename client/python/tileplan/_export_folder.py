"""An export's folder, its ledger and its record, as in server/local/folder.cc and records.cc."""

import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tileplan._drafts import RefusedError, replace_files

RECORD = "tileplan-export.json"
_LEDGER = ".tileplan.sha256"
_MAX_EXISTING_BYTES = 16 << 20
_MEASURED = "the engine's own"
_UNRECORDED = "an earlier export's"
_WAY_OUT = "choose another folder, or replace it with force=True, which is the command's --force"


def is_laid_out_as_ours(content: bytes) -> bool:
    """The engines' tuners put each key on a line of its own."""
    return b'\n  "1": {"BLOCK_SIZE_M"' in content


def down_name(name: str) -> str:
    """The second GEMM of experts may have a file of its own, beside the first's."""
    return name.removesuffix(".json") + "_down.json"


@dataclass
class Changes:
    """What one export means to do to a folder."""

    record: bytes
    files: dict[str, bytes]
    measured: list[str] = field(default_factory=list)  # Files that are the engine's own.
    left_out: list[str] = field(default_factory=list)  # Predictions that would hide one.
    needless: list[str] = field(default_factory=list)  # Those that would hold only the default.
    predicted: list[str] = field(default_factory=list)  # Of the experts' files.
    removed: list[str] = field(default_factory=list)


def _plain_content(path: Path) -> bytes | None:
    """None for a link, a pipe or the like."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_EXISTING_BYTES:
        return None
    return path.read_bytes() if os.access(path, os.R_OK) else None


def _ledger_line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n"


def _head_of(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in ("note", "files")}


def _other_users(entry: dict[str, Any], head: dict[str, Any]) -> list[dict[str, Any]]:
    """The exports of other models that wrote a file."""
    digests = {key: head[key] for key in ("model_sha256", "config_sha256") if key in head}
    return [
        user
        for user in entry.get("exports", [])
        if all(user.get(key) != digest for key, digest in digests.items())
    ]


class Folder:
    """The caller holds its lock."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # The files that are still as tileplan wrote them.
        self.own_files: dict[str, bytes] = {}
        for line in os.fsdecode(_plain_content(root / _LEDGER) or b"").splitlines():
            name = line.partition("  ")[2]
            content = _plain_content(root / name) if self._is_inside(name) else None
            if content is not None and _ledger_line(name, content) == f"{line}\n":
                self.own_files[name] = content

    def has(self, name: str) -> bool:
        return self._is_inside(name) and os.path.lexists(self._root / name)

    def apply(self, changes: Changes, force: bool) -> None:
        self._reconcile(changes, force)
        files = {RECORD: changes.record, **changes.files}
        self._check_replaceable(_LEDGER, b"", force=True)
        for name, content in files.items():
            self._check_replaceable(name, content, force)
        # With both the old content and the new, so that a run may be cut short anywhere.
        self._write({_LEDGER: self._ledger(files), **files})
        self.own_files |= files
        for name in changes.removed:
            (self._root / name).unlink()
            del self.own_files[name]
        self._write({_LEDGER: self._ledger({})})

    def _write(self, files: dict[str, bytes]) -> None:
        replace_files(self._root, {self._root / name: content for name, content in files.items()})

    def _ledger(self, coming: dict[str, bytes]) -> bytes:
        lines = {_ledger_line(*each) for each in [*self.own_files.items(), *coming.items()]}
        return os.fsencode("".join(sorted(lines)))

    def _is_inside(self, name: str) -> bool:
        """A path comes from a server, and a folder on the way may be a link."""
        if re.search(r"[\x00-\x1f\x7f]", name) or name.rpartition("/")[2] in ("", ".", ".."):
            return False
        return Path(os.path.realpath((self._root / name).parent)).is_relative_to(self._root)

    def _check_replaceable(self, name: str, content: bytes, force: bool) -> None:
        path = self._root / name
        if not self._is_inside(name):
            raise RefusedError(path, "that leads out of the folder")
        if not os.path.lexists(path):
            return
        if not (path.is_symlink() or path.is_file()):
            raise RefusedError(path, "it is a folder, a pipe, a socket or a device")
        if not (force or name in self.own_files or _plain_content(path) == content):
            loss = "tileplan did not write the file that is there, or it has been edited"
            raise RefusedError(path, f"{loss}; {_WAY_OUT}")

    def _earlier_entries(self) -> dict[str, Any]:
        record = json.loads(self.own_files.get(RECORD, b'{"files": {}}'))
        entries = {name: entry for name, entry in record["files"].items() if self.has(name)}
        for entry in entries.values():
            entry.setdefault("exports", [_head_of(record)])
        for name in sorted(self.own_files.keys() - {RECORD}):
            entry = entries.setdefault(name, {"source": _UNRECORDED, "exports": []})
            if entry["source"] == _MEASURED and is_laid_out_as_ours(self.own_files[name]):
                entry["source"] = _UNRECORDED
        return entries

    def _reconcile(self, changes: Changes, force: bool) -> None:
        record = json.loads(changes.record)
        head, entries, earlier = _head_of(record), record["files"], self._earlier_entries()
        entries |= {name: {"source": _MEASURED} for name in changes.measured}
        stale = [*changes.left_out, *changes.needless]
        for name in stale:
            entries.pop(name, None)
        stale = [name for name in stale if is_laid_out_as_ours(self.own_files.get(name, b""))]
        for name in [*stale, *map(down_name, changes.predicted)]:
            if name in self.own_files and name in earlier and not _other_users(earlier[name], head):
                changes.removed.append(name)
                del earlier[name]
        for name, content in changes.files.items():
            users = _other_users(earlier.pop(name, {}), head)
            if not users or name not in self.own_files:
                continue
            if self.own_files[name] == content:
                entries[name]["exports"] = [*users, head]
            elif not force:
                kind = users[0]["model_type"]
                loss = f"the one in the folder is for another model, of type {kind!r}"
                raise RefusedError(name, f"{loss}; {_WAY_OUT}")
        entries |= earlier
        changes.record = (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode()
