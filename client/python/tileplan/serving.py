"""Serving times and sizing. The fields are those of serving.proto, which documents them."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tileplan._display import Row, brief, row_of
from tileplan.devices import Device
from tileplan.errors import invalid
from tileplan.models import (
    Launch,
    ModelMemory,
    ModelSummary,
    ParallelLayout,
    ServingPoint,
    Violation,
    Workload,
    layout_row,
    serving_row,
)

# Between the results of files that were joined, or gathered into one list.
_GAP = re.compile(r"[\s,\[\]\ufeff]*")


@brief("name layout workload")
@dataclass(frozen=True, slots=True)
class ServingRun:
    """A measurement of the user's own. `read_runs` makes these from a benchmark's file."""

    workload: Workload | None = None
    time_to_first_token_ms: float | None = None
    time_per_output_token_ms: float | None = None
    layout: ParallelLayout | None = None
    device_name: str | None = None
    name: str | None = None
    result_json: bytes | None = None


def read_runs(
    path: str | os.PathLike[str],
    *,
    layout: ParallelLayout | None = None,
    device_name: str | None = None,
) -> list[ServingRun]:
    """From a result file of either engine's serving benchmark.

    `layout` and `device_name` are for the results that do not record their own.
    """
    try:
        results = list(_results(Path(path).read_text(encoding="utf-8")))
    except (OSError, ValueError, RecursionError) as error:
        raise invalid("runs", f"cannot be read from {os.fspath(path)!r}: {error}") from error
    if not results:
        raise invalid("runs", f"cannot be read from {os.fspath(path)!r}: it holds no result")
    name = ascii(Path(path).name)[1:-1]
    return [
        ServingRun(
            layout=layout,
            device_name=device_name,
            name=name if len(results) == 1 else f"{name}, result {number}",
            result_json=json.dumps(result).encode(),
        )
        for number, result in enumerate(results, start=1)
    ]


def _results(text: str) -> Iterator[Any]:
    """Their lists hold every request's details, so they are left out."""
    decoder = json.JSONDecoder(
        object_hook=lambda fields: {k: v for k, v in fields.items() if not isinstance(v, list)}
    )
    place = 0
    while (gap := _GAP.match(text, place)) and gap.end() < len(text):
        result, place = decoder.raw_decode(text, gap.end())
        yield result


@brief("violations points")
@dataclass(frozen=True, slots=True)
class ServingPrediction:
    """An illegal layout has violations, and no points, memory or launch."""

    violations: tuple[Violation, ...]
    points: tuple[ServingPoint, ...]
    memory: ModelMemory | None
    launch: Launch | None
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]
    device: Device
    fingerprint: str

    def to_records(self) -> list[Row]:
        """A flat dict for each workload."""
        return list(map(serving_row, self.points))


@dataclass(frozen=True, slots=True)
class DeviceOffer:
    device: str | Device | None = None
    price_per_gpu_hour: float | None = None


@dataclass(frozen=True, slots=True)
class PrefillPool:
    layout: ParallelLayout
    replica_count: int
    launch: Launch


@brief("device layout replica_count gpu_count price_per_hour")
@dataclass(frozen=True, slots=True)
class SizedDeployment:
    device: Device
    layout: ParallelLayout
    replica_count: int
    gpu_count: int
    serving: ServingPoint
    price_per_million_output_tokens: float | None
    launch: Launch
    price_per_hour: float | None
    requests_per_second: float
    prefill: PrefillPool | None
    warnings: tuple[str, ...]


@brief("choices")
@dataclass(frozen=True, slots=True)
class Sizing:
    """If `choices` is empty, `notes` says why."""

    choices: tuple[SizedDeployment, ...]
    frontier: tuple[SizedDeployment, ...]
    notes: tuple[str, ...]
    assumptions: tuple[str, ...]
    model: ModelSummary
    engine_release: str
    fingerprint: str

    def to_records(self, *, frontier: bool = False) -> list[Row]:
        """A flat dict for each of the choices, best first, or for each point of the frontier."""
        return [
            {
                "device": each.device.name,
                **layout_row(each.layout),
                **row_of(each, "replica_count gpu_count requests_per_second"),
                **serving_row(each.serving),
                **row_of(each, "price_per_hour price_per_million_output_tokens"),
                **row_of(each.prefill, "replica_count", prefix="prefill_"),
                **layout_row(each.prefill.layout if each.prefill else None, prefix="prefill_"),
                "warnings": "\n".join(each.warnings),
            }
            for each in (self.frontier if frontier else self.choices)
        ]
