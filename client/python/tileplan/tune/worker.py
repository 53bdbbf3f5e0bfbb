"""Runs kernels in a child process.

A bad config can abort the compiler, hang, or leave the GPU context unusable. Here that costs
one row and a new child, and the run goes on.
"""

import contextlib
import multiprocessing
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, Protocol

from tileplan.tune.machine import Machine
from tileplan.tune.plan import Config, Shape, TuneError
from tileplan.tune.results import Outcome

# Importing an engine from a cold network disk takes minutes.
_START_TIMEOUT_S = 900


class Measurer(Protocol):
    machine: Machine

    def measure(self, shape: Shape, config: Config) -> Outcome: ...

    def is_usable(self) -> bool: ...


def open_bench(kernels: str | None) -> Measurer:
    try:
        from tileplan.tune.bench import Bench
    except ImportError as error:
        raise TuneError(
            f"timing needs torch and Triton: {error}. To time on another machine, use --bundle"
        ) from error
    return Bench(kernels)


def _summary(error: Exception) -> str:
    # Triton's compile errors open with an excerpt of the kernel, and end with the cause.
    lines = str(error).strip().splitlines() or [""]
    return f"{type(error).__name__}: {lines[-1 if hasattr(error, 'src') else 0]}"


def _serve(pipe: Connection, start: Callable[[], Measurer]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    try:
        measurer = start()
    except Exception as error:
        pipe.send(str(error) if isinstance(error, TuneError) else _summary(error))
        return
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send(measurer.machine)
        while True:
            shape, config = pipe.recv()
            try:
                reply = measurer.measure(shape, config), True
            except Exception as error:
                reply = Outcome(failure=_summary(error)), measurer.is_usable()
            pipe.send(reply)


class _Lost(Exception):
    """The child died or hung."""


class Worker:
    """`start` is called in the child, so it must be picklable."""

    def __init__(self, start: Callable[[], Measurer], timeout_s: float) -> None:
        self._start = start
        self._timeout_s = timeout_s
        self.machine = self._spawn()

    def measure(self, shape: Shape, config: Config) -> Outcome:
        if not self._process.is_alive():
            self.close()
            self._spawn()
        self._pipe.send((shape, config))
        outcome: Outcome
        try:
            outcome, usable = self._receive(self._timeout_s)
        except _Lost as lost:
            outcome, usable = Outcome(failure=str(lost)), False
        if not usable:
            self.close()
        return outcome

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _spawn(self) -> Machine:
        # Neither a GPU runtime nor gRPC survives a fork.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._start), daemon=True)
        self._process.start()
        theirs.close()
        try:
            greeting = self._receive(_START_TIMEOUT_S)
        except _Lost as lost:
            greeting = f"while loading torch and the kernels, {lost}"
        except KeyboardInterrupt:
            self.close()
            raise
        if isinstance(greeting, Machine):
            return greeting
        self.close()
        raise TuneError(greeting)

    def _receive(self, timeout_s: float) -> Any:
        if not self._pipe.poll(timeout_s):
            raise _Lost(f"no result came in {timeout_s:g} s")
        try:
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join(timeout_s)
            code = self._process.exitcode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise _Lost(f"the process died ({cause})") from None
