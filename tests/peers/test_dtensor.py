"""Shards against PyTorch's real DTensor, with each rank faked in turn."""

import contextlib
import math
import random

import pytest
import torch
import torch.distributed as dist
from torch.distributed.tensor import Partial, distribute_tensor, init_device_mesh
from torch.distributed.tensor._utils import compute_local_shape_and_global_offset
from torch.testing._internal.distributed.fake_pg import FakeStore

import tileplan
from tileplan.dtensor import from_dtensor, to_dtensor


@contextlib.contextmanager
def as_rank(rank, mesh):
    dist.init_process_group("fake", store=FakeStore(), rank=rank, world_size=math.prod(mesh))
    try:
        yield init_device_mesh("cpu", mesh)
    finally:
        dist.destroy_process_group()


@pytest.mark.parametrize("mesh", [(4,), (2, 4), (3, 2), (2, 2, 3)], ids=str)
def test_chunks_are_dtensors(client, mesh):
    rng = random.Random(7470)
    cases = [
        ([rng.randint(0, 14) for _ in range(2)], [rng.choice([None, 0, 1]) for _ in mesh])
        for _ in range(60)
    ]
    for rank in range(math.prod(mesh)):
        with as_rank(rank, mesh) as device_mesh:
            for shape, dims in cases:
                x = torch.arange(math.prod(shape)).reshape(shape)
                plan = client.plan_shards(shape, mesh, dims, uneven_policy="chunk")
                theirs = distribute_tensor(x, device_mesh, to_dtensor(dims), src_data_rank=None)
                assert from_dtensor(theirs.placements) == plan.placements
                assert torch.equal(tileplan.take_shard(x, plan, rank), theirs.to_local())
                ours = plan.shard_on(rank)
                assert (ours.sizes, ours.offsets) == compute_local_shape_and_global_offset(
                    shape, device_mesh, theirs.placements
                ), (shape, dims)


def test_partial_sums_are_refused():
    with pytest.raises(ValueError, match=r"placements\[0\]"):
        from_dtensor([Partial()])
