"""Upstream's OrigamiMatmulSelector, as Inductor uses it."""

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from tileplan._prepared import CandidateList, Question, Questions, Selection
from tileplan.errors import invalid
from tileplan.kernels import Choice, KernelConfig, Schedule, ScheduleOptions
from tileplan.origami import _asking, model
from tileplan.origami.hardware import device_for, hardware_or_stand_in, hardware_t
from tileplan.origami.types import (
    config_t,
    data_type_t,
    datatype_to_bits,
    dim3_t,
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


_TYPES = {torch_name: data_type_t(name) for torch_name, name in _TYPE_NAMES.items()}


def _type_of(argument: str, dtype: object) -> data_type_t:
    if (known := _TYPES.get(str(dtype))) is None:
        raise invalid(argument, f"is {dtype!r}; use one of {', '.join(_TYPE_NAMES)}")
    return known


def make_problem(
    sizes: Sequence[int], dtypes: Sequence[object], batch: int, mx_block_size: int
) -> problem_t:
    """A linear layer's GEMM. `dtypes` are A's, B's and the output's."""
    a, b, out = map(_type_of, ("a_dtype", "b_dtype", "out_dtype"), dtypes)
    size = dim3_t(*map(operator.index, sizes))
    layouts = transpose_t.T, transpose_t.N
    return problem_t(size, batch, *layouts, a, b, out, out, None, mx_block_size, mx_block_size)


def ask_for_launch(selection: Selection, streamk: bool) -> Question:
    """The pick, and its schedule as upstream's selector plans it for a Triton kernel."""
    strategy = "k_split_aware" if streamk else "data_parallel"
    # With no hints, wgm is positive, and so usable as Triton's GROUP_M.
    options = ScheduleOptions(strategy, tree_reduction=True, ignore_cache_hints=True)
    return Question(selection, schedule_options=options)


def choose(question: Question, problem: problem_t) -> tuple[Choice, Schedule]:
    """It also writes the instruction type into `problem`."""
    ranking = _asking.rank(question, problem)
    if ranking.error and ranking.error.field.endswith("instruction_dtype"):
        # Such as FP8 on gfx90a, whose kernels widen before they multiply.
        problem.mi_dtype = problem.d_dtype
        ranking = _asking.rank(question, problem)
    pick = ranking.best
    if pick.schedule is None:
        return pick, model.plain_schedule(problem, dim3_t(*pick.config.tile))
    problem.mi_dtype = data_type_t(ranking.instruction_dtype)
    return pick, pick.schedule


def _ask_for_selector(key: tuple[Any, ...]) -> Question:
    tiles, device, streamk = key
    configs = [KernelConfig(each[:3], occupancy=max(each[3], 0)) for each in tiles]
    return ask_for_launch(Selection(configs, device=device, cost_model="origami"), streamk)


_questions = Questions(_ask_for_selector)
_kwargs_of = operator.attrgetter("kwargs")
_last_read: tuple[list[Any], CandidateList] = [], CandidateList()


def _tiles_of(configs: Iterable[Any]) -> CandidateList:
    """Each one's sides and occupancy. Comparing with the last list takes half as long as that."""
    global _last_read
    given, (last, tiles) = list(map(_kwargs_of, configs)), _last_read
    if given != last:
        tiles = CandidateList(
            (each["BLOCK_M"], each["BLOCK_N"], each["BLOCK_K"], each.get("waves_per_eu", 1))
            for each in given
        )
        _last_read = list(map(dict, given)), tiles  # Copies, as the caller's may change.
    return tiles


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


@functools.cache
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
        self.streamk = streamk

        problem = make_problem((m, n, k), (a_dtype, b_dtype, out_dtype), batch, mx_block_size)
        problem.a_transpose = _label("a_stride", a_stride, (m, k), transpose_t.T)
        problem.b_transpose = _label("b_stride", b_stride, (k, n), transpose_t.N)
        self._problem = problem
        self._a_dtype_str, self._b_dtype_str, self._out_dtype_str = (
            _TYPE_NAMES[str(each)] for each in (a_dtype, b_dtype, out_dtype)
        )
        self.mi_dtype = _narrower(self._a_dtype_str, self._b_dtype_str)
        self._tiles = _tiles_of(config_gen)
        self._device = device_for(device)
        self._pick, self._schedule = choose(_questions[self._tiles, self._device, streamk], problem)

    # Inductor reads these private names of upstream's. Few callers do, so they are made on demand.
    @functools.cached_property
    def _hardware(self) -> hardware_t:
        return hardware_or_stand_in(self._device)

    @functools.cached_property
    def _configs(self) -> list[config_t]:
        instruction = self._pick.config.instruction or ()
        return [
            config_t(dim3_t(m, n, k), dim3_t(*instruction), occupancy=occupancy)
            for m, n, k, occupancy in self._tiles
        ]

    @functools.cached_property
    def _result(self) -> prediction_result_t:
        return model.result_of(self._pick, self._configs)

    @property
    def macrotile_m(self) -> int:
        return self._pick.config.tile[0]

    @property
    def macrotile_n(self) -> int:
        return self._pick.config.tile[1]

    @property
    def macrotile_k(self) -> int:
        return self._pick.config.tile[2]

    @property
    def occupancy(self) -> int:
        return int(self._tiles[self._pick.candidate_index or 0][3])

    @property
    def even_k(self) -> bool:
        return self._problem.size.k % self.macrotile_k == 0

    @property
    def grid_size(self) -> int:
        return self._schedule.grid_size

    @property
    def wgm(self) -> int:
        return self._schedule.wgm

    @property
    def wgmxcc(self) -> int:
        return self._schedule.wgmxcc

    @property
    def wgmxccchunk(self) -> int:
        return self._schedule.wgmxccchunk

    @property
    def number_of_cus(self) -> int:
        return self._hardware.N_CU
