"""Finds a model's config, as the tileplan command does."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tileplan._hub import snapshot_of
from tileplan.errors import invalid

ModelRef = str | os.PathLike[str] | bytes | Mapping[str, Any]

_MAX_BYTES = 16 << 20


def model_files(model: ModelRef, revision: str | None = None) -> dict[str, bytes]:
    """The fields of a Deployment that hold the model's files."""
    if isinstance(model, bytes):
        return {"config_json": model}
    if isinstance(model, Mapping):
        return {"config_json": json.dumps(dict(model), default=str).encode()}
    try:
        config = find_config(os.fspath(model), revision)
        return {
            "config_json": _read(config),
            "hf_quant_config_json": _read_beside(config, "hf_quant_config.json"),
            "quantize_config_json": _read_beside(
                config, "quant_config.json", "quantize_config.json"
            )
            or _read_beside(config, "quantization_config.json"),
        }
    except OSError as error:
        raise invalid("model", f"cannot be read: {error}") from error


def description_bytes(description: ModelRef | None) -> bytes | None:
    if description is None:
        return None
    if isinstance(description, Mapping):
        return json.dumps(dict(description)).encode()
    try:
        content = (
            description
            if isinstance(description, bytes)
            else _read(Path(description), "description")
        )
    except OSError as error:
        raise invalid("description", f"cannot be read: {error}") from error
    if not content:
        raise invalid("description", "is empty; describe the model again")
    return content


def _read_beside(config: Path, *names: str) -> bytes:
    """The file of any of those names. A link to nothing counts, as a cut download leaves one."""
    found = {path: _read(path) for path in map(config.with_name, names) if os.path.lexists(path)}
    for path, content in found.items():
        if not content:
            raise invalid("model", f"has an empty {path}; fetch it again, or remove it")
    if len(set(found.values())) > 1:
        raise invalid("model", f"has both {' and '.join(names)}; remove the wrong one")
    return next(iter(found.values()), b"")


def _read(path: Path, field: str = "model") -> bytes:
    with open(path, "rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise invalid(field, f"has {path}, which is over the limit of 16 MiB")
    return content


def find_config(model: str, revision: str | None = None) -> Path:
    if not (path := Path(model)).exists():
        return snapshot_of(model, revision, _MAX_BYTES) / "config.json"
    if revision:
        raise invalid(
            "revision", f"is for a name on the Hugging Face Hub, and {model!r} is a path here"
        )
    return path / "config.json" if path.is_dir() else path
