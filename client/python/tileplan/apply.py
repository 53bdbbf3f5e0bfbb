"""Applies plans to NumPy arrays and torch tensors. Nothing here calls the server."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

from tileplan.errors import invalid
from tileplan.layouts import ComposePlan, PadPlan, Shape, Shard, ShardPlan, VocabPlan

Tensor = TypeVar("Tensor")


def _is_torch(x: Any) -> bool:
    return hasattr(x, "new_full")


def _corner(shape: Sequence[int]) -> tuple[Any, ...]:
    # The ellipsis keeps a NumPy scalar an array.
    return (*(slice(size) for size in shape), ...)


def _check_shape(name: str, x: Any, shape: Shape) -> None:
    if tuple(x.shape) != shape:
        raise invalid(name, f"has shape {tuple(x.shape)}; the plan is for {shape}")


def _grown(x: Any, shape: Shape, fill_value: float = 0) -> Any:
    if tuple(x.shape) == shape:
        return x
    if _is_torch(x):
        grown = x.new_full(shape, fill_value)
    else:
        import numpy

        grown = numpy.full(shape, fill_value, x.dtype)
    grown[_corner(x.shape)] = x
    return grown


def _concatenated(pieces: list[Any], dim: int) -> Any:
    if _is_torch(pieces[0]):
        import torch

        return torch.cat(pieces, dim)
    import numpy

    return numpy.concatenate(pieces, dim)


def pad(x: Tensor, plan: PadPlan) -> Tensor:
    """Returns `x` itself if there is nothing to add."""
    sizes = zip(plan.padded_shape, plan.pad_widths, strict=True)
    _check_shape("x", x, tuple(size - width for size, width in sizes))
    return cast(Tensor, _grown(x, plan.padded_shape, plan.fill_value))


def _cut(x: Any, piece: Shard, stored: bool) -> Any:
    local = _grown(x[(*piece.slices, ...)], piece.local_shape)
    if not stored:
        return local
    if len(piece.stored_shape) < len(piece.local_shape):
        raise invalid("plan", "has no stored shapes; make it with a dtype")
    leading = (1,) * (len(piece.stored_shape) - len(piece.local_shape))
    return _grown(local.reshape(leading + piece.local_shape), piece.stored_shape)


def shard(x: Tensor, plan: ShardPlan, *, stored: bool = False) -> list[Tensor]:
    """Each cell's shard, zero-padded. One that needs no padding is a view of `x`.

    With `stored`, shards get their tile padding too.
    """
    _check_shape("x", x, plan.shape)
    return [_cut(x, piece, stored) for piece in plan.shards]


def take_shard(x: Tensor, plan: ShardPlan, device_index: int, *, stored: bool = False) -> Tensor:
    """As `shard`, for one device."""
    _check_shape("x", x, plan.shape)
    piece = plan.shard_on(device_index)
    if piece is None:
        raise invalid("device_index", f"is {device_index}; that device holds nothing in this plan")
    return cast(Tensor, _cut(x, piece, stored))


def _trimmed(name: str, x: Any, shape: Shape | None) -> Any:
    if shape is None or tuple(x.shape) == shape:
        return x
    # Tile layout gives a scalar or a vector leading dims.
    full = (1,) * (len(x.shape) - len(shape)) + shape if len(x.shape) == 2 else shape
    if len(full) != len(x.shape) or any(a > b for a, b in zip(full, x.shape, strict=True)):
        raise invalid(name, f"has shape {tuple(x.shape)}; the plan needs at least {shape}")
    return x[_corner(full)].reshape(shape)


def compose(shards: Sequence[Tensor] | Mapping[int, Tensor], plan: ComposePlan) -> Tensor:
    """The whole tensor. `shards` is indexed by cell, and only the plan's sources are read."""
    pieces = {
        source.cell: _trimmed(f"shards[{source.cell}]", shards[source.cell], source.local_shape)
        for source in plan.sources
    }
    for step in plan.steps:
        for cells in step.groups:
            pieces[cells[0]] = _concatenated([pieces.pop(cell) for cell in cells], step.dim)
    return cast(Tensor, _trimmed("the result", pieces[0], plan.shape))


def mask_logits(
    logits: Tensor, plan: VocabPlan, shard_index: int | None = None, *, inplace: bool = False
) -> Tensor:
    """Overwrites the padded columns with minus infinity, in whole logits or in one shard's.

    Adding a mask instead can overflow, and would let a NaN through. A shard that is all padding
    gets a maximum of minus infinity, so a softmax over shards must subtract the global one.
    """
    x: Any = logits
    if shard_index is None:
        start, width = plan.masked
    elif 0 <= shard_index < len(plan.shard_masked):
        start, width = plan.shard_masked[shard_index]
    else:
        count = len(plan.shard_masked)
        raise invalid("shard_index", f"is {shard_index}; the plan has {count} equal shards")
    _check_shape("logits", x, (*x.shape[:-1], width))
    if "float" not in str(x.dtype) or "float8" in str(x.dtype):
        raise invalid("logits", f"has type {x.dtype}; use one that can hold minus infinity")
    if start < width:
        if not inplace:
            x = x.clone() if _is_torch(x) else x.copy()
        x[..., start:] = float("-inf")
    return cast(Tensor, x)
