"""Turns a response into the package's result types, whose fields have the API's names."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from tileplan import _api, devices, errors, exports, kernels, layouts, models, table, tenstorrent

Decoder = Callable[[Any], Any]

# A message is decoded as the class of its own name in one of these, or else as listed below.
_MODULES = (devices, errors, exports, kernels, layouts, models, table, tenstorrent)
_RESPONSES = {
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
    "ExportConfigsResponse": exports.ConfigExport,
}
# On the wire, 0 stands for unset in these.
_UNSET_KNOBS = {"num_warps", "num_stages", "split_k", "group_size_m", "kpack"}
# A batch has few distinct ones of these, and results are immutable, so they are shared.
_RECURRING = {"KernelConfig", "Schedule"}
_MOST_REMEMBERED = 2048
_UNWRAPPED: dict[str, Decoder] = {
    "Placement": lambda placement: placement.shard_dim if placement.HasField("shard_dim") else None,
    "Shape": lambda shape: tuple(shape.dims),
    "Group": lambda group: tuple(group.cells),
}


def decode(message: Any) -> Any:
    return _decoder(message.DESCRIPTOR)(message)


@functools.cache
def _decoder(descriptor: Any) -> Decoder:
    if descriptor.name in _UNWRAPPED:
        return _UNWRAPPED[descriptor.name]
    result_type: Any = _RESPONSES.get(descriptor.name) or next(
        getattr(module, descriptor.name) for module in _MODULES if hasattr(module, descriptor.name)
    )
    getters = {field.name: _getter(field) for field in descriptor.fields}
    # By position, which is quicker. The type's own fields come after the API's.
    ordered = [getters[name] for name in result_type.__match_args__[: len(getters)]]

    def decode_fields(message: Any) -> Any:
        return result_type(*[get(message) for get in ordered])

    return _remembering(decode_fields) if descriptor.name in _RECURRING else decode_fields


def _remembering(decode_new: Decoder) -> Decoder:
    known: dict[bytes, Any] = {}

    def decode_once(message: Any) -> Any:
        key = message.SerializeToString()
        if (result := known.get(key)) is None:
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            result = known[key] = decode_new(message)
        return result

    return decode_once


def _getter(field: Any) -> Decoder:
    name = field.name
    get = operator.attrgetter(name)
    if field.enum_type:
        names = _api.short_names(field.enum_type)
        return lambda message: names.get(get(message))
    if field.message_type and field.message_type.name == "Term":
        return lambda message: {term.name: term.value for term in get(message)}
    convert = _decoder(field.message_type) if field.message_type else lambda value: value
    if _api.is_repeated(field):
        # A slice is a list, which is quicker to go through.
        return lambda message: tuple(map(convert, get(message)[:]))
    if field.containing_type.name == "KernelConfig" and name in _UNSET_KNOBS:
        return lambda message: get(message) or None
    if field.has_presence:
        return lambda message: convert(get(message)) if message.HasField(name) else None
    return get
