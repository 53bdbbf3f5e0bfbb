"""Runs a Python worker that was given no server, with the built programs on its PATH."""

import contextlib
import functools
import socket
import subprocess
import sys
import textwrap

from harness import BIN, BUILD, PATIENCE_S, environment

# Python itself is not built with the sanitizers, whose library must be the first.
IS_SANITIZED = BUILD.name == "sanitizers"


@contextlib.contextmanager
def closed_address():
    """A port of ours that takes no connection, to stand for the default address."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@functools.cache
def _sanitizer_variables():
    names = ("libasan.so", "libstdc++.so")
    paths = [subprocess.check_output(["g++", f"-print-file-name={n}"], text=True) for n in names]
    return {"LD_PRELOAD": " ".join(map(str.strip, paths)), "ASAN_OPTIONS": "detect_leaks=0"}


def run(script, default_address=None, python=sys.executable, first="", **variables):
    """Returns what it printed to either stream. It has `client`, and must exit with 0."""
    variables = {"PATH": BIN} | (_sanitizer_variables() if IS_SANITIZED else {}) | variables
    with closed_address() as closed:
        lines = [
            first,
            "import os, signal, sys, threading, time, tileplan",
            f"tileplan._in_process.DEFAULT_ADDRESS = {default_address or closed!r}",
            "client = tileplan.Client()",
            textwrap.dedent(script),
        ]
        result = subprocess.run(
            [python, "-Wignore::DeprecationWarning", "-uc", "\n".join(lines)],
            env=environment(**variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=2 * PATIENCE_S,
        )
    assert result.returncode == 0, result.stdout
    return result.stdout
