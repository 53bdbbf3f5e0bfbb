"""Plans of whole models. The fields are those of model.proto, which documents them.

An enum is its short name in lower case, such as "triton_moe". None means unset or unknown.
"""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace

from tileplan._display import Row, brief, row_of
from tileplan._model_files import ModelRef
from tileplan.devices import Device
from tileplan.kernels import KernelConfig, Problem


@brief()
@dataclass(frozen=True, slots=True)
class ParallelLayout:
    tensor_parallel: int = 1
    pipeline_parallel: int = 1
    data_parallel: int = 1
    expert_parallel: bool = False
    expert_parallel_size: int = 0
    data_parallel_attention: bool = False
    layer_partition: Sequence[int] = ()


@brief()
@dataclass(frozen=True, slots=True)
class Deployment:
    """A model, an engine and its GPUs.

    `model` is a config.json, a model's folder, its name on the Hugging Face Hub, or the config
    itself as bytes or a mapping. `revision` is a branch, tag or commit of such a name.
    `description` is what `python -m tileplan.describe` wrote: a file, its bytes or a mapping.
    """

    model: ModelRef
    _: KW_ONLY
    device: str | Device | None = None
    engine: str = "vllm"
    tensor_parallel: int = 1
    pipeline_parallel: int = 1
    data_parallel: int = 1
    expert_parallel: bool = False
    expert_parallel_size: int = 0
    data_parallel_attention: bool = False
    layer_partition: Sequence[int] = ()
    aiter: bool = False
    aiter_moe: bool | None = None
    fuse_shared_expert: bool = False
    mtp: bool = False
    quantization: str | None = None
    kv_cache_dtype: object = None
    memory_utilization: float | None = None
    reserved_bytes: int = 0
    max_sequence_tokens: int | None = None
    mxfp4_alignment: int | None = None
    engine_version: str | None = None
    gpus_per_node: int | None = None
    max_sequences: int | None = None
    max_batched_tokens: int | None = None
    force_triton: bool = False
    language_model_only: bool = False
    description: ModelRef | None = None
    revision: str | None = None
    draft_tokens: int | None = None

    def with_layout(self, layout: ParallelLayout) -> "Deployment":
        """For a layout from a search or from a way out."""
        return replace(self, **asdict(layout))


@brief("model_type parameter_count")
@dataclass(frozen=True, slots=True)
class ModelSummary:
    model_type: str
    layer_count: int
    hidden_size: int
    parameter_count: int
    expert_count: int
    experts_per_token: int
    dtype: str
    encoder_parameter_count: int
    described: bool


@dataclass(frozen=True, slots=True)
class WeightPadding:
    kind: str
    bytes: int
    description: str


@brief("name n k stored_dtype bytes")
@dataclass(frozen=True, slots=True)
class Weight:
    name: str
    n: int
    k: int
    expert_count: int
    layer_count: int
    stored_dtype: str
    scale_block: int
    split: str | None
    shard_count: int
    bytes: int
    unpadded_n: int
    unpadded_k: int
    paddings: tuple[WeightPadding, ...]
    scaling: str | None
    scale_block_n: int
    scale_block_k: int
    tied: bool
    activation_dtype: str
    execution: str


@brief("token_count predicted_us config")
@dataclass(frozen=True, slots=True)
class GemmPick:
    token_count: int
    predicted_us: float
    config: KernelConfig | None
    predicted_speedup: float | None = None
    is_engine_default: bool = False


@brief("name problem backend")
@dataclass(frozen=True, slots=True)
class ModelGemm:
    """`problem.m` is 0. Replace it to ask for a ranking or a table."""

    name: str
    problem: Problem
    layer_count: int
    phase: str | None
    backend: str
    takes_config: bool
    config_note: str
    time_basis: str
    picks: tuple[GemmPick, ...]


@dataclass(frozen=True, slots=True)
class CheckpointPadding:
    key: str
    width: int
    padded_width: int


@brief("description")
@dataclass(frozen=True, slots=True)
class WayOut:
    description: str
    layout: ParallelLayout
    padding: CheckpointPadding | None
    legal: bool
    fits: bool | None
    field: str


@brief("rule subject")
@dataclass(frozen=True, slots=True)
class Violation:
    message: str
    rule: str
    subject: str
    ways_out: tuple[WayOut, ...]


@brief("ranks weight_bytes kv_token_count")
@dataclass(frozen=True, slots=True)
class RankMemory:
    ranks: tuple[int, ...]
    stage: int
    first_layer: int
    layer_count: int
    expert_count: int
    weight_bytes: int
    padding_bytes: int
    kv_bytes_per_token: int | None
    state_bytes_per_sequence: int
    free_bytes: int | None
    kv_token_count: int | None
    tower_bytes: int
    buffer_bytes: int


@dataclass(frozen=True, slots=True)
class MemoryPart:
    name: str
    bytes: int


