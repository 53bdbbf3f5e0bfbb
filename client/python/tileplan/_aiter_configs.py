"""Reads the files of aiter's two tables for dense block FP8."""

import importlib.util
import re
from pathlib import Path

from tileplan.errors import invalid

_TABLE = "a8w8_blockscale_(bpreshuffle_)?tuned_gemm"
_NAME = re.compile(rf"({_TABLE}|model_configs/(?!.*untuned).*{_TABLE}.*)\.csv")


def installed_folder() -> Path | None:
    """That of this interpreter's aiter, which is not imported."""
    spec = importlib.util.find_spec("aiter")
    return Path(spec.origin).parent / "configs" if spec and spec.origin else None


def read_tables(folder: Path) -> list[dict[str, str | bytes]]:
    below = folder / "model_configs"
    try:
        paths = [*folder.iterdir(), *(below.iterdir() if below.exists() else ())]
        names = filter(_NAME.fullmatch, sorted(str(path.relative_to(folder)) for path in paths))
        tables: list[dict[str, str | bytes]] = [
            {"name": name, "content": (folder / name).read_bytes()} for name in names
        ]
    except OSError as error:
        raise invalid("aiter_configs", f"cannot be read: {error}") from error
    if not tables:
        raise invalid(
            "aiter_configs",
            f"has no a8w8_blockscale_tuned_gemm.csv in {folder}; "
            "give the folder configs of the package aiter",
        )
    return tables
