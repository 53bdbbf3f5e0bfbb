"""A selector for tritonBLAS's matmul_lt."""

import itertools
from dataclasses import replace

from tileplan.origami import model
from tileplan.origami._triton_lds import element_bytes, lds_bytes
from tileplan.origami.hardware import hardware_or_stand_in
from tileplan.origami.selector import choose, make_problem
from tileplan.origami.types import config_t, dim3_t, grid_selection_t

# tritonBLAS's own figures: its widest group, and work-stealing counters by the tiles up to.
_MAX_GROUP_M = 8
_COUNTERS_BY_TILES = [(512, 8), (1536, 4), (2048, 2)]


def _tile_sides(arch: str, widest_bytes: float) -> list[int]:
    """The sides along M and N that tritonBLAS tries."""
    if arch == "gfx942" and widest_bytes == 1:
        return [16, 32, 64, 128, 256, 512]
    if arch == "gfx950" and widest_bytes <= 1:
        return [32, 64, 128, 256]
    return [16, 32, 64, 128, 256]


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
        hardware = hardware_or_stand_in(device)
        self._hardware = replace(hardware, N_CU=total_cus or hardware.N_CU)
        self._N_CU = self._hardware.N_CU
        self._ACTIVE_CU = active_cus or self._N_CU
        active = replace(
            hardware, N_CU=self._ACTIVE_CU, NUM_XCD=min(hardware.NUM_XCD, self._ACTIVE_CU)
        )

        arch = hardware.arch.name
        sides = _tile_sides(arch, max(element_bytes(a_dtype), element_bytes(b_dtype)))
        strategy = grid_selection_t.k_split_aware if streamk else grid_selection_t.data_parallel
        configs = [
            config_t(dim3_t(*tile), occupancy=1, grid_selection=strategy)
            for tile in itertools.product(sides, sides, [16, 32, 64, 128, 256, 512])
            if lds_bytes(tile, a_dtype, b_dtype, num_stages, arch) <= hardware.lds_capacity
        ]
        pick = choose(problem, active, configs).config

        self.block_m, self.block_n, self.block_k = pick.mt.m, pick.mt.n, pick.mt.k
        self.num_stages = num_stages
        self.waves_per_eu = pick.occupancy
        self.even_k = problem.size.k % self.block_k == 0
        self.group_m = min(_MAX_GROUP_M, -(-problem.size.m // self.block_m))
        self.sk_grid = model.select_grid_size(problem, active, pick, strategy)
        # The dies to spread over, despite the name.
        self.num_sms = model.select_workgroup_mapping(problem, active, pick, self.sk_grid).wgmxcc
        tiles = model.tile_count(problem, pick.mt)
        self.COUNTERS_PER_XCD = next(
            (count for most, count in _COUNTERS_BY_TILES if tiles <= most), 1
        )
