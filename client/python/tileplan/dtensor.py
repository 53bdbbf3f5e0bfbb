"""Between tileplan's placements and those of PyTorch's DTensor.

DTensor cuts uneven dims as the "chunk" policy does.
"""

from collections.abc import Iterable
from typing import Any

from tileplan.errors import invalid
from tileplan.layouts import Placements


def to_dtensor(placements: Iterable[int | None]) -> tuple[Any, ...]:
    from torch.distributed.tensor import Replicate, Shard

    return tuple(Replicate() if dim is None else Shard(dim) for dim in placements)


def from_dtensor(placements: Iterable[Any]) -> Placements:
    """Refuses Partial, and the strided shards of FSDP, which no shard plan describes."""
    from torch.distributed.tensor import Replicate, Shard

    dims = []
    for axis, placement in enumerate(placements):
        if type(placement) not in (Replicate, Shard):
            raise invalid(f"placements[{axis}]", f"is {placement!r}; use Shard or Replicate")
        dims.append(placement.dim if type(placement) is Shard else None)
    return tuple(dims)
