"""Finds tileplan's programs."""

import importlib.util
import shutil
from pathlib import Path


def find(name: str) -> str | None:
    """Looks in the tileplan-server wheel, and then on the PATH."""
    wheel = importlib.util.find_spec("tileplan_server")
    if wheel and wheel.origin:
        return str(Path(wheel.origin).parent / "bin" / name)
    return shutil.which(name)
