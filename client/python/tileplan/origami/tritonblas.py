"""A selector for tritonBLAS's matmul_lt."""

import itertools
import sys
from dataclasses import replace
from typing import Any

from tileplan._prepared import Question, Questions, Selection
from tileplan.kernels import KernelConfig
from tileplan.origami import model
from tileplan.origami.hardware import device_for, device_from, hardware_or_stand_in, read_hardware
from tileplan.origami.selector import ask_for_launch, choose, make_problem
from tileplan.origami.types import datatype_to_bits, dim3_t

# tritonBLAS's own figures: its widest group, and work-stealing counters by the tiles up to.
_MAX_GROUP_M = 8
_COUNTERS_BY_TILES = [(512, 8), (1536, 4), (2048, 2)]


def _tile_sides(arch: str, widest_bits: int) -> list[int]:
    """The sides along M and N that tritonBLAS tries."""
    if arch == "gfx942" and widest_bits == 8:
        return [16, 32, 64, 128, 256, 512]
    if arch == "gfx950" and widest_bits <= 8:
        return [32, 64, 128, 256]
    return [16, 32, 64, 128, 256]


def _ask(key: tuple[Any, ...]) -> Question:
    """As the kernel is named, the server leaves out the tiles whose stages would not fit."""
    hardware, widest_bits, num_stages, streamk, triton_version = key
    device = device_from(hardware)
    sides = _tile_sides(device.arch or "", widest_bits)
    strategy = "k_split_aware" if streamk else "data_parallel"
    configs = [
        KernelConfig(tile, occupancy=1, grid_strategy=strategy, num_stages=num_stages)
        for tile in itertools.product(sides, sides, [16, 32, 64, 128, 256, 512])
    ]
    fields = {"kernel": "triton", "cost_model": "origami", "triton_version": triton_version}
    return ask_for_launch(Selection(configs, device=device, **fields), streamk)


_questions = Questions(_ask)


class TritonBlasSelector:
    """Takes the arguments of tritonBLAS's own selector, and needs no GPU.

    With the server down it degrades as OrigamiMatmulSelector does.
    """

    def __init__(
        self,
        m: int,
        n: int,
        k: int,
        a_dtype: object,
        b_dtype: object,
        out_dtype: object,
        device: object,
        mx_block_size: int = 0,
        streamk: bool = False,
        total_cus: int | None = None,
        active_cus: int | None = None,
        num_stages: int = 2,
    ) -> None:
        problem = make_problem((m, n, k), (a_dtype, b_dtype, out_dtype), 1, mx_block_size)
        hardware = hardware_or_stand_in(device_for(device))
        self._hardware = replace(hardware, N_CU=total_cus or hardware.N_CU)
        self._N_CU = self._hardware.N_CU
        self._ACTIVE_CU = active_cus or self._N_CU
        active = replace(
            hardware, N_CU=self._ACTIVE_CU, NUM_XCD=min(hardware.NUM_XCD, self._ACTIVE_CU)
        )

        widest_bits = max(
            datatype_to_bits(each) for each in (problem.a_dtype, problem.b_dtype) if each
        )
        triton_version = getattr(sys.modules.get("triton"), "__version__", None)
        key = read_hardware(active), widest_bits, max(num_stages, 1), streamk, triton_version
        pick, schedule = choose(_questions[key], problem)

        self.block_m, self.block_n, self.block_k = pick.config.tile
        self.num_stages = num_stages
        self.waves_per_eu = pick.config.occupancy
        self.even_k = problem.size.k % self.block_k == 0
        self.group_m = min(_MAX_GROUP_M, -(-problem.size.m // self.block_m))
        self.sk_grid = schedule.grid_size
        self.num_sms = schedule.wgmxcc  # The dies to spread over, despite the name.
        tiles = model.tile_count(problem, dim3_t(*pick.config.tile))
        self.COUNTERS_PER_XCD = next(
            (count for most, count in _COUNTERS_BY_TILES if tiles <= most), 1
        )
