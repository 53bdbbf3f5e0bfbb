"""The pick for every M, read with no call."""

from array import array
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

from tileplan._display import brief
from tileplan.devices import Device
from tileplan.kernels import KernelConfig


class Range(NamedTuple):
    max_m: int
    config_index: int


class GroupRange(NamedTuple):
    max_m: int
    group_size: int


class TableRow(NamedTuple):
    config: KernelConfig
    candidate_index: int | None
    group_size: int


@brief("configs predicted_loss")
@dataclass(frozen=True, slots=True)
class KernelTable:
    """Immutable and picklable. It holds no connection, so it outlives the server."""

    configs: tuple[KernelConfig, ...]
    ranges: tuple[Range, ...]
    candidate_indices: tuple[int, ...]
    group_ranges: tuple[GroupRange, ...]
    predicted_loss: float | None = None
    cost_model: str | None = None
    fingerprint: str = ""
    device: Device | None = None
    constants: str = ""
    evidence: str | None = None
    # Packed, since searching a list misses the processor's cache at each integer.
    _limits: "array[int]" = field(
        init=False, repr=False, compare=False, default_factory=lambda: array("q")
    )
    _rows: list[TableRow] = field(init=False, repr=False, compare=False, default_factory=list)

    def __post_init__(self) -> None:
        # The two lists of ranges are merged, so that a lookup is one search.
        for m in sorted({each[0] for each in self.ranges + self.group_ranges}):
            index = self.ranges[bisect_left(self.ranges, (m,))].config_index
            group_size = self.group_ranges[bisect_left(self.group_ranges, (m,))].group_size
            candidate = self.candidate_indices[index] if self.candidate_indices else None
            self._limits.append(m)
            self._rows.append(TableRow(self.configs[index], candidate, group_size))
        self._limits.pop()

    def lookup(self, m: int) -> TableRow:
        """An `m` outside the table gets the nearest row."""
        return self._rows[bisect_left(self._limits, m)]

    @property
    def degraded(self) -> bool:
        return not self.fingerprint
