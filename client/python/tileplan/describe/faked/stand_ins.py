"""Stands in for the packages and compiled operators that only an engine's own image has."""

import importlib.machinery
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import torch

# Functions with these in their names reorder a tensor. The copy drops any padding between rows.
_REORDERINGS = ("shuffle", "swizzle", "interleave", "preprocess_weight", "hadamard")


class _Anything(type):
    """A stand-in is a class, as the engines subclass some. Their subclasses behave normally."""

    def _is_stand_in(cls) -> bool:
        return cls.__module__ == __name__

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__") or not cls._is_stand_in():
            raise AttributeError(name)
        setattr(cls, name, named(f"{cls.__name__}.{name}"))
        return vars(cls)[name]

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if not cls._is_stand_in():
            return super().__call__(*args, **kwargs)
        if "behaviour" in vars(cls):
            return cls.behaviour(*args, **kwargs)
        subject = args[0] if args else next(iter(kwargs.values()), None)
        if isinstance(subject, types.FunctionType):  # It is used as a decorator.
            return subject
        own_name = cls.__name__.rpartition(".")[2]
        if isinstance(subject, torch.Tensor) and any(word in own_name for word in _REORDERINGS):
            return subject.data.contiguous()
        return named(f"{cls.__name__}()")

    def __getitem__(cls, _: Any) -> Any:
        return cls

    def __iter__(cls) -> Iterator[Any]:
        yield from ()

    def __enter__(cls) -> Any:
        return cls

    def __exit__(cls, *_: Any) -> None:
        pass


def nothing(*_: Any, **__: Any) -> None:
    return None


def returning(value: Any) -> Callable[..., Any]:
    return lambda *_, **__: value


def named(name: str) -> Any:
    return _Anything(name, (), {"__module__": __name__, "__init__": nothing})


class _Module(types.ModuleType):
    __version__ = "99.0.0"  # Passes every check for a recent release.

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, named(f"{self.__name__}.{name}"))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Once `a.b` is imported, `from a import b` gives the module where a function was meant.
        return named(self.__name__)(*args, **kwargs)


class _Importer:
    def __init__(self, packages: Iterable[str]) -> None:
        self._packages = packages

    def find_spec(self, name: str, *_: Any, **__: Any) -> Any:
        if any(name == each or name.startswith(f"{each}.") for each in self._packages):
            return importlib.machinery.ModuleSpec(name, cast(Any, self), is_package=True)
        return None

    def create_module(self, spec: Any) -> types.ModuleType:
        return _Module(spec.name)

    exec_module = nothing


def for_packages(*names: str) -> None:
    sys.meta_path.insert(0, _Importer(names))


def define(module: str, **members: Any) -> None:
    """Gives a module, real or not, members that the engine computes with."""
    vars(importlib.import_module(module)).update(members)


def define_where_present(modules: Iterable[str], **members: Any) -> None:
    """For what has moved between an engine's releases."""
    for module in modules:
        try:
            define(module, **members)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise


def for_operators(*namespaces: str) -> None:
    """Fills these namespaces of `torch.ops` on demand."""
    look_up = torch._ops._OpNamespace.__getattr__
    register_fake = torch.library.Library._register_fake

    def look_up_or_invent(namespace: Any, name: str) -> Any:
        try:
            return look_up(namespace, name)
        except AttributeError:
            if name.startswith("__") or namespace.name not in namespaces:
                raise
        return vars(namespace).setdefault(name, named(f"{namespace.name}.{name}"))

    def register_or_adopt(
        library: Any, name: str, shapes_of: Any, *args: Any, **kwargs: Any
    ) -> None:
        # What an engine registers for torch.compile gives results of the right shapes.
        if library.ns in namespaces:
            getattr(getattr(torch.ops, library.ns), name).behaviour = shapes_of
        else:
            register_fake(library, name, shapes_of, *args, **kwargs)

    torch._ops._OpNamespace.__getattr__ = look_up_or_invent
    torch.library.Library._register_fake = register_or_adopt
