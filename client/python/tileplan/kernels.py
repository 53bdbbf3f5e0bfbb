"""Problems, configs and choices. The fields are those of kernel.proto, which documents them.

An enum is its short name in lower case, such as "data_parallel". None means unset.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tileplan._display import Row, brief, row_of
from tileplan._generate import quick_init
from tileplan.devices import Device
from tileplan.errors import ItemError


class Mnk(NamedTuple):
    m: int
    n: int
    k: int


@quick_init
@brief()
@dataclass(frozen=True, slots=True)
class Problem:
    """A GEMM. A dtype is a name, or a torch or NumPy dtype. A major is "k" or "mn"."""

    m: int
    n: int
    k: int
    a_dtype: object = "bf16"
    b_dtype: object = None
    out_dtype: object = None
    instruction_dtype: object = None
    batch: int | None = None
    a_major: str | None = None
    b_major: str | None = None
    a_mx_block: int | None = None
    b_mx_block: int | None = None
    scale_block_n: int | None = None
    scale_block_k: int | None = None
    expert_count: int | None = None
    experts_per_token: int | None = None
    local_expert_count: int | None = None
    ungated: bool | None = None


@brief("tile num_warps num_stages group_size_m")
@dataclass(frozen=True, slots=True)
class KernelConfig:
    """One way to run a GEMM. In an answer, `tile` and `instruction` are Mnk tuples."""

    tile: tuple[int, int, int]
    instruction: tuple[int, int, int] | None = None
    occupancy: int | None = None
    a_cache_hint: int | None = None
    b_cache_hint: int | None = None
    hand_tuned: bool | None = None
    grid_strategy: str | None = None
    partial_sum_bytes: int | None = None
    workspace_bytes: int | None = None
    num_warps: int | None = None
    num_stages: int | None = None
    split_k: int | None = None
    waves_per_eu: int | None = None
    group_size_m: int | None = None
    matrix_instr_nonkdim: int | None = None
    kpack: int | None = None

    def triton_options(self) -> dict[str, int]:
        """The knobs that are set, under the names that vLLM and SGLang launch with."""
        m, n, k = self.tile
        options = {
            "BLOCK_SIZE_M": m,
            "BLOCK_SIZE_N": n,
            "BLOCK_SIZE_K": k,
            "GROUP_SIZE_M": self.group_size_m or None,
            "num_warps": self.num_warps or None,
            "num_stages": self.num_stages or None,
            "waves_per_eu": self.waves_per_eu,
            "matrix_instr_nonkdim": self.matrix_instr_nonkdim,
            "kpack": self.kpack or None,
        }
        return {name: value for name, value in options.items() if value is not None}


@brief("grid_size wgm")
@dataclass(frozen=True, slots=True)
class Schedule:
    grid_size: int
    wgm: int
    wgmxcc: int
    wgmxccchunk: int
    parallel_reduction: bool
    stagger_axis: int
    stagger_count: int
    stagger_shift: int


@brief()
@dataclass(frozen=True, slots=True)
class ScheduleOptions:
    """For a kernel that is launched otherwise than its candidates were scored."""

    grid_strategy: str | None = None
    tree_reduction: bool = False
    ignore_cache_hints: bool = False


@brief("limiting_resource")
@dataclass(frozen=True, slots=True)
class Explanation:
    limiting_resource: str
    breakdown: Mapping[str, float]
    terms: Mapping[str, float]


@brief("config predicted_us measured_us")
@dataclass(frozen=True, slots=True)
class Choice:
    """A chosen candidate. One that was chosen without the server has no times or schedule."""

    config: KernelConfig
    candidate_index: int | None
    predicted_us: float | None = None
    predicted_cycles: float | None = None
    schedule: Schedule | None = None
    explanation: Explanation | None = None
    measured_us: float | None = None
    predicted_speedup: float | None = None
    is_engine_default: bool = False

    @property
    def degraded(self) -> bool:
        return self.predicted_us is None


@brief("tile reason")
@dataclass(frozen=True, slots=True)
class Rejection:
    candidate_index: int | None
    tile: Mnk
    reason: str
    message: str
    predicted_cycles: float | None
    num_warps: int
    num_stages: int


@brief("choices error")
@dataclass(frozen=True, slots=True)
class Ranking:
    choices: tuple[Choice, ...]
    error: ItemError | None = None
    cost_model: str | None = None
    instruction_dtype: str = ""
    rejections: tuple[Rejection, ...] = ()
    constants: str = ""
    evidence: str | None = None
    engine_default: KernelConfig | None = None

    @property
    def best(self) -> Choice:
        """The pick. Raises the problem's error, if it has one."""
        if self.error:
            raise self.error.exception()
        return self.choices[0]

    def to_records(self) -> list[Row]:
        """A flat dict for each choice, best first. A problem that failed has one, for its error."""
        error = self.error and self.error.message
        return [
            {"rank": choice and rank, **_choice_row(choice), "error": error}
            for rank, choice in enumerate(self.choices or [None], start=1)
        ]


def _choice_row(choice: Choice | None) -> Row:
    config = choice.config if choice else None
    return {
        **row_of(config and Mnk(*config.tile), "m n k", prefix="tile_"),
        **row_of(config, "num_warps num_stages group_size_m"),
        **row_of(choice, "predicted_us measured_us predicted_speedup candidate_index"),
        **row_of(choice and choice.schedule, "grid_size wgm"),
    }


@brief("rankings")
@dataclass(frozen=True, slots=True)
class Rankings:
    """A ranking for each problem, which can also be indexed and iterated over directly."""

    rankings: tuple[Ranking, ...]
    fingerprint: str = ""
    device: Device | None = None

    @property
    def degraded(self) -> bool:
        return not self.fingerprint

    def __len__(self) -> int:
        return len(self.rankings)

    def __iter__(self) -> Iterator[Ranking]:
        return iter(self.rankings)

    def __getitem__(self, index: int) -> Ranking:
        return self.rankings[index]

    def to_records(self) -> list[Row]:
        """Those of each ranking, with the index of its problem."""
        return [
            {"problem_index": index, **row}
            for index, ranking in enumerate(self.rankings)
            for row in ranking.to_records()
        ]


@dataclass(frozen=True, slots=True)
class ScheduleItem:
    problem: Problem
    config: KernelConfig
    tree_reduction: bool = False
    grid_size: int | None = None
    stagger_wgm: int | None = None


@brief()
@dataclass(frozen=True, slots=True)
class ScheduleResult:
    schedule: Schedule | None
    error: ItemError | None

    def value(self) -> Schedule:
        """The schedule. Raises the item's error, if it has one."""
        if self.error:
            raise self.error.exception()
        assert self.schedule is not None
        return self.schedule


@brief("results")
@dataclass(frozen=True, slots=True)
class Schedules:
    results: tuple[ScheduleResult, ...]
    fingerprint: str
    device: Device


@dataclass(frozen=True, slots=True)
class GemmShard:
    offset: int
    size: int
    pad_width: int
    local_gemm_index: int | None


@brief()
@dataclass(frozen=True, slots=True)
class LocalGemm:
    m: int
    n: int
    k: int
    ranking: Ranking


@brief("local_gemms padded_size collective")
@dataclass(frozen=True, slots=True)
class ShardedGemm:
    shards: tuple[GemmShard, ...]
    fingerprint: str
    device: Device
    local_gemms: tuple[LocalGemm, ...]
    padded_size: int
    collective: str
    collective_bytes: int