@brief("fits weight_bytes kv_token_count")
@dataclass(frozen=True, slots=True)
class ModelMemory:
    fits: bool | None
    usable_bytes: int | None
    weight_bytes: int
    kv_token_count: int | None
    rank_groups: tuple[RankMemory, ...]
    reserved_bytes: int | None
    kv_cache_bytes: int | None
    max_sequence_tokens: int | None
    max_concurrency: float | None
    max_sequences: int | None
    max_batched_tokens: int
    memory_utilization: float | None
    window_kv_token_count: int | None
    state_slot_count: int | None
    parts: tuple[MemoryPart, ...]


@dataclass(frozen=True, slots=True)
class NodeLaunch:
    flags: tuple[str, ...]


@brief("flags environment")
@dataclass(frozen=True, slots=True)
class Launch:
    flags: tuple[str, ...]
    environment: tuple[str, ...]
    nodes: tuple[NodeLaunch, ...]


@brief()
@dataclass(frozen=True, slots=True)
class Workload:
    """A closed loop: `concurrency` clients each send a request, wait for it, and send the next."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    concurrency: int | None = None
    cached_input_share: float = 0
    equal_lengths: bool = False
    accepted_length: float = 0


@dataclass(frozen=True, slots=True)
class StepPart:
    name: str
    predicted_us: float


@brief("time_to_first_token_ms time_per_output_token_ms")
@dataclass(frozen=True, slots=True)
class ServingPoint:
    workload: Workload
    time_to_first_token_ms: float
    time_per_output_token_ms: float
    output_tokens_per_second: float
    running_requests: int
    decode_step: tuple[StepPart, ...]
    prefill_step: tuple[StepPart, ...]
    typical_error: float
    benchmark_command: tuple[str, ...]
    extrapolated: bool


@brief("model layout violations memory")
@dataclass(frozen=True, slots=True)
class ModelPlan:
    """An illegal layout has violations, and no weights, GEMMs, memory or launch."""

    violations: tuple[Violation, ...]
    weights: tuple[Weight, ...]
    embedding: Weight | None
    gemms: tuple[ModelGemm, ...]
    memory: ModelMemory | None
    launch: Launch | None
    warnings: tuple[str, ...]
    assumptions: tuple[str, ...]
    model: ModelSummary
    layout: ParallelLayout
    gpu_count: int
    device: Device
    fingerprint: str
    engine_release: str
    serving: ServingPoint | None

    @property
    def legal(self) -> bool:
        return not self.violations


@dataclass(frozen=True, slots=True)
class StepCost:
    token_count: int
    predicted_gemm_us: float | None
    communicated_bytes: int
    predicted_us: float | None


@brief("layout fits serving")
@dataclass(frozen=True, slots=True)
class LegalLayout:
    layout: ParallelLayout
    fits: bool | None
    spans_nodes: bool
    weight_bytes: int
    padding_bytes: int
    total_kv_token_count: int | None
    decode: StepCost
    prefill: StepCost
    launch: Launch
    warnings: tuple[str, ...]
    serving: ServingPoint | None
    memory_parts: tuple[MemoryPart, ...]


@brief()
@dataclass(frozen=True, slots=True)
class RejectedLayout:
    layout: ParallelLayout
    violations: tuple[Violation, ...]


@brief("gpu_count layouts rejected_count")
@dataclass(frozen=True, slots=True)
class LayoutSearch:
    """Iterates over the legal layouts, best first."""

    layouts: tuple[LegalLayout, ...]
    ordering: str
    rejected: tuple[RejectedLayout, ...]
    rejected_count: int
    gpu_count: int
    assumptions: tuple[str, ...]
    model: ModelSummary
    device: Device
    fingerprint: str
    warnings: tuple[str, ...]
    engine_release: str

    def __getitem__(self, index: int) -> LegalLayout:
        return self.layouts[index]

    def __iter__(self) -> Iterator[LegalLayout]:
        return iter(self.layouts)

    def __len__(self) -> int:
        return len(self.layouts)

    def to_records(self) -> list[Row]:
        """A flat dict for each legal layout, best first."""
        return [
            {
                **layout_row(each.layout),
                **row_of(each, "fits spans_nodes weight_bytes padding_bytes total_kv_token_count"),
                **row_of(each.decode, "predicted_us", prefix="decode_"),
                **row_of(each.prefill, "predicted_us", prefix="prefill_"),
                **serving_row(each.serving),
                "warnings": "\n".join(each.warnings),
            }
            for each in self.layouts
        ]


def layout_row(layout: ParallelLayout | None, prefix: str = "") -> Row:
    ranks = "tensor_parallel pipeline_parallel data_parallel data_parallel_attention"
    return row_of(layout, f"{ranks} expert_parallel expert_parallel_size", prefix)


def serving_row(point: ServingPoint | None) -> Row:
    return {
        **row_of(point and point.workload, "input_tokens output_tokens concurrency"),
        **row_of(point, "time_to_first_token_ms time_per_output_token_ms"),
        **row_of(point, "output_tokens_per_second typical_error extrapolated"),
    }
