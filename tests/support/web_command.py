"""Runs `tileplan web`."""

import contextlib
import re
import signal
import subprocess

from harness import BIN, PATIENCE_S, environment


@contextlib.contextmanager
def web(*flags, **variables):
    """Gives the address that it prints, and then checks that Ctrl-C ends it quietly."""
    command = [BIN / "tileplan", "web", *map(str, flags)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(**variables), **pipes) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGINT)
            complaints = process.communicate(timeout=PATIENCE_S)[1]
    assert (process.returncode, complaints) == (0, "")
