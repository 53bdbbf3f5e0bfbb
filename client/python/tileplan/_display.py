"""Short text for results, and flat rows for tables of them."""

import dataclasses
import reprlib
from collections.abc import Callable
from typing import Any, TypeVar

Record = TypeVar("Record", bound=type)
Row = dict[str, Any]

_plain = reprlib.Repr()
_plain.maxstring = _plain.maxother = 100
_plain.maxtuple = _plain.maxlist = 8


def brief(names: str = "") -> Callable[[Record], Record]:
    """Gives a dataclass a repr of these fields, or else of all, less those that say nothing."""

    def decorate(record: Record) -> Record:
        fields = {field.name: field for field in dataclasses.fields(record)}
        shown = names.split() or list(fields)

        def describe(self: object) -> str:
            values = {name: getattr(self, name) for name in shown}
            parts = [
                f"{name}={_text(value)}"
                for name, value in values.items()
                if value is not None and not _is_default(value, fields.get(name))
            ]
            return f"{record.__name__}({', '.join(parts + ['...'] * bool(names))})"

        type.__setattr__(record, "__repr__", describe)
        return record

    return decorate


def _is_default(value: object, field: dataclasses.Field[Any] | None) -> bool:
    return field is not None and type(value) is type(field.default) and value == field.default


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{float(f'{value:.4g}'):.12g}"
    if isinstance(value, tuple) and value and dataclasses.is_dataclass(value[0]):
        return f"({value[0]!r},{f' and {len(value) - 1} more' if value[1:] else ''})"
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return repr(tuple(value))
    return repr(value) if dataclasses.is_dataclass(value) else _plain.repr(value)


def row_of(value: object, names: str, prefix: str = "") -> Row:
    """If `value` is None, so is each cell."""
    return {
        prefix + name: None if value is None else getattr(value, name) for name in names.split()
    }
