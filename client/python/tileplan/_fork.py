"""Makes a fork safe at any moment.

gRPC survives a fork only if no thread is inside it, and a channel never does. So a fork first
waits for the calls in flight and closes every channel. Both processes then connect afresh.
"""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Protocol

# After this long a fork cuts slow calls short. They are retried.
_PATIENCE_S = 1.0


class Closable(Protocol):
    def close(self) -> None: ...


class _Gate:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.calls = 0
        self.forks = 0


_gate = _Gate()
_connections: weakref.WeakSet[Closable] = weakref.WeakSet()


def lock() -> threading.Condition:
    """Guards all of the package's shared state. A child never inherits it held."""
    return _gate.changed


def close_before_fork(connection: Closable) -> None:
    with lock():
        _connections.add(connection)


def close_connections() -> None:
    with lock():
        for connection in list(_connections):
            connection.close()


@contextlib.contextmanager
def inside_grpc() -> Iterator[None]:
    gate = _gate
    with gate.changed:
        gate.changed.wait_for(lambda: gate.forks == 0)
        gate.calls += 1
    try:
        yield
    finally:
        with gate.changed:
            gate.calls -= 1
            gate.changed.notify_all()


def _before_fork() -> None:
    _gate.changed.acquire()
    _gate.forks += 1
    for _ in range(2):
        _gate.changed.wait_for(lambda: _gate.calls == 0, _PATIENCE_S)
        close_connections()


def _after_fork_in_parent() -> None:
    _gate.forks -= 1
    _gate.changed.notify_all()
    _gate.changed.release()


def _after_fork_in_child() -> None:
    global _gate
    _gate = _Gate()


os.register_at_fork(
    before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
)
