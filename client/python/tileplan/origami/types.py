"""Upstream's types, under its names."""

from dataclasses import dataclass, field
from enum import Enum


class _Enum(Enum):
    # Enum's own is written in Python, and would take longer than scoring a config.
    __hash__ = object.__hash__


class architecture_t(Enum):
    gfx90a = 0
    gfx942 = 1
    gfx950 = 2
    gfx1201 = 3
    gfx1100 = 4
    gfx1150 = 5
    gfx1151 = 6
    gfx1152 = 7
    gfx1153 = 8


class data_type_t(_Enum):
    """Each value is tileplan's name for the type."""

    Float = "f32"
    Double = "f64"
    ComplexFloat = "c32"
    ComplexDouble = "c64"
    Half = "f16"
    Int8x4 = "i8x4"
    Int32 = "i32"
    BFloat16 = "bf16"
    Int8 = "i8"
    Int4 = "i4"
    Int64 = "i64"
    XFloat32 = "xf32"
    Float8_fnuz = "f8_fnuz"
    BFloat8_fnuz = "bf8_fnuz"
    Float8BFloat8_fnuz = "f8_bf8_fnuz"
    BFloat8Float8_fnuz = "bf8_f8_fnuz"
    Float8 = "f8"
    BFloat8 = "bf8"
    Float8BFloat8 = "f8_bf8"
    BFloat8Float8 = "bf8_f8"
    Float6 = "f6"
    BFloat6 = "bf6"
    Float4 = "f4"


class transpose_t(_Enum):
    T = 0
    N = 1


class grid_selection_t(Enum):
    number_of_cus = 0
    min_resources = 1
    energy_aware = 2
    reduction_cost_aware = 3
    data_parallel = 4
    analytical = 5
    k_split_aware = 6


class reduction_t(Enum):
    Spinlock = 0
    Tree = 1
    Parallel = 2
    Atomic = 3


@dataclass(slots=True)
class dim3_t:
    m: int = 0
    n: int = 0
    k: int = 0

    def mn(self) -> int:
        return self.m * self.n

    def mk(self) -> int:
        return self.m * self.k

    def nk(self) -> int:
        return self.n * self.k

    def mnk(self) -> int:
        return self.m * self.n * self.k


class UnsetHint(int):
    """Reads as upstream's 0, but lets the server infer the hint. An assigned 0 does not."""


@dataclass(slots=True)
class config_t:
    mt: dim3_t = field(default_factory=dim3_t)
    mi: dim3_t = field(default_factory=dim3_t)
    hand_optimized_main_loop: bool = False
    occupancy: int = -1
    workgroup_mapping: int = 0
    cache_hints_a: int = field(default_factory=UnsetHint)
    cache_hints_b: int = field(default_factory=UnsetHint)
    workspace_size: int = 0
    workspace_size_per_elem_c: int = 0
    reduction_strategy: reduction_t | None = None
    grid_selection: grid_selection_t = grid_selection_t.k_split_aware


@dataclass(slots=True)
class problem_t:
    size: dim3_t = field(default_factory=dim3_t)
    batch: int = 1
    a_transpose: transpose_t = transpose_t.N
    b_transpose: transpose_t = transpose_t.N
    a_dtype: data_type_t | None = None
    b_dtype: data_type_t | None = None
    c_dtype: data_type_t | None = None
    d_dtype: data_type_t | None = None
    mi_dtype: data_type_t | None = None
    a_mx_block_size: int = 0
    b_mx_block_size: int = 0


@dataclass(slots=True)
class prediction_result_t:
    """`latency` is in cycles, and is NaN if the config was chosen without the server."""

    latency: float = 0.0
    config: config_t = field(default_factory=config_t)


@dataclass(slots=True)
class workgroup_mapping_t:
    wgmxccchunk: int = 0
    wgmxcc: int = 8
    wgm: int = 1


def string_to_datatype(name: str) -> data_type_t:
    return data_type_t(name)


def datatype_to_string(dtype: data_type_t) -> str:
    return dtype.name


def datatype_to_bits(dtype: data_type_t) -> int:
    odd = {"c32": 64, "c64": 128, "i8x4": 32}
    return odd.get(dtype.value) or int(dtype.value.split("_")[0].lstrip("bfix"))
