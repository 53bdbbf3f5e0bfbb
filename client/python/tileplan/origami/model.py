"""Upstream's functions for choosing and scoring, answered by the server."""

import math
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tileplan._in_process import Core, Curve
from tileplan._prepared import Question, Questions, Selection
from tileplan.client import default_client
from tileplan.errors import UnavailableError, at_least_one, invalid
from tileplan.kernels import Choice, Schedule, ScheduleItem
from tileplan.origami import _asking
from tileplan.origami._asking import config_from, format_from, read_config, read_format
from tileplan.origami.hardware import device_from, hardware_t, read_hardware
from tileplan.origami.types import (
    config_t,
    data_type_t,
    datatype_to_bits,
    dim3_t,
    grid_selection_t,
    prediction_result_t,
    problem_t,
    reduction_t,
    workgroup_mapping_t,
)


def _ask_for_best(key: tuple[Any, ...]) -> Question:
    hardware, configs, top_k = key
    device = device_from(hardware)
    selection = Selection(map(config_from, configs), device=device, cost_model="origami")
    return Question(selection, top_k=at_least_one("top_k", top_k), omit_schedules=True)


def _ask_for_latency(key: tuple[Any, ...]) -> Question:
    hardware, config, cu_limit = key
    device = replace(device_from(hardware), lds_bytes=1 << 50)
    fields = {"device": device, "cu_limit": cu_limit, "cost_model": "origami"}
    return Question(Selection([config_from(config)], **fields), omit_schedules=True)


_best_questions = Questions(_ask_for_best)
_latency_questions = Questions(_ask_for_latency)
_curves: dict[tuple[Any, ...], Curve | None] = {}
_MOST_CURVES = 8192  # Twice Inductor's configs. Each takes about 3 KiB.


def _new_curve(core: Core, key: tuple[Any, ...]) -> Curve | None:
    if len(_curves) >= _MOST_CURVES:
        _curves.clear()
    curve = _curves[key] = _latency_questions[key[:3]].curve(core, format_from(*key[3]))
    return curve


def result_of(choice: Choice, configs: list[config_t]) -> prediction_result_t:
    config = configs[choice.candidate_index or 0]
    own = replace(config, mt=replace(config.mt), mi=replace(config.mi))
    return prediction_result_t(choice.predicted_cycles or math.nan, own)


def select_topk_configs(
    problem: problem_t, hardware: hardware_t, configs: Iterable[config_t], topk: int
) -> list[prediction_result_t]:
    configs = list(configs)
    if topk == 0:
        return []
    key = read_hardware(hardware), tuple(map(read_config, configs)), min(topk, len(configs) or 1)
    ranking = _asking.rank(_best_questions[key], problem)
    if ranking.error:
        raise ranking.error.exception()
    return [result_of(choice, configs) for choice in ranking.choices]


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
    # Unset hints count as 0 here, which keeps wgm positive and so usable as Triton's GROUP_M.
    candidate = replace(
        config_from(read_config(config)),
        a_cache_hint=int(config.cache_hints_a),
        b_cache_hint=int(config.cache_hints_b),
        grid_strategy=algorithm.name,
    )
    item = ScheduleItem(_asking.to_problem(problem), candidate, tree_reduction, grid_size)
    client = default_client()
    try:
        schedules = client.plan_schedules(
            [item], device=hardware.to_device(), cu_limit=max_cus or None
        )
    except UnavailableError as error:
        client._warn_degraded(error)
        return plain_schedule(problem, config.mt)
    return schedules.results[0].value()


def plain_schedule(problem: problem_t, tile: dim3_t) -> Schedule:
    """For when there is no server: a workgroup for each tile, as the hardware deals them."""
    return Schedule(tile_count(problem, tile), 1, 0, 0, False, 0, 0, 0)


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
    client, size = default_client(), problem.size
    key = read_hardware(hardware), read_config(config), max_cus, read_format(problem)
    try:
        if (core := client._core()) and (curve := _curves.get(key) or _new_curve(core, key)):
            cycles = curve(size.m, size.n, size.k)
            if cycles is not None:
                return cycles
    except (TypeError, OverflowError):
        pass  # The whole request names the value at fault.
    ranking = _asking.rank(_latency_questions[key[:3]], problem, degrade=client._degrade)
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
