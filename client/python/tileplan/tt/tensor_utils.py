"""A drop-in for tt-metal's models.common.tensor_utils."""

import operator
import re
from collections.abc import Iterable
from typing import Any

from tileplan.apply import Tensor, pad
from tileplan.client import default_client
from tileplan.errors import InvalidArgumentError, at_least_one, invalid
from tileplan.tt.serialize import (
    compute_kernel_config_to_dict,
    compute_kernel_config_to_str,
    memory_config_to_dict,
    program_config_to_dict,
    program_config_to_str,
    serialize_config,
)
from tileplan.tt.to_ttnn import core_range_set

__all__ = [
    "TILE_SIZE",
    "align_shape_to_tile",
    "compute_kernel_config_to_dict",
    "compute_kernel_config_to_str",
    "get_out_subblock_w",
    "get_padded_hidden_dim",
    "get_rot_transformation_mat",
    "memory_config_to_dict",
    "nearest_32",
    "nearest_multiple",
    "num_to_core_range_set",
    "pad_dim_to_size",
    "pad_to_shape",
    "parse_shard_dims_from_mesh_mapper_config",
    "program_config_to_dict",
    "program_config_to_str",
    "serialize_config",
    "zeros_like_kv_cache",
    "zeros_like_paged_cache",
]

TILE_SIZE = 32
_SUBBLOCK_TILES = 4
_PLACEMENT = r"PlacementReplicate\(\)|PlacementShard\((-?\d+)\)"
_MAPPER = (
    rf"MeshMapperConfig\(placements: \[(({_PLACEMENT})(, ({_PLACEMENT}))*)?\]"
    r"(, mesh_shape_override=MeshShape\(\[[\d, ]*\]\))?\)"
)


def _size(field: str, value: int) -> int:
    if operator.index(value) < 0:
        raise invalid(field, f"is {value}; set it to 0 or more")
    return operator.index(value)


def nearest_multiple(value: int, multiple: int) -> int:
    """Rounds up, never down."""
    at_least_one("multiple", multiple)
    rounded = -(-_size("value", value) // operator.index(multiple)) * operator.index(multiple)
    if rounded >= 2**63:
        message = f"value is {value}, which overflows 64 bits when rounded up; use a smaller one"
        raise InvalidArgumentError(message, "OVERFLOW", "value")
    return rounded


def nearest_32(value: int) -> int:
    return nearest_multiple(value, TILE_SIZE)


def align_shape_to_tile(shape: Iterable[int], tile_size: int = TILE_SIZE) -> list[int]:
    """Rounds up the last two dims, or as many as there are."""
    at_least_one("tile_size", tile_size)
    sizes = [_size(f"shape[{dim}]", size) for dim, size in enumerate(shape)]
    return sizes[:-2] + [nearest_multiple(size, tile_size) for size in sizes[-2:]]


def get_padded_hidden_dim(hidden_dim: int, num_devices: int, tile_size: int = TILE_SIZE) -> int:
    """The least width that gives each device whole tiles."""
    at_least_one("num_devices", num_devices)
    at_least_one("tile_size", tile_size)
    return nearest_multiple(_size("hidden_dim", hidden_dim), int(num_devices) * int(tile_size))


def pad_dim_to_size(x: Tensor, dim: int, size: int) -> Tensor:
    tensor: Any = x
    return pad(x, default_client().plan_padding(tensor.shape, dim=dim, size=size))


def pad_to_shape(x: Tensor, target_shape: Iterable[int], pad_value: float = 0.0) -> Tensor:
    tensor: Any = x
    # Every type holds 0, even one that the server has no name for.
    dtype = None if pad_value == 0 else tensor.dtype
    plan = default_client().plan_padding(
        tensor.shape, target_shape=target_shape, fill_value=pad_value, dtype=dtype
    )
    return pad(x, plan)


def num_to_core_range_set(num_cores: int) -> Any:
    return core_range_set(default_client().plan_core_range(num_cores).grid)


def get_out_subblock_w(per_core_n: int, out_subblock_h: int = 1) -> int:
    at_least_one("per_core_n", per_core_n)
    if not 1 <= out_subblock_h <= _SUBBLOCK_TILES:
        raise invalid("out_subblock_h", f"is {out_subblock_h}; set it to between 1 and 4")
    return max(w for w in range(1, _SUBBLOCK_TILES // out_subblock_h + 1) if per_core_n % w == 0)


def _zeros(**sizes: int) -> Any:
    import torch

    return torch.zeros([_size(*each) for each in sizes.items()], dtype=torch.float32)


def get_rot_transformation_mat(dhead: int = 32) -> Any:
    """A row vector times this turns each adjacent pair (a, b) into (-b, a)."""
    if dhead < 2 or dhead % 2:
        raise invalid("dhead", f"is {dhead}; set it to an even number, 2 or more")
    matrix = _zeros(rows=dhead, columns=dhead)
    matrix.diagonal(1)[::2] = 1
    matrix.diagonal(-1)[::2] = -1
    return matrix[None, None]


def zeros_like_kv_cache(batch_size: int, n_kv_heads: int, max_seq_len: int, head_dim: int) -> Any:
    return _zeros(
        batch_size=batch_size, n_kv_heads=n_kv_heads, max_seq_len=max_seq_len, head_dim=head_dim
    )


def zeros_like_paged_cache(paged_config: Any, n_kv_heads: int, head_dim: int) -> Any:
    return _zeros(
        max_num_blocks=paged_config.max_num_blocks,
        n_kv_heads=n_kv_heads,
        block_size=paged_config.block_size,
        head_dim=head_dim,
    )


def parse_shard_dims_from_mesh_mapper_config(mesh_mapper_config: Any) -> list[int]:
    """Each PlacementShard's dim, sign and repeats kept, from a config or from its text."""
    placements = getattr(mesh_mapper_config, "placements", None)
    if isinstance(placements, list | tuple):
        return [each.dim for each in placements if hasattr(each, "dim")]
    text = mesh_mapper_config if isinstance(mesh_mapper_config, str) else repr(mesh_mapper_config)
    if not re.fullmatch(_MAPPER, text.strip()):
        raise invalid(
            "mesh_mapper_config", f"is {text[:80]!r}; give a MeshMapperConfig or its repr"
        )
    return [int(dim) for dim in re.findall(_PLACEMENT, text) if dim]
