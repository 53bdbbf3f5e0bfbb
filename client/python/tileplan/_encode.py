"""Fills a request from plain Python values, as the API's descriptors direct."""

import dataclasses
import functools
import operator
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tileplan import _api, _generate
from tileplan.errors import InvalidArgumentError, invalid

Setter = Callable[[Any, Any], None]

# Messages that callers give as something simpler than their fields.
_SHORTHANDS: dict[str, Callable[[Any], Any]] = {
    "DeviceRef": lambda device: {"name" if isinstance(device, str) else "custom": device},
    "KernelConfig": lambda config: config if dataclasses.is_dataclass(config) else [config],
    "Placement": lambda dim: [dim],
    "Shape": lambda dims: [dims],
}


class Reusable(dict[str, Any]):
    """A message's fields, which never change, and so are encoded only once."""

    encoded: bytes | None = None


def encode(method: str, fields: Mapping[str, Any]) -> bytes:
    """None leaves a field unset. A message is a dict, a dataclass or its fields in order."""
    return encode_as(_api.method(method).request, fields)


def encode_as(message_class: Any, value: object) -> bytes:
    message = message_class()
    _fill(message, value)
    return bytes(message.SerializeToString())


def _fill(message: Any, value: Any) -> None:
    shorthand, setters = _plan(message.DESCRIPTOR)
    if shorthand:
        value = shorthand(value)
    items: Iterable[tuple[str, Any]]
    if isinstance(value, dict):
        _check_names(message.DESCRIPTOR, value)
        items = value.items()
    elif (copy := _copier(message.DESCRIPTOR, value.__class__)) is not _fill:
        copy(message, value)
        return
    else:
        value = list(value)
        if len(value) > len(setters):
            raise ValueError(f"give at most {len(setters)} values")
        items = zip(setters, value, strict=False)
    for name, item in items:
        if item is None:
            continue
        try:
            setters[name](message, item)
        except (TypeError, ValueError) as error:
            raise _located(name, item, error) from None


@functools.cache
def _copier(descriptor: Any, record: Any) -> Setter:
    """What fills a message from one class of value. For a dataclass, _fill's loop written out."""
    if not dataclasses.is_dataclass(record):
        return _fill
    given = [field.name for field in dataclasses.fields(record)]
    _check_names(descriptor, given)
    names: dict[str, Any] = {"located": _located}
    lines = []
    for name in given:
        field = descriptor.fields_by_name[name]
        if field.message_type or _api.is_repeated(field):
            names[f"set_{name}"], statement = _setter(field), f"set_{name}(message, item)"
        else:
            names[f"to_{name}"], statement = _converter(field), f"message.{name} = to_{name}(item)"
        lines += [
            f"if (item := value.{name}) is not None:",
            f"    try: {statement}",
            "    except (TypeError, ValueError) as error:",
            f"        raise located({name!r}, item, error) from None",
        ]
    return _generate.function(f"copy_{descriptor.name}(message, value)", lines, names)


def _check_names(descriptor: Any, names: Iterable[str]) -> None:
    for name in names:
        if name not in descriptor.fields_by_name:
            raise ValueError(f"a {descriptor.name} has no field {name!r}")


def _located(step: str, value: Any, error: Exception) -> InvalidArgumentError:
    """Names the path to a value that did not fit, one step at a time from the inside."""
    if not isinstance(error, InvalidArgumentError):
        return invalid(step, f"is {reprlib.repr(value)}; {error}")
    path = step + ("" if error.field.startswith("[") else ".") + error.field
    return invalid(path, str(error).removeprefix(f"{error.field} "))


@functools.cache
def _plan(descriptor: Any) -> tuple[Callable[[Any], Any] | None, dict[str, Setter]]:
    setters = {field.name: _setter(field) for field in descriptor.fields}
    return _SHORTHANDS.get(descriptor.name), setters


def _setter(field: Any) -> Setter:
    name = field.name
    convert = _converter(field)

    def set_message(message: Any, value: Any) -> None:
        child = getattr(message, name)
        child.SetInParent()
        if not isinstance(value, Reusable):
            _fill(child, value)
        elif value.encoded is None:
            _fill(child, value)
            value.encoded = child.SerializeToString()
        else:
            child.MergeFromString(value.encoded)

    def set_list(message: Any, values: Any) -> None:
        children = getattr(message, name)
        add = children.add if field.message_type else None
        record = None
        for index, value in enumerate(values):
            try:
                if add is None:
                    children.append(convert(value))
                    continue
                if value.__class__ is not record:
                    record = value.__class__
                    copy = _copier(field.message_type, record)
                copy(add(), value)
            except (TypeError, ValueError) as error:
                raise _located(f"[{index}]", value, error) from None

    if _api.is_repeated(field):
        return set_list
    if field.message_type:
        return set_message
    return lambda message, value: setattr(message, name, convert(value))


def _converter(field: Any) -> Callable[[Any], Any]:
    if field.enum_type:
        numbers = {name: number for number, name in _api.short_names(field.enum_type).items()}

        def number_of(name: Any) -> int:
            if str(name).lower() not in numbers:
                raise ValueError(f"set it to one of {', '.join(numbers)}")
            return numbers[str(name).lower()]

        return number_of
    if field.name.endswith("dtype"):
        # A NumPy scalar type, such as np.float16, is a class.
        return lambda dtype: dtype.__name__ if isinstance(dtype, type) else str(dtype)
    if field.type in (field.TYPE_INT32, field.TYPE_INT64):
        return operator.index  # Takes NumPy's and SymPy's integers, and no float.
    return lambda value: value
