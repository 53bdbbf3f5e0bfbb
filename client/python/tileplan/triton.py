"""Cuts triton.autotune's work down to the few configs that the model likes best."""

import logging
import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tileplan.client import Client, default_client
from tileplan.devices import Device, worker_device
from tileplan.errors import at_least_one, invalid
from tileplan.kernels import KernelConfig, Problem

# A launch argument's name, a number, or a function of all the launch arguments by name.
Size = str | int | Callable[[Mapping[str, Any]], int]

_USUAL_BLOCK_NAMES = [
    ("BLOCK_M", "BLOCK_N", "BLOCK_K"),
    ("BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K"),
]
_log = logging.getLogger(__name__)


def prune(
    m: Size = "M",
    n: Size = "N",
    k: Size = "K",
    block_names: Sequence[str] | None = None,
    top_k: int = 4,
    *,
    dtype: object = None,
    device: str | Device | None = None,
    client: Client | None = None,
) -> Callable[..., list[Any]]:
    """Makes an `early_config_prune` hook for a GEMM kernel.

    The hook returns the best `top_k` of the caller's own configs that can launch. It
    returns them all on any failure, on symbolic sizes, and under torch.compile.

    Args:
        m, n, k: Where to find each size among the launch arguments.
        block_names: The configs' keys for the tile's M, N and K. By default BLOCK_M and so on,
            or BLOCK_SIZE_M and so on.
        dtype: A's and B's type. By default those of the first two tensor arguments, else f16.
        device: By default TILEPLAN_DEVICE, else torch's current GPU, else the server's own.
    """
    at_least_one("top_k", top_k)
    if block_names is not None and len(block_names) != 3:
        raise invalid("block_names", f"is {block_names!r}; give three names, for M, N and K")
    failures: set[type] = set()

    def early_config_prune(
        configs: Sequence[Any], named_args: Mapping[str, Any], **kwargs: Any
    ) -> list[Any]:
        if _is_compiling():
            return list(configs)
        configs = list(configs)
        try:
            problem = _problem((m, n, k), dtype, {**named_args, **kwargs})
            if problem is None:
                return configs
            planner = client or default_client()
            return _best(planner, device or worker_device(), problem, configs, block_names, top_k)
        except Exception as error:  # Timing every config is slow, and always right.
            if type(error) not in failures:
                failures.add(type(error))
                _log.warning("tileplan is not pruning this kernel's configs: %r", error)
            return configs

    return early_config_prune


def _is_compiling() -> bool:
    compiler = getattr(sys.modules.get("torch"), "compiler", None)
    return bool(compiler and hasattr(compiler, "is_compiling") and compiler.is_compiling())


def _problem(
    sources: Sequence[Size], dtype: object, arguments: Mapping[str, Any]
) -> Problem | None:
    """None if a size is symbolic. Asking a SymInt for its value would specialise the graph."""
    m, n, k = sizes = [
        arguments[each] if isinstance(each, str) else each(arguments) if callable(each) else each
        for each in sources
    ]
    if not all(isinstance(size, numbers.Integral) for size in sizes):
        return None
    tensors = [each for each in arguments.values() if hasattr(each, "stride")]
    if len(tensors) < 2:
        return Problem(m, n, k, dtype or "f16")
    a, b = tensors[:2]
    return Problem(
        m,
        n,
        k,
        dtype or a.dtype,
        dtype or b.dtype,
        a_major=_major(a, (m, k), k_dim=1),
        b_major=_major(b, (k, n), k_dim=0),
    )


def _major(tensor: Any, shape: tuple[int, int], k_dim: int) -> str:
    """A matrix that is not of the GEMM's own shape is taken as a linear layer's."""
    return "mn" if tuple(tensor.shape) == shape and tensor.stride(k_dim) != 1 else "k"


def _best(
    client: Client,
    device: str | Device | None,
    problem: Problem,
    configs: list[Any],
    block_names: Sequence[str] | None,
    top_k: int,
) -> list[Any]:
    names = block_names or _USUAL_BLOCK_NAMES["BLOCK_SIZE_M" in configs[0].kwargs]
    candidates = [
        KernelConfig(
            (config.kwargs[names[0]], config.kwargs[names[1]], config.kwargs[names[2]]),
            grid_strategy="data_parallel",
            num_warps=getattr(config, "num_warps", None),
            num_stages=getattr(config, "num_stages", None),
            split_k=config.kwargs.get("SPLIT_K"),
        )
        for config in configs
    ]
    (ranking,) = client.select_kernels(
        [problem],
        device=device,
        kernel="triton",
        triton_version=getattr(sys.modules.get("triton"), "__version__", None),
        candidates=candidates,
        top_k=top_k,
        omit_schedules=True,
    )
    if ranking.best.degraded:
        return configs
    return [configs[choice.candidate_index or 0] for choice in ranking.choices]
