"""The tensors of one shape, ready to launch under any config."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import torch

from tileplan.tune import routing
from tileplan.tune.launchers import ExpertGemm, OwnLauncher
from tileplan.tune.operands import Matrix, Storage
from tileplan.tune.plan import Config, Shape

# Runs the shape's GEMMs on one copy of the weights, and returns their outputs.
Launch = Callable[[Sequence[Matrix]], list[torch.Tensor]]


class Workload(ABC):
    weights: list[Matrix]

    def __init__(self, shape: Shape, storage: Storage, launcher: OwnLauncher) -> None:
        self.shape = shape
        self._storage = storage
        self._launcher = launcher
        self._out_dtype = storage.dtypes[shape.out_dtype]
        torch.manual_seed(0)

    @abstractmethod
    def prepare(self, config: Config) -> Launch:
        """Does on the host whatever must not be timed."""

    def error(self, launch: Launch) -> float:
        """The worst difference from torch, as a share of the largest output. NaN if unwritten."""
        # Else a kernel that wrote nothing could pass on what the last config left in memory.
        for out in launch(self.weights):
            out.fill_(torch.nan)
        del out
        errors = [
            (self._checked_rows(out).float() - want).abs().max() / want.abs().max()
            for out, want in zip(launch(self.weights), self._expected, strict=True)
        ]
        return float(torch.stack(errors).max())

    @functools.cached_property
    def _expected(self) -> list[torch.Tensor]:
        return self._compute_expected()

    @abstractmethod
    def _compute_expected(self) -> list[torch.Tensor]: ...

    def _checked_rows(self, out: torch.Tensor) -> torch.Tensor:
        return out

    def _random(self, *size: int, is_weight: bool = False) -> Matrix:
        return Matrix.random(size, self.shape, self._storage, is_weight)


class DenseWorkload(Workload):
    def __init__(self, shape: Shape, storage: Storage, launcher: OwnLauncher) -> None:
        super().__init__(shape, storage, launcher)
        self._a = self._random(shape.m, shape.k)
        self.weights = [self._random(shape.n, shape.k, is_weight=True)]

    def prepare(self, config: Config) -> Launch:
        return lambda weights: [
            self._launcher.dense(self.shape, self._a, weights[0], self._out_dtype, config)
        ]

    def _compute_expected(self) -> list[torch.Tensor]:
        return [self._a.dequantised() @ self.weights[0].dequantised().T]


class ExpertWorkload(Workload):
    """The down GEMM has an input of its own, as no config changes the activation before it."""

    def __init__(self, shape: Shape, storage: Storage, launcher: OwnLauncher) -> None:
        super().__init__(shape, storage, launcher)
        up_n = shape.n if shape.ungated else 2 * shape.n
        self._inputs = self._random(shape.m, shape.k), self._random(shape.m * shape.topk, shape.n)
        self.weights = [
            self._random(shape.held_experts, up_n, shape.k, is_weight=True),
            self._random(shape.held_experts, shape.k, shape.n, is_weight=True),
        ]
        self._outs = [
            torch.empty(shape.m, shape.topk, n, dtype=self._out_dtype, device=storage.device)
            for n in (up_n, shape.k)
        ]
        self._host_ids = routing.route(shape)
        self._ids = self._host_ids.to(storage.device)
        self._pair_weights = torch.rand(shape.m, shape.topk, device=storage.device) + 0.5

    def prepare(self, config: Config) -> Launch:
        blocks = self._launcher.sort(self.shape, self._host_ids, config["BLOCK_SIZE_M"])
        routes = self._ids, self._pair_weights, blocks.to(self._storage.device)

        def launch(weights: Sequence[Matrix]) -> list[torch.Tensor]:
            gemms = zip(self._inputs, weights, self._outs, (False, True), strict=True)
            for a, b, out, is_down in gemms:
                self._launcher.experts(ExpertGemm(self.shape, a, b, out, *routes, is_down), config)
            return self._outs

        return launch

    def _checked_rows(self, out: torch.Tensor) -> torch.Tensor:
        return out[self._ids != routing.REMOTE]

    def _compute_expected(self) -> list[torch.Tensor]:
        pairs = (self._ids.flatten() != routing.REMOTE).nonzero().flatten()
        experts = self._ids.flatten()[pairs]
        up = _expert_product(self._inputs[0], pairs // self.shape.topk, self.weights[0], experts)
        down = _expert_product(self._inputs[1], pairs, self.weights[1], experts)
        return [up, down.mul_(self._pair_weights.flatten()[pairs, None])]


def _expert_product(
    a: Matrix, rows: torch.Tensor, b: Matrix, experts: torch.Tensor
) -> torch.Tensor:
    inputs = a.dequantised()
    product = inputs.new_empty(len(rows), b.values.shape[1])
    for expert in experts.unique().tolist():
        its = experts == expert
        product[its] = inputs[rows[its]] @ b.expert(expert).dequantised().T
    return product


def make_workload(shape: Shape, storage: Storage, launcher: OwnLauncher) -> Workload:
    return (ExpertWorkload if shape.experts else DenseWorkload)(shape, storage, launcher)
