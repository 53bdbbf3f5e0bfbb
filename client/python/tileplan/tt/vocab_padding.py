"""A drop-in for tt-metal's models.common.sampling.vocab_padding.

These masks are for kernels that add one. On the host, prefer tileplan.mask_logits.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

from tileplan.client import default_client
from tileplan.errors import at_least_one, invalid


@dataclass(frozen=True)
class InvalidVocabTailMask:
    """Sharded like the logits. Each shard adds its `tail_width` columns to its last ones."""

    mask: torch.Tensor
    tail_width: int
    shard_width: int
    num_vocab_shards: int


def _check_mask(max_batch_size: int, dtype: torch.dtype) -> None:
    at_least_one("max_batch_size", max_batch_size)
    if not dtype.is_floating_point:
        raise invalid("dtype", f"is {dtype}; use a floating point type")


def _mask(rows: int, start: int, width: int, dtype: torch.dtype) -> torch.Tensor:
    mask = torch.zeros(1, 1, rows, width, dtype=dtype)
    mask[..., start:] = torch.finfo(dtype).min
    return mask


def build_invalid_vocab_mask(
    vocab_size: int,
    padded_vocab_size: int,
    max_batch_size: int,
    *,
    dtype: torch.dtype = torch.bfloat16,
) -> torch.Tensor | None:
    """None if there is no padding."""
    _check_mask(max_batch_size, dtype)
    plan = default_client().plan_vocab(vocab_size, padded_size=padded_vocab_size, full_mask=True)
    return None if plan.mask_kind == "none" else _mask(max_batch_size, *plan.masked, dtype)


def build_tail_invalid_vocab_mask(
    vocab_size: int,
    padded_vocab_size: int,
    max_batch_size: int,
    cluster_shape: Iterable[int],
    sampling_all_gather_axis: int = 0,
    *,
    dtype: torch.dtype = torch.bfloat16,
    tile_size: int = 32,
) -> InvalidVocabTailMask | None:
    """None if there is no padding, and also if it needs the full mask.

    Client.plan_vocab's `mask_kind` tells those two apart.
    """
    _check_mask(max_batch_size, dtype)
    plan = default_client().plan_vocab(
        vocab_size,
        cluster_shape,
        padded_size=padded_vocab_size,
        gather_axis=sampling_all_gather_axis,
        tile_side=tile_size,
    )
    if plan.mask_kind != "tail":
        return None
    width = plan.tail_width * plan.shard_count
    mask = _mask(max_batch_size, width - plan.tail_width, width, dtype)
    return InvalidVocabTailMask(mask, plan.tail_width, plan.shard_width, plan.shard_count)


def get_vocab_shard_dims(
    cluster_shape: Iterable[int], sampling_all_gather_axis: int = 0
) -> tuple[int | None, ...]:
    plan = default_client().plan_vocab(1, cluster_shape, gather_axis=sampling_all_gather_axis)
    return plan.placements


def get_vocab_num_shards(cluster_shape: Iterable[int], sampling_all_gather_axis: int = 0) -> int:
    plan = default_client().plan_vocab(1, cluster_shape, gather_axis=sampling_all_gather_axis)
    return plan.shard_count
