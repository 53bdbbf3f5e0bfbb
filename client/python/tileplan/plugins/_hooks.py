"""Wraps an engine's private function so that, whatever goes wrong, its own answer stands."""

import inspect
import logging
import pkgutil
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

# Takes the engine's answer, and its arguments by name. Returns a better answer, or None.
Improver = Callable[[Any, Mapping[str, Any]], Any]
# Takes the engine's function, and then its arguments.
Hook = Callable[..., Any]

MOE_ARGUMENTS = ("w1_shape", "w2_shape", "top_k", "dtype", "M", "block_shape")
DENSE_ARGUMENTS = ("N", "K", "block_n", "block_k")


def make_hook(target: str, names: tuple[str, ...], improve: Improver, log: logging.Logger) -> Hook:
    """Raises if `target`, a dotted path, is gone or has lost one of the arguments in `names`."""
    parameters = inspect.signature(pkgutil.resolve_name(target)).parameters
    if missing := [name for name in names if name not in parameters]:
        raise TypeError(f"{target} no longer takes {', '.join(missing)}")
    defaults = {name: each.default for name, each in parameters.items()}
    is_compiling = import_module("torch").compiler.is_compiling
    logged: set[str] = set()

    def hook(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        own = original(*args, **kwargs)
        if is_compiling():  # Sizes are symbolic then, and a call cannot be traced.
            return own
        try:
            better = improve(own, defaults | dict(zip(defaults, args, strict=False)) | kwargs)
        except Exception as error:
            if (cause := f"{type(error).__name__}: {error}") not in logged:
                logged.add(cause)
                log.warning("tileplan leaves this config to the engine: %s", cause)
            return own
        return own if better is None else better

    return hook


def attempt(install: Callable[[], None], what: str, log: logging.Logger) -> None:
    """An engine whose private functions have moved must still start."""
    try:
        install()
    except Exception as error:
        log.warning("tileplan leaves %s to the engine, whose code has changed: %r", what, error)
