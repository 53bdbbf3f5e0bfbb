"""Compiles configs on the spare cores, ahead of the one process that times them.

The kernels reach it through Triton's cache on disk. So nothing here is needed for a right result:
what fails to compile is tried again by the timing process, which records the cause.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from tileplan.tune.plan import Config, Shape, TuneError
from tileplan.tune.results import Outcome
from tileplan.tune.worker import Measurer, Worker

Case = tuple[Shape, Config]

# Each holds torch and an engine in memory, and more would only wait for the GPU.
_MOST_COMPILERS = 16


def spare_cores() -> int:
    return min(len(os.sched_getaffinity(0)) - 1, _MOST_COMPILERS)


class Compilers:
    def __init__(self, start: Callable[[], Measurer], timeout_s: float, count: int) -> None:
        self._workers = [Worker(start, timeout_s) for _ in range(count)]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(max(count, 1))

    def compile(self, cases: Iterable[Case]) -> list[Future[Outcome]]:
        """Works through `cases` in order."""
        return [self._threads.submit(self._compile, case) for case in cases]

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def _compile(self, case: Case) -> Outcome:
        if not self._workers:
            return Outcome()
        worker = self._idle.get()
        try:
            return worker.compile(*case)
        except (TuneError, OSError) as error:
            return Outcome(failure=str(error))
        finally:
            self._idle.put(worker)
