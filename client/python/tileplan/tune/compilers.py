"""Compiles configs on the spare cores, ahead of the one process that times them.

The kernels reach it through Triton's cache on disk. So nothing here is needed for a right result:
what fails to compile is tried again by the timing process, which records the cause.
"""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable

from tileplan.tune.plan import Config, Shape, TuneError
from tileplan.tune.worker import Measurer, Worker

Case = tuple[Shape, Config]

# Each holds torch and an engine in memory, and more would only wait for the GPU.
_MOST_COMPILERS = 16


def spare_cores() -> int:
    return min(len(os.sched_getaffinity(0)) - 1, _MOST_COMPILERS)


class Compilers:
    def __init__(self, start: Callable[[], Measurer], timeout_s: float, count: int) -> None:
        self._start = start
        self._timeout_s = timeout_s
        self._count = count
        self._queue: deque[tuple[Case, threading.Event]] = deque()
        self._threads: dict[Worker, threading.Thread] = {}

    def compile(self, cases: Iterable[Case]) -> list[threading.Event]:
        """Works through `cases` in order. A case's event is set when it need not be waited for."""
        self._queue.extend((case, threading.Event()) for case in cases)
        events = [event for _, event in self._queue]
        for _ in range(min(self._count, len(events))):
            worker = Worker(self._start, self._timeout_s)
            self._threads[worker] = threading.Thread(target=self._work, args=(worker,), daemon=True)
            self._threads[worker].start()
        if not self._threads:
            self._give_up()
        return events

    def close(self) -> None:
        self._queue.clear()
        for worker in self._threads:
            worker.stop()
        for worker, thread in self._threads.items():
            thread.join()
            worker.close()

    def _work(self, worker: Worker) -> None:
        with contextlib.suppress(IndexError):
            while True:
                case, event = self._queue.popleft()
                try:
                    worker.compile(*case)
                except (TuneError, OSError):
                    self._give_up()
                finally:
                    event.set()

    def _give_up(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._queue.popleft()[1].set()
