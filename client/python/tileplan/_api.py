"""The API's message classes, in a pool of their own so that no other package's can clash."""

import functools
from importlib import resources
from typing import Any, NamedTuple

from tileplan import _fork


class Method(NamedTuple):
    path: str
    request: Any
    response: Any


# A batch has few distinct values in these fields. They are read as bytes, which on the wire is the
# same, so that each is decoded once.
RECURRING = {
    "tileplan.v1.Choice.config": "KernelConfig",
    "tileplan.v1.Choice.schedule": "Schedule",
    "tileplan.v1.Ranking.engine_default": "KernelConfig",
}

# Before 4.25, Protobuf crashes on a message whose class has been collected.
_classes: dict[str, Any] = {}


@functools.cache
def _load() -> dict[str, Method]:
    # A child that was forked amid another thread's import would wait for it for ever.
    with _fork.lock():
        return _read_api()


@functools.cache
def _read_api() -> dict[str, Method]:
    from google.protobuf import descriptor_pb2, descriptor_pool
    from google.protobuf.message_factory import GetMessageClass

    compiled = resources.files("tileplan").joinpath("api.binpb").read_bytes()
    pool: Any = descriptor_pool.DescriptorPool()
    methods = {}
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        _leave_recurring_as_bytes(file)
        added = pool.AddSerializedFile(file.SerializeToString())
        messages = list(added.message_types_by_name.values())
        for message in messages:
            messages.extend(message.nested_types)
            _classes[message.full_name] = GetMessageClass(message)
        for service in added.services_by_name.values():
            for each in service.methods:
                methods[each.name] = Method(
                    f"/{service.full_name}/{each.name}",
                    GetMessageClass(each.input_type),
                    GetMessageClass(each.output_type),
                )
    return methods


def _leave_recurring_as_bytes(file: Any) -> None:
    for message in file.message_type:
        for field in message.field:
            if f"{file.package}.{message.name}.{field.name}" in RECURRING:
                field.type = field.TYPE_BYTES
                field.ClearField("type_name")


def method(name: str) -> Method:
    return _load()[name]


def message_class(name: str) -> Any:
    _load()
    return _classes[f"tileplan.v1.{name}"]


def is_repeated(field: Any) -> bool:
    """Protobuf 7 dropped `label`, and 4 has nothing else."""
    if hasattr(field, "is_repeated"):
        return bool(field.is_repeated)
    return bool(field.label == field.LABEL_REPEATED)


def short_names(enum: Any) -> dict[int, str]:
    """Maps UNEVEN_POLICY_PAD's number to "pad". The unspecified value has no name."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {each.number: each.name.removeprefix(prefix).lower() for each in list(enum.values)[1:]}
