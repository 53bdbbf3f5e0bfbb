"""Makes a fork safe at any moment.

gRPC survives a fork only if no thread is inside it, and a channel never does. So a fork first
waits for the calls in flight, closes every channel and lets gRPC stop. Both processes then connect
afresh. Calls that are answered in this process only pause.
"""

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

# After this long a fork cuts slow calls short. They are retried.
_PATIENCE_S = 1.0
# The start of their names.
_GRPC_THREADS = (b"grpc_", b"event_engine", b"lifeguard")


class Closable(Protocol):
    def close(self) -> None: ...


class Pausable(Protocol):
    def before_fork(self) -> None: ...

    def after_fork_in_parent(self) -> None: ...

    def after_fork_in_child(self) -> None: ...


class _Gate:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.calls = 0
        self.forks = 0
        self.used_grpc = False  # Since the last fork.


_gate = _Gate()
_connections: weakref.WeakSet[Closable] = weakref.WeakSet()
_pausables: list[Pausable] = []


def lock() -> threading.Condition:
    """Guards all of the package's shared state. A child never inherits it held."""
    return _gate.changed


def close_before_fork(connection: Closable) -> None:
    with lock():
        _connections.add(connection)


def pause_for_forks(pausable: Pausable) -> None:
    with lock():
        _pausables.append(pausable)


@contextlib.contextmanager
def inside_grpc() -> Iterator[None]:
    gate = _gate
    with gate.changed:
        gate.changed.wait_for(lambda: gate.forks == 0)
        gate.calls += 1
        gate.used_grpc = True
    try:
        yield
    finally:
        with gate.changed:
            gate.calls -= 1
            gate.changed.notify_all()


def _grpc_has_threads() -> bool:
    """True also when in doubt: a thread that ends as we look may have started another.

    A listing of threads is no snapshot, but the kernel's count is. If as many threads were listed
    before the count and still have a name after it, they were all that there was.
    """
    try:
        threads = set(Path("/proc/self/task").iterdir())
        status = Path("/proc/self/status").read_bytes()
        names = [(thread / "comm").read_bytes() for thread in threads]
    except OSError:
        return True
    is_whole = b"\nThreads:\t%d\n" % len(threads) in status
    return not is_whole or any(name.startswith(_GRPC_THREADS) for name in names)


def _let_grpc_stop() -> None:
    """After its last channel closes, gRPC stops on a thread of its own, and offers no way to wait.

    A fork in the midst of that hangs the child or the parent. If other code keeps gRPC running,
    there is no such moment, and this gives up.
    """
    give_up = time.monotonic() + _PATIENCE_S
    while _grpc_has_threads() and time.monotonic() < give_up:
        time.sleep(0.0005)


def _before_fork() -> None:
    _gate.changed.acquire()
    _gate.forks += 1
    for _ in range(2):
        _gate.changed.wait_for(lambda: _gate.calls == 0, _PATIENCE_S)
        for connection in list(_connections):
            connection.close()
    if _gate.used_grpc:
        _gate.used_grpc = False
        _let_grpc_stop()
    for each in _pausables:
        each.before_fork()


def _after_fork_in_parent() -> None:
    for each in _pausables:
        each.after_fork_in_parent()
    _gate.forks -= 1
    _gate.changed.notify_all()
    _gate.changed.release()


def _after_fork_in_child() -> None:
    global _gate
    _gate = _Gate()
    for each in _pausables:
        each.after_fork_in_child()


os.register_at_fork(
    before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
)
