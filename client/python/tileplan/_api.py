"""The API's message classes, in a pool of their own so that no other package's can clash."""

import functools
from importlib import resources
from typing import Any, NamedTuple


class Method(NamedTuple):
    path: str
    request: Any
    response: Any


# Before 4.25, Protobuf crashes on a message whose class has been collected.
_classes: list[Any] = []


@functools.cache
def _load() -> tuple[dict[str, Method], Any]:
    from google.protobuf import descriptor_pb2, descriptor_pool
    from google.protobuf.message_factory import GetMessageClass

    compiled = resources.files("tileplan").joinpath("api.binpb").read_bytes()
    pool: Any = descriptor_pool.DescriptorPool()
    methods = {}
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        added = pool.AddSerializedFile(file.SerializeToString())
        messages = list(added.message_types_by_name.values())
        for message in messages:
            messages.extend(message.nested_types)
            _classes.append(GetMessageClass(message))
        for service in added.services_by_name.values():
            for each in service.methods:
                methods[each.name] = Method(
                    f"/{service.full_name}/{each.name}",
                    GetMessageClass(each.input_type),
                    GetMessageClass(each.output_type),
                )
    return methods, GetMessageClass(pool.FindMessageTypeByName("tileplan.v1.Error"))


def method(name: str) -> Method:
    return _load()[0][name]


def error_class() -> Any:
    return _load()[1]


def is_repeated(field: Any) -> bool:
    """Protobuf 7 dropped `label`, and 4 has nothing else."""
    if hasattr(field, "is_repeated"):
        return bool(field.is_repeated)
    return bool(field.label == field.LABEL_REPEATED)


def short_names(enum: Any) -> dict[int, str]:
    """Maps UNEVEN_POLICY_PAD's number to "pad". The unspecified value has no name."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {each.number: each.name.removeprefix(prefix).lower() for each in list(enum.values)[1:]}
