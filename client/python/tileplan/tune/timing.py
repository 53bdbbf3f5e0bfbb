"""Times launches on the GPU, as a model's layers would meet them.

Python takes longer to launch a small GEMM than the GPU to run it, so launches are replayed from
a graph, many to a replay. A layer's weights are never in cache when its turn comes, so each
launch in the graph has its own copy of them, and the caches are emptied before each replay.
"""

import gc
import math
import statistics
from collections.abc import Callable, Sequence

import torch

from tileplan.tune.results import Outcome

# Four times the largest cache, the 256 MiB of an MI300X.
_EVICTION_BYTES = 1 << 30
# A replay this long makes its own cost, of some microseconds, negligible.
_REPLAY_US = 2000
_BUDGET_US = 50_000
_FEWEST_SAMPLES = 3
_MOST_SAMPLES = 20
# If the first few samples are this close together, more would not move their median.
_FIRST_SAMPLES = 5
_STEADY = 1.01


class Timer:
    def __init__(self, device: str) -> None:
        self._evictor = torch.zeros(_EVICTION_BYTES // 4, dtype=torch.float32, device=device)

    def time(self, launches: Sequence[Callable[[], object]]) -> Outcome:
        """The median time of one of `launches`, which are compiled and differ only in weights."""
        rough_us = min(self._sample_us(_capture(launches[:1]), 2))
        launches = launches[: math.ceil(_REPLAY_US / rough_us)]
        affordable = int(_BUDGET_US / (rough_us * len(launches)))
        count = max(_FEWEST_SAMPLES, min(_MOST_SAMPLES, affordable))
        graph = _capture(launches)
        # The first replay also uploads the graph.
        _, *samples = self._sample_us(graph, min(count, _FIRST_SAMPLES) + 1)
        if max(samples) > _STEADY * min(samples):
            samples += self._sample_us(graph, count - len(samples))
        return Outcome(statistics.median(samples) / len(launches), len(samples))

    def _sample_us(self, graph: torch.cuda.CUDAGraph, count: int) -> list[float]:
        spans = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
        for start, end in spans:
            # Reading leaves no dirty lines for the kernel to write back. It also keeps the GPU
            # busy while the host queues the replay.
            self._evictor.sum()
            start.record()
            graph.replay()
            end.record()
        torch.cuda.synchronize()
        return [1000 * start.elapsed_time(end) for start, end in spans]


def _capture(launches: Sequence[Callable[[], object]]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    # Collecting an old Triton kernel unloads its module, which would spoil the capture.
    gc.disable()
    try:
        with torch.cuda.graph(graph):
            for launch in launches:
                launch()
    finally:
        gc.enable()
    return graph
