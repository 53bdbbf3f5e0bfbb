"""Sends tokens to experts, and sorts them as the engines' expert kernels expect.

The engines sort in a compiled kernel of their own, which no config changes and which is not timed.
"""

from dataclasses import dataclass

import torch

from tileplan.tune.plan import Shape

# The expert of a token-expert pair that another rank serves.
REMOTE = -1
_MOST_DRAWS = 64
_TOKENS_DRAWN = 4096


def route(shape: Shape) -> torch.Tensor:
    """The [m, topk] experts of a typical uniform routing, the same in every run.

    A few tokens can reach far more or fewer experts than usual, so the best of several is kept.
    """
    generator = torch.Generator().manual_seed(0)
    held, share = shape.held_experts, shape.topk / shape.experts
    usual_pairs, usual_reached = shape.m * share * held, held * (1 - (1 - share) ** shape.m)

    def draw() -> torch.Tensor:
        ids = torch.rand(shape.m, shape.experts, generator=generator).topk(shape.topk).indices
        if not (ids < held).any():
            ids[0, 0] = 0  # With no pair at all there would be nothing to time.
        return ids.masked_fill(ids >= held, REMOTE).int()

    def oddness(ids: torch.Tensor) -> float:
        local = ids[ids != REMOTE]
        return abs(len(local) - usual_pairs) + abs(len(local.unique()) - usual_reached)

    draw_count = max(1, min(_MOST_DRAWS, _TOKENS_DRAWN // shape.m))
    return min((draw() for _ in range(draw_count)), key=oddness)


@dataclass(frozen=True)
class RowBlocks:
    # Indices of pairs, block by block. A row of padding holds the number of pairs.
    pairs: torch.Tensor | None
    experts: torch.Tensor
    used_rows: torch.Tensor

    def to(self, device: str) -> "RowBlocks":
        pairs = None if self.pairs is None else self.pairs.to(device)
        return RowBlocks(pairs, self.experts.to(device), self.used_rows.to(device))


def _count(value: int) -> torch.Tensor:
    return torch.tensor([value], dtype=torch.int32)


def unsorted_blocks(ids: torch.Tensor, block_m: int) -> RowBlocks:
    """Each pair has a block to itself, so there is no list of pairs."""
    return RowBlocks(None, ids.flatten(), _count(ids.numel() * block_m))


def sorted_blocks(ids: torch.Tensor, block_m: int, bin_count: int, keep_remote: bool) -> RowBlocks:
    """Sized for the worst routing over `bin_count` experts, since that sets a launch's grid."""
    flat, pair_count = ids.flatten(), ids.numel()
    capacity = min(pair_count + bin_count * (block_m - 1), pair_count * block_m)
    block_count = -(-capacity // block_m)
    pairs = torch.full((block_count * block_m,), pair_count, dtype=torch.int32)
    experts = torch.full((block_count,), REMOTE, dtype=torch.int32)
    found, counts = flat.unique(return_counts=True)
    groups = flat.argsort(stable=True).split(counts.tolist())
    used = 0
    for expert, group in zip(found.tolist(), groups, strict=True):
        if expert != REMOTE or keep_remote:
            pairs[used * block_m :][: len(group)] = group
            end = used + -(-len(group) // block_m)
            experts[used:end], used = expert, end
    return RowBlocks(pairs[:capacity], experts, _count(used * block_m))
