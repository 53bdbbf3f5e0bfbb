"""The timing method on a simulated GPU, and the routing of tokens."""

import contextlib
import functools
import itertools
from types import SimpleNamespace

import pytest
import torch

from tileplan.tune import routing
from tileplan.tune.machine import Machine, find_gpu
from tileplan.tune.plan import Shape, Target, TuneError
from tileplan.tune.timing import Timer


class SimulatedGpu:
    """A launch from Python costs 50 us and a replay 8. Cached weights halve a kernel's time."""

    def __init__(self):
        self.now_us, self.cached, self.capturing = 0.0, set(), None
        self.slowdown = 1

    def launch(self, weights, kernel_us):
        if self.capturing is None:
            self.now_us += 50
            self._run([(weights, kernel_us)])
        else:
            self.capturing.append((weights, kernel_us))

    def _run(self, kernels):
        for weights, kernel_us in kernels:
            self.now_us += self.slowdown * kernel_us / (2 if weights in self.cached else 1)
            self.cached.add(weights)

    def evict(self):
        self.now_us += 300
        self.cached.clear()

    def CUDAGraph(self):
        def replay():
            self.now_us += 8
            self._run(graph.kernels)

        graph = SimpleNamespace(kernels=[], replay=replay)
        return graph

    @contextlib.contextmanager
    def graph(self, graph):
        self.capturing = graph.kernels
        yield
        self.capturing = None

    def Event(self, enable_timing):
        event = SimpleNamespace(elapsed_time=lambda end: (end.at_us - event.at_us) / 1000)
        event.record = lambda: setattr(event, "at_us", self.now_us)
        return event

    def synchronize(self):
        pass


@pytest.mark.parametrize(("kernel_us", "error"), [(5, 0.06), (100, 0.005), (40_000, 0.001)])
def test_times_are_cold_and_free_of_overhead(kernel_us, error, monkeypatch):
    gpu = SimulatedGpu()
    monkeypatch.setattr(torch, "cuda", gpu)
    monkeypatch.setattr(torch, "zeros", lambda *_, **__: SimpleNamespace(sum=gpu.evict))
    launches = [functools.partial(gpu.launch, copy, kernel_us) for copy in range(32)]
    assert Timer("cuda").time(launches).time_us == pytest.approx(kernel_us, rel=error)
    assert gpu.now_us < 300_000


@pytest.mark.parametrize(("slow_replays", "sample_count"), [((), 5), ((4, 5, 6), 20)])
def test_more_samples_are_taken_if_the_first_disagree(slow_replays, sample_count, monkeypatch):
    gpu, replays = SimulatedGpu(), itertools.count()

    def evict():
        gpu.evict()
        gpu.slowdown = 1.5 if next(replays) in slow_replays else 1

    monkeypatch.setattr(torch, "cuda", gpu)
    monkeypatch.setattr(torch, "zeros", lambda *_, **__: SimpleNamespace(sum=evict))
    outcome = Timer("cuda").time([functools.partial(gpu.launch, copy, 100) for copy in range(32)])
    assert (outcome.time_us, outcome.samples) == (pytest.approx(100, rel=0.005), sample_count)


def test_torchs_48_pairs_of_cus_are_the_96_of_an_rx_7900_xtx(monkeypatch):
    gpu = SimpleNamespace(
        name="Radeon RX 7900 XTX", gcnArchName="gfx1100", multi_processor_count=48
    )
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.delenv("GPU_ENABLE_WGP_MODE", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", {0: gpu}.get)
    machine = Machine(find_gpu(), "3.9.0", "vllm")
    assert machine.check(Target("rx7900xtx", "gfx1100", 96, "3.9.0")) == []
    with pytest.raises(TuneError, match="--cu-count 96"):
        machine.check(Target("rx7900xtx", "gfx1100", 48, "3.9.0"))


@pytest.mark.parametrize(("m", "usual_pairs"), [(1, 1), (4, 4), (64, 64)])
def test_a_rank_gets_its_usual_share_of_the_pairs(m, usual_pairs):
    ids = routing.route(Shape(m, 8, 8, experts=128, topk=8, local_experts=16))
    assert (ids != routing.REMOTE).sum() == usual_pairs
    assert ids.max() < 16


def test_a_rank_always_has_some_work():
    ids = routing.route(Shape(1, 8, 8, experts=4096, topk=1, local_experts=1))
    assert ids.tolist() == [[0]]


@pytest.mark.parametrize(
    ("keep_remote", "pairs", "experts", "used_rows"),
    [
        (False, [1, 6, 0, 2, 4, 5, 6, 6, 6], [0, 2, 2, -1, -1], 6),
        (True, [3, 6, 1, 6, 0, 2, 4, 5, 6], [-1, 0, 2, 2, -1], 8),
    ],
)
def test_pairs_are_sorted_into_padded_blocks(keep_remote, pairs, experts, used_rows):
    ids = torch.tensor([[2, 0], [2, routing.REMOTE], [2, 2]])
    blocks = routing.sorted_blocks(ids, block_m=2, bin_count=3, keep_remote=keep_remote)
    assert (blocks.pairs.tolist(), blocks.experts.tolist()) == (pairs, experts)
    assert blocks.used_rows.tolist() == [used_rows]
