"""Runs kernels in a child process.

A bad config can abort the compiler, hang, or leave the GPU context unusable. Here that costs
one row and a new child, and the run goes on.
"""

import contextlib
import multiprocessing
import signal
import threading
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

    def compile(self, shape: Shape, config: Config) -> Outcome: ...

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
            method, shape, config = pipe.recv()
            try:
                reply = getattr(measurer, method)(shape, config), True
            except Exception as error:
                # Compiling does not touch the GPU, and asking it would disturb the timing.
                is_usable = method == "compile" or measurer.is_usable()
                reply = Outcome(failure=_summary(error)), is_usable
            pipe.send(reply)


class _Lost(Exception):
    """The child died or hung."""


class _Hung(_Lost):
    pass


class Worker:
    """`start` is called in the child, so it must be picklable."""

    def __init__(self, start: Callable[[], Measurer], timeout_s: float) -> None:
        self._start = start
        self._timeout_s = timeout_s
        self._is_stopped = False
        self._stopping = threading.Lock()
        self._greeting: Machine | str | None = None
        self._spawn()

    def wait_until_ready(self) -> Machine:
        try:
            self._greeting = self._greeting or self._receive(_START_TIMEOUT_S)
        except _Lost as lost:
            self._greeting = f"while loading torch and the kernels, {lost}"
        if isinstance(self._greeting, Machine):
            return self._greeting
        raise TuneError(self._greeting)

    def measure(self, shape: Shape, config: Config) -> Outcome:
        return self._ask("measure", shape, config)

    def compile(self, shape: Shape, config: Config) -> Outcome:
        return self._ask("compile", shape, config)

    def stop(self) -> None:
        """For another thread, to end the call that is waiting."""
        with self._stopping:
            self._is_stopped = True
            self._process.kill()

    def _ask(self, method: str, shape: Shape, config: Config) -> Outcome:
        with self._stopping:
            # A child that could not start is not started again.
            has_ended = isinstance(self._greeting, Machine) and not self._process.is_alive()
            if has_ended and not self._is_stopped:
                self.close()
                self._spawn()
        self.wait_until_ready()
        self._pipe.send((method, shape, config))
        outcome: Outcome
        try:
            outcome, usable = self._receive(self._timeout_s)
        except _Lost as lost:
            outcome, usable = Outcome(failure=str(lost), has_hung=isinstance(lost, _Hung)), False
        if not usable:
            self.close()
        return outcome

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _spawn(self) -> None:
        # Neither a GPU runtime nor gRPC survives a fork.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._start), daemon=True)
        self._process.start()
        theirs.close()
        self._greeting = None

    def _receive(self, timeout_s: float) -> Any:
        if not self._pipe.poll(timeout_s):
            raise _Hung(f"no result came in {timeout_s:g} s")
        try:
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join(timeout_s)
            code = self._process.exitcode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise _Lost(f"the process died ({cause})") from None
