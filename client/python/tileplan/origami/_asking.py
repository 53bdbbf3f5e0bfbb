"""Turns upstream's mutable objects into requests. What is read from each is a key to a cache."""

import functools
import operator
from typing import Any, cast

from tileplan._decode import decode
from tileplan._prepared import Format, Question, format_of
from tileplan.client import default_client
from tileplan.kernels import KernelConfig, Problem, Ranking
from tileplan.origami.types import UnsetHint, problem_t, transpose_t

Values = tuple[Any, ...]

read_config = operator.attrgetter(
    *("mt.m", "mt.n", "mt.k", "mi.m", "mi.n", "mi.k", "occupancy", "hand_optimized_main_loop"),
    *("cache_hints_a", "cache_hints_a.__class__", "cache_hints_b", "cache_hints_b.__class__"),
    *("grid_selection._name_", "workspace_size_per_elem_c", "workspace_size"),
)
read_format = operator.attrgetter(
    *("a_dtype", "b_dtype", "d_dtype", "mi_dtype", "batch", "a_transpose", "b_transpose"),
    *("a_mx_block_size", "b_mx_block_size"),
)


def config_from(values: Values) -> KernelConfig:
    occupancy, hand_tuned, a_hint, a_kind, b_hint, b_kind, grid, sum_bytes, space_bytes = values[6:]
    return KernelConfig(
        values[:3],
        values[3:6] if any(values[3:6]) else None,
        occupancy=max(occupancy, 0),
        a_cache_hint=None if a_kind is UnsetHint else a_hint,
        b_cache_hint=None if b_kind is UnsetHint else b_hint,
        hand_tuned=hand_tuned or None,
        grid_strategy=grid,
        partial_sum_bytes=sum_bytes or None,
        workspace_bytes=space_bytes or None,
    )


@functools.lru_cache(maxsize=1024, typed=True)
def format_from(*values: Any) -> Format:
    batch, a_transpose, b_transpose, a_mx_block, b_mx_block = values[4:]
    a_dtype, b_dtype, out_dtype, instruction_dtype = (each and each.value for each in values[:4])
    problem = Problem(
        *(0, 0, 0, a_dtype, b_dtype, out_dtype, instruction_dtype, batch),
        a_major="k" if a_transpose == transpose_t.T else "mn",
        b_major="k" if b_transpose == transpose_t.N else "mn",
        a_mx_block=a_mx_block,
        b_mx_block=b_mx_block,
    )
    return format_of(problem)


def to_problem(problem: problem_t) -> Problem:
    size = problem.size
    return format_from(*read_format(problem)).at(size.m, size.n, size.k)


def rank(question: Question, problem: problem_t, degrade: bool = True) -> Ranking:
    """By default it degrades whatever the client's own setting is, as Inductor guards no call."""
    client, size = default_client(), problem.size
    gemm_format, sizes = format_from(*read_format(problem)), (size.m, size.n, size.k)
    if (core := client._core()) and (ranking := question.rank(core, gemm_format, *sizes)):
        return cast(Ranking, decode(ranking))
    request = question.request(gemm_format.at(*sizes))
    return cast(Ranking, client._choose("SelectKernels", request, degrade)[0])
