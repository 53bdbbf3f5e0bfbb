"""Tenstorrent plans, with the fields of tenstorrent.proto. tileplan.tt hands them to ttnn."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from tileplan._display import brief


class CoreGrid(NamedTuple):
    x: int
    y: int


@brief("grid")
@dataclass(frozen=True, slots=True)
class CoreRangePlan:
    grid: CoreGrid
    fingerprint: str


@brief()
@dataclass(frozen=True, slots=True)
class ProgramConfig:
    """A field is None if the ttnn class named by `type` does not take it."""

    type: str
    in0_block_w: int
    per_core_m: int
    per_core_n: int
    compute_with_storage_grid_size: CoreGrid | None = None
    out_subblock_h: int | None = None
    out_subblock_w: int | None = None
    out_block_h: int | None = None
    out_block_w: int | None = None
    fuse_batch: bool | None = None
    transpose_mcast: bool | None = None
    mcast_in0: bool | None = None
    num_workers_per_dram_bank: int | None = None

    def keywords(self) -> dict[str, Any]:
        """The fields that the class takes, under ttnn's names."""
        renamed = {"per_core_m": "per_core_M", "per_core_n": "per_core_N"}
        values = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        return {renamed.get(k, k): value for k, value in values.items() if value is not None}


@dataclass(frozen=True, slots=True)
class DramWeight:
    bank_count: int
    bank_width: int
    padded_n: int


@brief("program_config grid")
@dataclass(frozen=True, slots=True)
class MatmulPlan:
    program_config: ProgramConfig
    grid: CoreGrid
    rows_per_pass: int
    dram_weight: DramWeight | None
    unchecked: tuple[str, ...]
    fingerprint: str
