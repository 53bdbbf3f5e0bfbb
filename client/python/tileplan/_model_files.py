"""Finds a model's config, as the tileplan command does."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tileplan.errors import invalid

ModelRef = str | os.PathLike[str] | bytes | Mapping[str, Any]

_MAX_BYTES = 16 << 20
# In huggingface_hub's order.
_CACHE_VARIABLES = {
    "HF_HUB_CACHE": "",
    "HUGGINGFACE_HUB_CACHE": "",
    "HF_HOME": "hub",
    "XDG_CACHE_HOME": "huggingface/hub",
}


def model_files(model: ModelRef) -> dict[str, bytes]:
    """The fields of a Deployment that hold the model's files."""
    if isinstance(model, bytes):
        return {"config_json": model}
    if isinstance(model, Mapping):
        return {"config_json": json.dumps(dict(model), default=str).encode()}
    try:
        config = _find_config(os.fspath(model))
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


def _read_beside(config: Path, *names: str) -> bytes:
    """The file of any of those names. A link to nothing counts, as a cut download leaves one."""
    found = {path: _read(path) for path in map(config.with_name, names) if os.path.lexists(path)}
    for path, content in found.items():
        if not content:
            raise invalid("model", f"has an empty {path}; fetch it again, or remove it")
    if len(set(found.values())) > 1:
        raise invalid("model", f"has both {' and '.join(names)}; remove the wrong one")
    return next(iter(found.values()), b"")


def _read(path: Path) -> bytes:
    with open(path, "rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise invalid("model", f"has {path}, which is over the limit of 16 MiB")
    return content


def _hub_cache() -> Path:
    for variable, below in _CACHE_VARIABLES.items():
        if value := os.environ.get(variable):
            return Path(value, below)
    return Path.home() / ".cache/huggingface/hub"


def _find_config(model: str) -> Path:
    if (path := Path(model)).exists():
        return path / "config.json" if path.is_dir() else path
    repository = _hub_cache() / f"models--{model.replace('/', '--')}"
    if (main := repository / "refs/main").exists():
        return repository / "snapshots" / main.read_text().strip() / "config.json"
    # A download of one commit leaves no ref.
    snapshots = list(repository.glob("snapshots/*"))
    if len(snapshots) == 1:
        return snapshots[0] / "config.json"
    if snapshots:
        raise invalid("model", f"has several snapshots in {repository}; give the folder of one")
    raise invalid(
        "model",
        f"is {model!r}, which is not a file, a folder, or a model in {_hub_cache()}; "
        "tileplan downloads nothing, so fetch its config.json first",
    )
