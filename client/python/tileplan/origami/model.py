"""Upstream's functions for choosing and scoring, answered by the server."""

import copy
import math
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from tileplan.client import default_client
from tileplan.errors import UnavailableError, at_least_one, invalid
from tileplan.kernels import KernelConfig, Problem, Ranking, Schedule, ScheduleItem
from tileplan.origami.hardware import hardware_t
from tileplan.origami.types import (
    UnsetHint,
    config_t,
    data_type_t,
    datatype_to_bits,
    dim3_t,
    grid_selection_t,
    prediction_result_t,
    problem_t,
    reduction_t,
    transpose_t,
    workgroup_mapping_t,
)


def _problem(problem: problem_t) -> Problem:
    types = (problem.a_dtype, problem.b_dtype, problem.d_dtype, problem.mi_dtype)
    a_dtype, b_dtype, out_dtype, instruction_dtype = (each and each.value for each in types)
    return Problem(
        problem.size.m,
        problem.size.n,
        problem.size.k,
        a_dtype,
        b_dtype,
        out_dtype,
        instruction_dtype,
        batch=problem.batch,
        a_major="k" if problem.a_transpose == transpose_t.T else "mn",
        b_major="k" if problem.b_transpose == transpose_t.N else "mn",
        a_mx_block=problem.a_mx_block_size,
        b_mx_block=problem.b_mx_block_size,
    )


def _config(config: config_t) -> KernelConfig:
    tile, instruction = config.mt, config.mi
    return KernelConfig(
        (tile.m, tile.n, tile.k),
        None if instruction == dim3_t() else (instruction.m, instruction.n, instruction.k),
        occupancy=max(config.occupancy, 0),
        a_cache_hint=None if isinstance(config.cache_hints_a, UnsetHint) else config.cache_hints_a,
        b_cache_hint=None if isinstance(config.cache_hints_b, UnsetHint) else config.cache_hints_b,
        hand_tuned=config.hand_optimized_main_loop or None,
        grid_strategy=config.grid_selection.name,
        partial_sum_bytes=config.workspace_size_per_elem_c or None,
        workspace_bytes=config.workspace_size or None,
    )


def ranking_of(
    problem: problem_t, hardware: hardware_t, configs: list[config_t], top_k: int
) -> Ranking:
    """Degrades whatever the default client's own setting is, since Inductor catches no error."""
    client = default_client()
    candidates = [_config(config) for config in configs]
    selection = client._selection(hardware.to_device(), None, None, candidates, None, "origami")
    request = {
        "selection": selection,
        "problems": [_problem(problem)],
        "top_k": at_least_one("top_k", top_k),
        "omit_schedules": True,
    }
    return cast(Ranking, client._choose("SelectKernels", request, degrade=True)[0])


def results_of(ranking: Ranking, configs: list[config_t]) -> list[prediction_result_t]:
    if ranking.error:
        raise ranking.error.exception()
    return [
        prediction_result_t(
            choice.predicted_cycles or math.nan, copy.deepcopy(configs[choice.candidate_index or 0])
        )
        for choice in ranking.choices
    ]


def select_topk_configs(
    problem: problem_t, hardware: hardware_t, configs: Iterable[config_t], topk: int
) -> list[prediction_result_t]:
    configs = list(configs)
    if topk == 0:
        return []
    return results_of(
        ranking_of(problem, hardware, configs, min(topk, max(len(configs), 1))), configs
    )


def rank_configs(
    problem: problem_t, hardware: hardware_t, configs: Iterable[config_t]
) -> list[prediction_result_t]:
    return select_topk_configs(problem, hardware, configs, sys.maxsize)


def select_config(
    problem: problem_t, hardware: hardware_t, configs: Iterable[config_t]
) -> prediction_result_t:
    return select_topk_configs(problem, hardware, configs, 1)[0]


def _schedule(
    problem: problem_t,
    hardware: hardware_t,
    config: config_t,
    algorithm: grid_selection_t,
    *,
    tree_reduction: bool = False,
    grid_size: int | None = None,
    max_cus: int = 0,
) -> Schedule:
    """With no server: one workgroup for each tile, in the order that the hardware deals them."""
    # Unset hints count as 0 here, which keeps wgm positive and so usable as Triton's GROUP_M.
    candidate = replace(
        _config(config),
        a_cache_hint=int(config.cache_hints_a),
        b_cache_hint=int(config.cache_hints_b),
        grid_strategy=algorithm.name,
    )
    item = ScheduleItem(_problem(problem), candidate, tree_reduction, grid_size)
    client = default_client()
    try:
        schedules = client.plan_schedules(
            [item], device=hardware.to_device(), cu_limit=max_cus or None
        )
    except UnavailableError as error:
        client._warn_degraded(error)
        return Schedule(tile_count(problem, config.mt), 1, 0, 0, False, 0, 0, 0)
    return schedules.results[0].value()


def tile_count(problem: problem_t, tile: dim3_t) -> int:
    return int(-(-problem.size.m // tile.m) * -(-problem.size.n // tile.n) * problem.batch)


def select_grid_size(
    problem: problem_t,
    hardware: hardware_t,
    config: config_t,
    algorithm: grid_selection_t,
    max_cus: int = 0,
) -> int:
    tree = config.reduction_strategy != reduction_t.Parallel
    return _schedule(
        problem, hardware, config, algorithm, tree_reduction=tree, max_cus=max_cus
    ).grid_size


def select_reduction(
    problem: problem_t, hardware: hardware_t, config: config_t, algorithm: grid_selection_t
) -> reduction_t:
    parallel = _schedule(problem, hardware, config, algorithm).parallel_reduction
    return reduction_t.Parallel if parallel else reduction_t.Tree


def select_workgroup_mapping(
    problem: problem_t, hardware: hardware_t, config: config_t, skGrid: int
) -> workgroup_mapping_t:
    schedule = _schedule(problem, hardware, config, config.grid_selection, grid_size=skGrid)
    return workgroup_mapping_t(schedule.wgmxccchunk, schedule.wgmxcc, schedule.wgm)


def compute_total_latency(
    problem: problem_t, hardware: hardware_t, config: config_t, max_cus: int
) -> float:
    """In cycles. As upstream, it ignores LDS, and gives the largest float if ineligible."""
    device = replace(hardware.to_device(), lds_bytes=1 << 50)
    ranking = default_client().select_kernels(
        [_problem(problem)],
        device=device,
        candidates=[_config(config)],
        cu_limit=max_cus,
        cost_model="origami",
        omit_schedules=True,
    )[0]
    if ranking.error and ranking.error.reason == "NO_ELIGIBLE_CANDIDATE":
        return sys.float_info.max
    return ranking.best.predicted_cycles or math.nan


def compute_perf_gflops(hardware: hardware_t, problem: problem_t, latency: float) -> float:
    """As upstream, it leaves the batch out."""
    if latency <= 0:
        raise invalid("latency", f"is {latency}; give a positive number of cycles")
    return 2 * problem.size.mnk() * hardware.compute_clock_ghz / latency


def check_lds_capacity(
    hardware: hardware_t, mt: dim3_t, a_dtype: data_type_t, b_dtype: data_type_t
) -> bool:
    bits = mt.mk() * datatype_to_bits(a_dtype) + mt.nk() * datatype_to_bits(b_dtype)
    return bits <= 8 * hardware.lds_capacity
