"""Upstream's OrigamiMatmulSelector, as Inductor uses it."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from tileplan.errors import invalid
from tileplan.origami import model
from tileplan.origami.hardware import hardware_or_stand_in, hardware_t
from tileplan.origami.types import (
    config_t,
    data_type_t,
    datatype_to_bits,
    dim3_t,
    grid_selection_t,
    prediction_result_t,
    problem_t,
    transpose_t,
)

_TYPE_NAMES = {
    "torch.float16": "f16",
    "torch.bfloat16": "bf16",
    "torch.float32": "f32",
    "torch.float64": "f64",
    "torch.int8": "i8",
    "torch.int32": "i32",
    "torch.complex64": "c32",
    "torch.complex128": "c64",
    "torch.float8_e4m3fn": "f8",
    "torch.float8_e4m3fnuz": "f8",
    "torch.float8_e5m2": "f8",
    "torch.float8_e5m2fnuz": "f8",
    "f4": "f4",
}


def _type_name(argument: str, dtype: object) -> str:
    if str(dtype) not in _TYPE_NAMES:
        raise invalid(argument, f"is {dtype!r}; use one of {', '.join(_TYPE_NAMES)}")
    return _TYPE_NAMES[str(dtype)]


def make_problem(
    sizes: Sequence[int], dtypes: Sequence[object], batch: int, mx_block_size: int
) -> problem_t:
    """A linear layer's GEMM. `dtypes` are A's, B's and the output's."""
    arguments = ("a_dtype", "b_dtype", "out_dtype")
    a, b, out = (data_type_t(_type_name(*each)) for each in zip(arguments, dtypes, strict=True))
    size = dim3_t(*map(operator.index, sizes))
    return problem_t(
        size,
        batch,
        transpose_t.T,
        transpose_t.N,
        a,
        b,
        out,
        out,
        None,
        mx_block_size,
        mx_block_size,
    )


def choose(
    problem: problem_t, hardware: hardware_t, configs: list[config_t]
) -> prediction_result_t:
    """The pick. Also writes the instruction type and shape into `problem` and `configs`."""
    ranking = model.ranking_of(problem, hardware, configs, 1)
    if ranking.error and ranking.error.field.endswith("instruction_dtype"):
        # Such as FP8 on gfx90a, whose kernels widen before they multiply.
        problem.mi_dtype = problem.d_dtype
        ranking = model.ranking_of(problem, hardware, configs, 1)
    if instruction := ranking.best.config.instruction:
        problem.mi_dtype = data_type_t(ranking.instruction_dtype)
        for config in configs:
            config.mi = dim3_t(*instruction)
    return model.results_of(ranking, configs)[0]


def _label(
    argument: str, strides: Sequence[int] | None, sides: tuple[int, int], default: transpose_t
) -> transpose_t:
    """Upstream labels a row-major operand N, the opposite of how the model reads the letter."""
    if strides is None:
        return default
    if len(strides) >= 2 and strides[-1] == 1:
        return transpose_t.N
    if len(strides) >= 2 and strides[-2] == 1:
        return transpose_t.T
    what = "a non-dense vector" if 1 in sides else "an unsupported layout"
    raise invalid(argument, f"is {tuple(strides)}, {what}; one of the last two strides must be 1")


def _narrower(a: str, b: str) -> str:
    a_bits, b_bits = (datatype_to_bits(data_type_t(name)) for name in (a, b))
    narrow, wide = (b, a) if b_bits < a_bits else (a, b)
    return wide if narrow.startswith("i") and a_bits != b_bits else narrow


class OrigamiMatmulSelector:
    """Picks among Triton configs for one GEMM.

    With the server down it warns once. Of the configs that fit, it then takes the one whose tile is
    nearest to 128x128x64, with one workgroup for each tile and a `wgm` of 1.
    """

    def __init__(
        self,
        config_gen: Iterable[Any],
        m: int,
        n: int,
        k: int,
        a_dtype: object,
        b_dtype: object,
        out_dtype: object,
        device: object,
        a_stride: Sequence[int] | None = None,
        b_stride: Sequence[int] | None = None,
        batch: int = 1,
        mx_block_size: int = 0,
        streamk: bool = False,
    ) -> None:
        self._m, self._n, self._k = m, n, k
        self._a_stride, self._b_stride = a_stride, b_stride
        self._batch = batch
        self._mx_block_size = mx_block_size
        self._a_dtype_str = _type_name("a_dtype", a_dtype)
        self._b_dtype_str = _type_name("b_dtype", b_dtype)
        self._out_dtype_str = _type_name("out_dtype", out_dtype)
        self.mi_dtype = _narrower(self._a_dtype_str, self._b_dtype_str)
        self.streamk = streamk

        problem = make_problem((m, n, k), (a_dtype, b_dtype, out_dtype), batch, mx_block_size)
        problem.a_transpose = _label("a_stride", a_stride, (m, k), transpose_t.T)
        problem.b_transpose = _label("b_stride", b_stride, (k, n), transpose_t.N)
        self._problem = problem
        self._configs = [
            config_t(
                dim3_t(each.kwargs["BLOCK_M"], each.kwargs["BLOCK_N"], each.kwargs["BLOCK_K"]),
                occupancy=each.kwargs.get("waves_per_eu", 1),
            )
            for each in config_gen
        ]
        self._hardware = hardware_or_stand_in(device)
        self._N_CU = self._hardware.N_CU
        self._result = choose(problem, self._hardware, self._configs)

        strategy = grid_selection_t.k_split_aware if streamk else grid_selection_t.data_parallel
        pick = (problem, self._hardware, self._result.config)
        self._grid = model.select_grid_size(*pick, strategy)
        self._workgroup_mapping = model.select_workgroup_mapping(*pick, self._grid)

    @property
    def macrotile_m(self) -> int:
        return self._result.config.mt.m

    @property
    def macrotile_n(self) -> int:
        return self._result.config.mt.n

    @property
    def macrotile_k(self) -> int:
        return self._result.config.mt.k

    @property
    def occupancy(self) -> int:
        return self._result.config.occupancy

    @property
    def even_k(self) -> bool:
        return self._problem.size.k % self.macrotile_k == 0

    @property
    def grid_size(self) -> int:
        return self._grid

    @property
    def wgm(self) -> int:
        return self._workgroup_mapping.wgm

    @property
    def wgmxcc(self) -> int:
        return self._workgroup_mapping.wgmxcc

    @property
    def wgmxccchunk(self) -> int:
        return self._workgroup_mapping.wgmxccchunk

    @property
    def number_of_cus(self) -> int:
        return self._N_CU
