"""Turns a response into the package's result types, whose fields have the API's names."""

import functools
from collections.abc import Callable
from typing import Any

from tileplan import (
    _api,
    _generate,
    devices,
    errors,
    exports,
    kernels,
    layouts,
    models,
    serving,
    table,
    tenstorrent,
)

Decoder = Callable[[Any], Any]

# A message is decoded as the class of its own name in one of these, or else as listed below.
_MODULES = (devices, exports, kernels, layouts, models, serving, table, tenstorrent)
_RESPONSES = {
    "Error": errors.ItemError,
    "GetServerInfoResponse": devices.ServerInfo,
    "ListDevicesResponse": devices.DeviceList,
    "SelectKernelsResponse": kernels.Rankings,
    "PlanSchedulesResponse": kernels.Schedules,
    "Result": kernels.ScheduleResult,
    "PlanKernelTableResponse": table.KernelTable,
    "PlanShardedGemmResponse": kernels.ShardedGemm,
    "PlanShardsResponse": layouts.ShardPlan,
    "PlanComposeResponse": layouts.ComposePlan,
    "PlanPaddingResponse": layouts.PadPlan,
    "PlanVocabResponse": layouts.VocabPlan,
    "PlanCoreRangeResponse": tenstorrent.CoreRangePlan,
    "PlanTenstorrentMatmulResponse": tenstorrent.MatmulPlan,
    "PlanModelResponse": models.ModelPlan,
    "SearchLayoutsResponse": models.LayoutSearch,
    "PredictServingResponse": serving.ServingPrediction,
    "SizeDeploymentResponse": serving.Sizing,
    "ExportConfigsResponse": exports.ConfigExport,
}
# On the wire, 0 stands for unset in these.
_UNSET_KNOBS = {"num_warps", "num_stages", "split_k", "group_size_m", "kpack"}
_MOST_REMEMBERED = 2048
_UNWRAPPED: dict[str, Decoder] = {
    "Placement": lambda placement: placement.shard_dim if placement.HasField("shard_dim") else None,
    "Shape": lambda shape: tuple(shape.dims),
    "Group": lambda group: tuple(group.cells),
}


def decode(message: Any) -> Any:
    return _decoder(message.DESCRIPTOR)(message)


def type_of(message_name: str) -> Any:
    return _RESPONSES.get(message_name) or next(
        getattr(module, message_name) for module in _MODULES if hasattr(module, message_name)
    )


@functools.cache
def _decoder(descriptor: Any) -> Decoder:
    if descriptor.name in _UNWRAPPED:
        return _UNWRAPPED[descriptor.name]
    result_type = type_of(descriptor.name)
    names: dict[str, Any] = {"result_type": result_type}
    values = {field.name: _expression(field, names) for field in descriptor.fields}
    if set(getattr(result_type, "__slots__", ())) == set(values):
        names["twin"] = _generate.thawed(result_type)
        lines = ["result = twin()", *(f"result.{name} = {value}" for name, value in values.items())]
        lines += ["result.__class__ = result_type", "return result"]
    else:
        arguments = ", ".join(f"{name}={value}" for name, value in values.items())
        lines = [f"return result_type({arguments})"]
    return _generate.function(f"decode_{descriptor.name}(message)", lines, names)


def _expression(field: Any, names: dict[str, Any]) -> str:
    """Python that reads a field of `message`. What it calls is added to `names`."""
    value, helper = f"message.{field.name}", f"convert_{field.name}"
    if field.full_name in _api.RECURRING:
        names[helper] = _Remembered(_api.message_class(_api.RECURRING[field.full_name]))
        return f"{helper}[{value}]"
    if field.enum_type:
        names[helper] = _api.short_names(field.enum_type).get
        return f"{helper}({value})"
    if field.containing_type.name == "KernelConfig" and field.name in _UNSET_KNOBS:
        return f"{value} or None"
    if field.message_type and field.message_type.name == "Term":
        return f"{{term.name: term.value for term in {value}}}"
    if field.message_type:
        names[helper] = _decoder(field.message_type)
    if _api.is_repeated(field):
        # A slice is a list, which is quicker to go through.
        items = f"map({helper}, items[:])" if field.message_type else "items[:]"
        return f"tuple({items}) if (items := {value}) else ()"
    if field.message_type:
        value = f"{helper}({value})"
    return f"{value} if message.HasField({field.name!r}) else None" if field.has_presence else value


class _Remembered(dict[bytes, Any]):
    """Results by their bytes. They are immutable, so they can be shared."""

    def __init__(self, message_class: Any) -> None:
        self._parse = message_class.FromString
        self._decode = _decoder(message_class.DESCRIPTOR)

    def __missing__(self, encoded: bytes) -> Any:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        result = self[encoded] = self._decode(self._parse(encoded)) if encoded else None
        return result
