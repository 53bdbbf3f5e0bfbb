"""A server of this process's own, for when no address is given and none is running."""

import atexit
import os
import secrets
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tileplan import _fork, _programs
from tileplan.errors import UnavailableError

DEFAULT_ADDRESS = "127.0.0.1:7470"
_START_TIMEOUT_S = 10
_MAX_SOCKET_PATH_BYTES = 107
# Prefixes of the variables that are meant for a shared server, or for its clients.
_NOT_INHERITED = (
    "TILEPLAN_TLS_",
    "TILEPLAN_TOKEN_FILE",
    "TILEPLAN_SOCKET_MODE",
    "TILEPLAN_DRAIN_",
    "TILEPLAN_REQUIRE_GPU",
)


def answers(address: str) -> bool:
    """Whether anything accepts connections there."""
    host, _, port = address.partition(":")
    with socket.socket(socket.AF_UNIX if host == "unix" else socket.AF_INET) as probe:
        probe.settimeout(1)
        return probe.connect_ex(port if host == "unix" else (host, int(port))) == 0


def is_needed() -> bool:
    return _programs.find("tileplan-server") is not None and not answers(DEFAULT_ADDRESS)


class _Server:
    def __init__(self) -> None:
        name = f"tileplan-{secrets.token_hex(8)}.sock"
        path = Path(tempfile.gettempdir(), name)
        if len(bytes(path)) > _MAX_SOCKET_PATH_BYTES or set(str(path)) & set("%?#"):
            path = Path("/tmp", name)
        self.address = f"unix:{path}"
        self.owner_pid = os.getpid()
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        program = _programs.find("tileplan-server") or "tileplan-server"
        variables = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        self._process = subprocess.Popen(
            [program, "--listen", self.address, "--parent-pid", str(self.owner_pid)],
            env=variables | {"TILEPLAN_HTTP_LISTEN": "off"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
            umask=0o077,
            start_new_session=True,  # Ctrl-C is for the parent, which may still need plans.
        )
        atexit.register(self._stop)

    def is_running(self) -> bool:
        if self.owner_pid == os.getpid():
            return self._process.poll() is None
        return answers(self.address)

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_S
        while not answers(self.address):
            if not self.is_running() or time.monotonic() > deadline:
                self._log.seek(0)
                raise UnavailableError(f"tileplan-server did not start: {self._log.read().strip()}")
            time.sleep(0.002)

    def _stop(self) -> None:
        if self.owner_pid == os.getpid():
            _fork.close_connections()  # The server would wait for an idle one to say goodbye.
            self._process.terminate()
            self._process.wait()
        self._log.close()


_server: _Server | None = None


def address() -> str:
    """Starts one if none is running. Forked workers share their parent's while it lives."""
    global _server
    with _fork.lock():
        if _server is None or not _server.is_running():
            try:
                _server = _Server()
            except OSError as error:
                raise UnavailableError(f"tileplan-server did not start: {error}") from error
        server = _server
    server.wait_until_listening()
    return server.address
