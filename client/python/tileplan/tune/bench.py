"""Compiles, or checks and times, one config after another, in the worker process."""

import functools
import os
import time
from dataclasses import replace

import torch
import triton

from tileplan.tune.launchers import load_launcher
from tileplan.tune.machine import OWN_KERNELS, Machine, find_gpu, installed_kernels
from tileplan.tune.operands import Matrix, SaidToBeOnGpu, Storage
from tileplan.tune.plan import Config, Shape
from tileplan.tune.results import Outcome
from tileplan.tune.timing import Timer
from tileplan.tune.workloads import Workload, make_workload

# Of the largest output. Rounding to bf16 costs up to 0.4%, and Hopper sums FP8 in fewer bits.
_TOLERANCE = 0.02
_MOST_COPIES = 32
_MEMORY_SHARE_FOR_COPIES = 0.5


class Bench:
    def __init__(self, kernels: str | None) -> None:
        torch.set_num_threads(1)  # The other cores are compiling.
        gpu = find_gpu()
        self.machine = Machine(gpu, triton.__version__, kernels or installed_kernels())
        names = {OWN_KERNELS, self.machine.kernels}
        self._launchers = {name: load_launcher(name) for name in names}
        self._storage = Storage.on("cuda", gpu.arch) if gpu else Storage.on("cpu", None)
        self._workload: Workload | None = None
        self._copies: list[list[Matrix]] = []

    def measure(self, shape: Shape, config: Config) -> Outcome:
        workload = self._workload_of(shape, self._storage)
        launch = workload.prepare(config)
        if not (error := workload.error(launch)) <= _TOLERANCE:
            return Outcome(failure=f"wrong result: off by {error:.0%} of the largest output")
        if self.machine.gpu is None:
            started = time.perf_counter()
            launch(workload.weights)
            return Outcome(1e6 * (time.perf_counter() - started), 1)
        is_first = not self._copies
        # Copied only now, so that the check's own tensors have been counted as in use.
        self._copies = self._copies or _copies_of(workload.weights)
        launches = [functools.partial(launch, each) for each in self._copies]
        if is_first:
            # The clocks have yet to settle, and the first config of a problem is always the pick.
            self._timer.time(launches)
        return self._timer.time(launches)

    def compile(self, shape: Shape, config: Config) -> Outcome:
        """Fills Triton's cache on disk. A process that has done so can launch nothing."""
        _compile_in_place_of_launching()
        workload = self._workload_of(shape, replace(self._storage, device="meta"))
        weights = [replace(w, values=w.values.as_subclass(SaidToBeOnGpu)) for w in workload.weights]
        workload.prepare(config)(weights)
        return Outcome()

    def is_usable(self) -> bool:
        """After a bad memory access, every later call in the process fails."""
        try:
            return float(torch.ones(1, device=self._storage.device).sum()) == 1
        except RuntimeError:
            return False

    @functools.cached_property
    def _timer(self) -> Timer:
        return Timer("cuda")

    def _workload_of(self, shape: Shape, storage: Storage) -> Workload:
        if self._workload is None or self._workload.shape != shape:
            self._workload, self._copies = None, []  # Two shapes may not fit together.
            torch.cuda.empty_cache()
            launcher = self._launchers[self.machine.variant(shape)]
            self._workload = make_workload(shape, storage, launcher)
        return self._workload


@functools.cache
def _compile_in_place_of_launching() -> None:
    os.nice(19)  # The timing process must never wait for a core.
    triton.JITFunction.__getitem__ = lambda kernel, grid: functools.partial(
        kernel.run, grid=grid, warmup=True
    )
    # Asking for the real stream would take a context, and its memory, on the GPU.
    triton.runtime.driver.active.get_current_stream = lambda _: 0


def _copies_of(weights: list[Matrix]) -> list[list[Matrix]]:
    free_bytes, _ = torch.cuda.mem_get_info()
    fitting = int(free_bytes * _MEMORY_SHARE_FOR_COPIES) // sum(each.size_bytes for each in weights)
    clone_count = min(_MOST_COPIES - 1, fitting)
    return [weights, *([each.clone() for each in weights] for _ in range(clone_count))]
