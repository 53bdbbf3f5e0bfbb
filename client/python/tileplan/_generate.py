"""Code that is written out field by field, as `dataclasses` does, for batches of thousands.

It earns its place. In `./dev bench python`, a batch is 10 times as fast as upstream with it. That
falls to 7 with a decoder made of closures, and also without the change of `__class__`.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Record = TypeVar("Record", bound=type)


def function(signature: str, lines: Iterable[str], names: dict[str, Any]) -> Callable[..., Any]:
    """The text holds only names from this package and its API, never a caller's or a server's."""
    made: dict[str, Callable[..., Any]] = {}
    exec(f"def {signature}:\n    " + "\n    ".join(lines), names, made)
    return made.popitem()[1]


def thawed(record: Any) -> type:
    """A mutable twin of a frozen dataclass. Python lets an object pass between their classes.

    Filling in the twin and then setting `__class__` is four times as quick as the frozen __init__.
    """
    return type(record.__name__, (), {"__slots__": record.__slots__})


def quick_init(record: Record) -> Record:
    """Gives a frozen dataclass with slots an __init__ that goes by way of its twin."""
    plain = inspect.getattr_static(record, "__init__")
    fields = list(inspect.signature(record).parameters)
    arguments = ", ".join(["self", *fields])
    lines = [
        f"if type(self) is not record: return plain({arguments})",
        "set_attribute(self, '__class__', twin)",
        *(f"self.{name} = {name}" for name in fields),
        "self.__class__ = record",
    ]
    names = {"record": record, "plain": plain, "twin": thawed(record)}
    quick = function(f"__init__({arguments})", lines, names | {"set_attribute": object.__setattr__})
    quick.__defaults__ = plain.__defaults__
    type.__setattr__(record, "__init__", functools.update_wrapper(quick, plain))
    return record
