"""The Client's methods for ModelService. A layout is never guessed, so none of them degrades."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from tileplan._aiter_configs import installed_folder, read_tables
from tileplan._kernel_calls import DeviceRef, device_or_default
from tileplan._model_files import description_bytes, model_files
from tileplan._planner import Planner
from tileplan.errors import at_least_one
from tileplan.exports import ConfigExport
from tileplan.models import Deployment, LayoutSearch, ModelPlan, Workload
from tileplan.serving import ServingRun

_COUNTS = (
    *("tensor_parallel", "pipeline_parallel", "data_parallel", "gpus_per_node"),
    *("max_sequence_tokens", "max_sequences", "max_batched_tokens", "draft_tokens"),
)


def _checked(**counts: int | None) -> dict[str, int | None]:
    """On the wire, a 0 would mean that the count was not given."""
    return {name: at_least_one(name, count) for name, count in counts.items()}


class ModelCalls:
    _planner: Planner
    _device: DeviceRef

    def plan_model(
        self,
        deployment: Deployment,
        *,
        rank: int = 0,
        token_counts: Iterable[int] | None = None,
        workload: Workload | None = None,
        runs: Iterable[ServingRun] = (),
        expected_fingerprint: str | None = None,
    ) -> ModelPlan:
        """One rank's weights and GEMMs, every rank's memory, and the times under `workload`.

        An illegal layout raises nothing: its plan has `violations`, each with ways out.
        """
        request = {
            "deployment": self._deployment(deployment),
            "rank": rank,
            "token_counts": token_counts,
            "workload": workload,
            "runs": runs,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(ModelPlan, self._planner.plan("PlanModel", request))

    def search_layouts(
        self,
        deployment: Deployment,
        gpu_count: int | None = None,
        *,
        order: str = "throughput",
        workload: Workload | None = None,
        runs: Iterable[ServingRun] = (),
        gpus_per_node: int | None = None,
        decode_token_count: int | None = None,
        prefill_token_count: int | None = None,
        expected_fingerprint: str | None = None,
    ) -> LayoutSearch:
        """Every legal layout on `gpu_count` GPUs, or on the fewest that fit, best first.

        `order` is "throughput", "decode_time", "prefill_time", "kv_capacity" or "communication".
        """
        request = {
            "deployment": self._deployment(deployment),
            "order": order,
            "workload": workload,
            "runs": runs,
            "expected_fingerprint": expected_fingerprint,
            **_checked(
                gpu_count=gpu_count,
                gpus_per_node=gpus_per_node,
                decode_token_count=decode_token_count,
                prefill_token_count=prefill_token_count,
            ),
        }
        return cast(LayoutSearch, self._planner.plan("SearchLayouts", request))

    def export_configs(
        self,
        deployment: Deployment,
        *,
        device_names: str | Iterable[str] = (),
        triton_version: str | None = None,
        max_configs: int | None = None,
        aiter_configs: str | os.PathLike[str] | None = None,
        expected_fingerprint: str | None = None,
    ) -> ConfigExport:
        """The files that the engine reads its configs from. The result's `write` stores them.

        `aiter_configs` is aiter's configs folder, and turns aiter on. By default, if the engine
        would read aiter's tables, they are this interpreter's.
        """
        request: dict[str, Any] = {
            "deployment": self._deployment(deployment),
            "device_names": [device_names] if isinstance(device_names, str) else list(device_names),
            "triton_version": triton_version,
            "max_configs": at_least_one("max_configs", max_configs),
            "expected_fingerprint": expected_fingerprint,
        }
        if aiter_configs is None:
            export = cast(ConfigExport, self._planner.plan("ExportConfigs", request))
            reads_tables = any("BLOCKSCALE" in each.variable for each in export.aiter_tuners)
            if not (reads_tables and (aiter_configs := installed_folder())):
                return export
        else:
            request["deployment"]["aiter"] = True
        request["aiter_tables"] = read_tables(Path(aiter_configs))
        return cast(ConfigExport, self._planner.plan("ExportConfigs", request))

    def _deployment(self, deployment: Deployment) -> dict[str, Any]:
        fields = {name: getattr(deployment, name) for name in deployment.__dataclass_fields__}
        fields |= _checked(**{name: fields[name] for name in _COUNTS})
        fields |= model_files(fields.pop("model"), deployment.revision)
        fields["description_json"] = description_bytes(fields.pop("description"))
        fields["device"] = device_or_default(deployment.device, self._device)
        return fields
