"""Kernel choices for when there is no server.

They use no model. The caller's candidates are ordered by nearness to 128x128x64, which runs
fairly well anywhere and fits the smallest LDS with operands of up to 32 bits.
"""

import math
from collections.abc import Sequence

from tileplan.kernels import Choice, KernelConfig, Problem, Ranking
from tileplan.table import GroupRange, KernelTable, Range

_USUAL_TILE = (128, 128, 64)


def rank(problem: Problem, candidates: Sequence[KernelConfig], top_k: int) -> Ranking:
    sizes = (problem.m, problem.n, problem.k)
    wanted = [max(1, min(size, side)) for size, side in zip(sizes, _USUAL_TILE, strict=True)]

    def misfit(index: int) -> float:
        sides = zip((max(1, side) for side in candidates[index].tile), wanted, strict=False)
        return math.prod(max(side / want, want / side) for side, want in sides)

    nearest = sorted(range(len(candidates)), key=misfit)[:top_k]
    return Ranking(tuple(Choice(candidates[index], index) for index in nearest))


def table(problem: Problem, candidates: Sequence[KernelConfig]) -> KernelTable:
    choice = rank(problem, candidates, 1).best
    return KernelTable(
        configs=(choice.config,),
        ranges=(Range(problem.m, 0),),
        candidate_indices=(choice.candidate_index or 0,),
        group_ranges=(GroupRange(problem.m, 1),),
    )
