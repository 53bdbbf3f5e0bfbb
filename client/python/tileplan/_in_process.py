"""The server's handlers in this process, for when no address is given and no server is running."""

import functools
import importlib.machinery
import importlib.util
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tileplan import _api, _fork, _programs
from tileplan.errors import ItemError, UnavailableError

DEFAULT_ADDRESS = "127.0.0.1:7470"
# From the folder that holds the programs' own.
_MODULE_PATH = "lib/tileplan/_core.abi3.so"
_MODULE_NAME = "tileplan._core"

# From M, N and K to cycles, which are the largest float if the candidate is not eligible.
Curve = Callable[[int, int, int], float | None]


def is_needed() -> bool:
    return _programs.find("tileplan-server") is not None and not _answers(DEFAULT_ADDRESS)


def _answers(address: str) -> bool:
    host, _, port = address.partition(":")
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((host, int(port))) == 0


class Core:
    """Wraps the extension module of server/embedded, which is safe across threads and forks."""

    def __init__(self, module: Any, programs: Path) -> None:
        self._module = module
        self._core, failure = module.start(bytes(programs / "tileplan-probe"))
        if failure:
            raise UnavailableError(f"tileplan cannot plan in this process: {os.fsdecode(failure)}")

    def call(self, path: str, request: bytes, timeout_s: float) -> bytes | ItemError:
        reply: bytes
        reply, failure = self._module.answer(self._core, path.split("/")[-1], request, timeout_s)
        return ItemError.of(_api.message_class("Error").FromString(failure)) if failure else reply

    def prepare(self, request: bytes) -> object | None:
        """Reads a SelectKernelsRequest that has no problems. If it gives None, use `call`."""
        prepared: object = self._module.prepare(self._core, request)
        return prepared

    def rank(self, prepared: object, gemm_format: bytes, m: int, n: int, k: int) -> bytes | None:
        """The Ranking of `gemm_format`, a Problem, at these sizes. If it gives None, use `call`."""
        try:
            ranking: bytes | None = self._module.rank(self._core, prepared, gemm_format, m, n, k)
        except (TypeError, OverflowError):
            return None
        return ranking

    def curve(self, prepared: object, gemm_format: bytes) -> Curve | None:
        """For a request that asks Origami about one candidate. Either may give None, as above."""
        curve = self._module.curve(self._core, prepared, gemm_format)
        return None if curve is None else functools.partial(self._module.cycles, curve)


_module: Any = None
_core: Core | None = None


def core() -> Core:
    """The process has one. It reads its variables, such as TILEPLAN_CALIBRATION, as it starts."""
    global _core, _module
    with _fork.lock():
        if _core is None:
            programs = Path(_programs.find("tileplan-server") or "").resolve().parent
            _module = _module or _load(programs.parent / _MODULE_PATH)
            _core = Core(_module, programs)
        return _core


def _load(path: Path) -> Any:
    loader = importlib.machinery.ExtensionFileLoader(_MODULE_NAME, str(path))
    try:
        module = importlib.util.module_from_spec(
            importlib.machinery.ModuleSpec(_MODULE_NAME, loader, origin=str(path))
        )
    except ImportError as error:
        raise UnavailableError(
            f"no server answers at {DEFAULT_ADDRESS}, and tileplan cannot plan in this process: "
            f"{error}. Install the tileplan-server wheel of this release into this Python"
        ) from error
    _fork.pause_for_forks(module)
    return module
