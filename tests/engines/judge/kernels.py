"""Reads from a built model which kernels the engine chose."""

import functools

# Where a quantisation method, its scheme or their kernel keeps the next part.
_DEPTH = 3
_VLLM_KERNELS = ("FusedMoEExperts", "LinearKernel")
_SGLANG_FUNCTIONS = ("w8a8_block_fp8_linear", "w8a8_mxfp8_linear")


def _derives_from(cls, *endings):
    return any(base.__name__.endswith(endings) for base in cls.__mro__)


def _parts(thing):
    """The engine's own objects and classes that `thing` holds, apart from settings and layers."""
    for part in getattr(thing, "__dict__", {}).values():
        cls = part if isinstance(part, type) else type(part)
        is_own = cls.__module__.startswith(("vllm.", "sglang."))
        if is_own and not _derives_from(cls, "Config", "Enum", "Module"):
            yield part


def _names_in(thing, depth=_DEPTH):
    cls = thing if isinstance(thing, type) else type(thing)
    if _derives_from(cls, *_VLLM_KERNELS):
        return {cls.__name__}
    if thing is cls or depth < 0:
        return set()
    members = vars(thing) if hasattr(thing, "__dict__") else {}
    if cls.__module__.startswith("sglang."):
        if members.get("_aiter_runner"):  # It takes precedence over the method's other runner.
            return {"aiter"}
        if "runner_backend" in members:
            return {thing.runner_backend.value}
        if members.get("use_marlin"):
            return {"marlin"}
        functions = [members[name] for name in _SGLANG_FUNCTIONS if members.get(name)]
        if functions and members.get("block_quant", True):
            return {_function_name(function) for function in functions}
    return {name for part in _parts(thing) for name in _names_in(part, depth - 1)}


def _function_name(function):
    return (function.func if isinstance(function, functools.partial) else function).__name__


def chosen_in(models):
    """An answer's `expert_kernels` and `dense_kernels`.

    Where the kernel is only chosen in the forward pass, the name is that of the scheme or method.
    """
    experts, dense = set(), set()
    for layer in (layer for model in models for layer in model.modules()):
        method = getattr(layer, "quant_method", None)
        scheme = getattr(layer, "scheme", None) or getattr(method, "scheme", None)
        is_dense = _derives_from(type(layer), "LinearBase")
        if method is None or (is_dense and _derives_from(type(method), "UnquantizedLinearMethod")):
            continue
        if is_dense or _derives_from(type(layer), "FusedMoE", "RoutedExperts"):
            names = _names_in(method) | _names_in(scheme)
            (dense if is_dense else experts).update(names or [type(scheme or method).__name__])
    return {"expert_kernels": sorted(experts), "dense_kernels": sorted(dense)}
