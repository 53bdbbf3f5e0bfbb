"""Layout plans. The fields are those of layout.proto, which documents them.

A placement is the dim that a mesh axis cuts, or None if the axis replicates.
"""

from dataclasses import dataclass
from typing import NamedTuple

from tileplan._display import brief

Shape = tuple[int, ...]
Placements = tuple[int | None, ...]


@brief("device_index offsets sizes")
@dataclass(frozen=True, slots=True)
class Shard:
    device_index: int
    offsets: Shape
    sizes: Shape
    pad_widths: Shape
    primary: bool
    local_shape: Shape
    stored_shape: Shape
    stored_bytes: int

    @property
    def slices(self) -> tuple[slice, ...]:
        """Its real elements in the whole tensor, such as to read them from a checkpoint."""
        return tuple(slice(at, at + n) for at, n in zip(self.offsets, self.sizes, strict=True))


@brief("shape mesh placements shards")
@dataclass(frozen=True, slots=True)
class ShardPlan:
    shards: tuple[Shard, ...]
    fingerprint: str
    distribution_shape: Shape
    placements: Placements
    padded_shape: Shape
    shape: Shape
    mesh: Shape

    def shard_on(self, device_index: int) -> Shard | None:
        """None for a device that the distribution leaves out."""
        return next((each for each in self.shards if each.device_index == device_index), None)


@dataclass(frozen=True, slots=True)
class ComposeSource:
    cell: int
    device_index: int
    local_shape: Shape | None


@dataclass(frozen=True, slots=True)
class Concatenation:
    axis: int
    dim: int
    groups: tuple[tuple[int, ...], ...]


@brief("shape sources")
@dataclass(frozen=True, slots=True)
class ComposePlan:
    sources: tuple[ComposeSource, ...]
    steps: tuple[Concatenation, ...]
    shape: Shape | None
    fingerprint: str


@brief("padded_shape pad_widths")
@dataclass(frozen=True, slots=True)
class PadPlan:
    pad_widths: Shape
    padded_shape: Shape
    fingerprint: str
    fill_value: float


class IndexRange(NamedTuple):
    start: int
    end: int


@brief("padded_size shard_count shard_width mask_kind")
@dataclass(frozen=True, slots=True)
class VocabPlan:
    padded_size: int
    shard_count: int
    mask_kind: str
    masked: IndexRange
    shard_masked: tuple[IndexRange, ...]
    fingerprint: str
    placements: Placements
    shard_width: int
    tail_width: int
