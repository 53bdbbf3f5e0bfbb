"""Sharding and composing, for NumPy and torch. C1 to C9 follow tt-metal's own tests."""

import math
import random
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import tileplan
from tileplan.tt import auto_compose

MESHES = [(1, 1), (1, 2), (1, 4), (1, 8), (2, 4), (4, 8), (8, 4)]
FORMATS = [
    ("bfloat16", "row_major"),
    ("bfloat16", "tile"),
    ("bfloat8_b", "tile"),
    ("bfloat4_b", "tile"),
]


class Mesh:
    def __init__(self, *shape):
        self.shape = shape


def distributed(shards, plan, device=None):
    """What auto_compose sees of a ttnn tensor. tests/peers has the real one."""
    placements = [object() if d is None else SimpleNamespace(dim=d) for d in plan.placements]
    topology = SimpleNamespace(
        placements=lambda: placements, distribution_shape=lambda: plan.distribution_shape
    )
    return SimpleNamespace(
        shards=shards,
        shape=shards[0].shape,
        device=lambda: device,
        tensor_topology=lambda: topology,
    )


@pytest.fixture
def ttnn(monkeypatch):
    module = SimpleNamespace(
        GetDefaultDevice=lambda: None,
        get_device_tensors=lambda tensor: [SimpleNamespace(shards=[s]) for s in tensor.shards],
        to_torch=lambda tensor: tensor.shards[0],
        MeshShape=list,
        MeshComposerConfig=dict,
        create_mesh_composer=lambda mesh, config: config,
    )
    monkeypatch.setitem(sys.modules, "ttnn", module)
    return module


def integers(*shape, low=0, high=100):
    generator = torch.Generator().manual_seed(math.prod(shape))
    return torch.randint(low, high + 1, shape, generator=generator).to(torch.bfloat16)


@pytest.mark.parametrize("on_device", [False, True], ids=["host", "device"])
@pytest.mark.parametrize("format_", FORMATS, ids="-".join)
@pytest.mark.parametrize("mesh", MESHES, ids=str)
class TestRoundTrips:
    @pytest.fixture
    def round_trip(self, client, ttnn, mesh, format_, on_device):
        """Checks both ways back, and returns the shards' one local shape, the plan and shards."""

        def run(x, placements):
            flat = [math.prod(mesh)] if len(placements) == 1 else None
            dtype, layout = format_
            plan = client.plan_shards(
                x.shape, mesh, placements, distribution_shape=flat, dtype=dtype, layout=layout
            )
            stored = tileplan.shard(x, plan, stored=True)
            assert torch.equal(tileplan.compose(stored, client.plan_compose_of(plan)), x)

            shards, device = tileplan.shard(x, plan), Mesh(*mesh)
            tensor = distributed(shards, plan, device if on_device else None)
            whole = auto_compose.to_torch_auto_compose(tensor, None if on_device else device)
            assert torch.equal(whole, x)
            (local_shape,) = {tuple(each.shape) for each in shards}
            return local_shape, plan, shards

        return run

    def test_c1_device_i_holds_slab_i(self, round_trip, mesh):
        slabs = [[i, 2 * i, 3 * i] for i in range(math.prod(mesh))]
        x = torch.tensor(slabs, dtype=torch.bfloat16).reshape(-1, 3, 1, 1)
        local_shape, plan, _ = round_trip(x, [0])
        assert local_shape == (1, 3, 1, 1)
        held = [tileplan.take_shard(x, plan, i).flatten().tolist() for i in range(len(slabs))]
        assert held == slabs

    def test_c2_replicas(self, round_trip):
        local_shape, plan, _ = round_trip(integers(2, 3, 4, 5, low=-7, high=7).float(), [None])
        assert local_shape == (2, 3, 4, 5)
        assert sum(each.primary for each in plan.shards) == 1

    @pytest.mark.parametrize("dim", [0, 1, 2, -1])
    def test_c3_one_dim(self, round_trip, mesh, dim):
        shape = [2, 3, 4, 1]
        shape[dim] = math.prod(mesh)
        assert round_trip(integers(*shape), [dim])[0][dim] == 1

    @pytest.mark.parametrize(
        ("dims", "local_shape"),
        [((0, 1), (1, 1, 4, 5)), ((0, -1), (1, 3, 4, 1)), ((1, -1), (2, 1, 4, 1))],
    )
    def test_c4_two_dims(self, round_trip, mesh, dims, local_shape):
        shape = [2, 3, 4, 5]
        shape[dims[0]], shape[dims[1]] = mesh
        assert round_trip(integers(*shape), dims)[0] == local_shape

    def test_c5_one_axis_replicates(self, round_trip, mesh):
        rows, columns = mesh
        wide = integers(2, 3, 4, -(-5 // columns) * columns, low=-7, high=7)
        assert round_trip(wide, [None, -1])[0][-1] == [5, 3, 2, 1, 2, 1, 2][MESHES.index(mesh)]
        tall = integers(2, -(-3 // rows) * rows, 4, 5, low=-7, high=7)
        assert round_trip(tall, [1, None])[0][1] == [3, 3, 3, 3, 2, 1, 1][MESHES.index(mesh)]

    @pytest.mark.parametrize(("width", "tiles"), [(31, 1), (32, 1), (33, 2)])
    def test_c6_around_a_tiles_edge(self, round_trip, mesh, format_, width, tiles):
        _, plan, _ = round_trip(integers(2, 3, 4, width * math.prod(mesh)), [-1])
        tiled_bytes = {"bfloat16": 12288, "bfloat8_b": 6528, "bfloat4_b": 3456}[format_[0]]
        stored = ((2, 3, 32, 32 * tiles), tiles * tiled_bytes)
        if format_[1] == "row_major":
            stored = ((2, 3, 4, width), 48 * width)
        assert {(each.stored_shape, each.stored_bytes) for each in plan.shards} == {stored}


def host_tensor(client, mesh, placements, distribution_shape=None, device=None):
    plan = client.plan_shards((8, 8), mesh, placements, distribution_shape=distribution_shape)
    return distributed(tileplan.shard(integers(8, 8), plan), plan, device)


def test_c7_a_failure_to_read_reaches_the_caller(client, ttnn):
    failure = OSError("the device has gone")

    def to_torch(_tensor):
        raise failure

    ttnn.to_torch = to_torch
    with pytest.raises(OSError) as raised:
        auto_compose.to_torch_auto_compose(host_tensor(client, [2], [0]), Mesh(2))
    assert raised.value is failure


@pytest.mark.parametrize("placement", [0, None])
def test_c8_a_host_tensor_needs_a_mesh(client, ttnn, placement):
    tensor = host_tensor(client, [2], [placement])
    with pytest.raises(RuntimeError, match="Tensor is on host and no mesh_device provided"):
        auto_compose.to_torch_auto_compose(tensor)
    with pytest.raises(tileplan.PreconditionError) as raised:
        client.plan_compose(None, [placement], distribution_shape=[2])
    assert raised.value.reason == "NO_MESH"
    ttnn.GetDefaultDevice = lambda: Mesh(2)
    assert auto_compose.to_torch_auto_compose(tensor).shape == (8, 8)


def test_c9_steps_on_a_line(client, ttnn):
    (step,) = client.plan_compose([2], [0]).steps
    assert (step.dim, step.groups) == (0, ((0, 1),))
    assert client.plan_compose([2], [None]).steps == ()
    assert client.plan_compose(None, []).steps == ()
    assert client.plan_compose(None, [0], distribution_shape=[1]).steps == ()

    infer = auto_compose._infer_mesh_composer_from_topology
    composer = infer(host_tensor(client, [2], [0]), device=Mesh(2))
    assert composer == {"dims": [0], "mesh_shape_override": [2]}
    assert infer(host_tensor(client, [2], [None]), device=Mesh(2)) is None


def test_replicas_are_skipped_on_the_tensors_own_devices(client, ttnn):
    plan = client.plan_compose([2, 4], [1, None], distribution_shape=[4, 2])
    assert [source.device_index for source in plan.sources] == [0, 2, 4, 6]

    infer, mesh = auto_compose._infer_mesh_composer_from_topology, Mesh(2, 4)
    composer = infer(host_tensor(client, [2, 4], [0, None], device=mesh))
    assert composer == {"dims": [0, 1], "mesh_shape_override": [2, 1]}
    with pytest.raises(ValueError, match="no ttnn composer"):
        infer(host_tensor(client, [2, 4], [1, None], [4, 2], mesh))
    with pytest.raises(ValueError, match="not the mesh"):
        auto_compose.to_torch_auto_compose(host_tensor(client, [2, 4], [0, 1], None, mesh), Mesh(8))


@pytest.mark.parametrize("convert", [np.asarray, torch.as_tensor], ids=["numpy", "torch"])
@pytest.mark.parametrize("policy", ["strict", "chunk", "pad"])
def test_composing_the_shards_gives_the_tensor(client, policy, convert):
    rng = random.Random(7470)
    for _ in range(300):
        mesh = [rng.randint(1, 4) for _ in range(rng.randint(1, 3))]
        part = [rng.randint(1, extent) for extent in mesh]
        extents = rng.choice([mesh, part, part[::-1], [math.prod(mesh)]])
        shape = [rng.randint(0, 3 if policy == "strict" else 11) for _ in range(rng.randint(0, 3))]
        placements = [rng.choice([None, *range(-len(shape), len(shape))]) for _ in extents]
        for dim, extent in zip(placements, extents, strict=True):
            if policy == "strict" and dim is not None:
                shape[dim] *= extent
        x = convert(np.arange(1, math.prod(shape) + 1).reshape(shape))
        plan = client.plan_shards(
            shape,
            mesh,
            placements,
            distribution_shape=extents,
            uneven_policy=policy,
            alignment=rng.randint(1, 4) if policy == "pad" else 1,
            dtype="int32",
            layout=rng.choice(["row_major", "tile"]),
        )
        shards = tileplan.shard(x, plan, stored=True)
        assert [tuple(each.shape) for each in shards] == [s.stored_shape for s in plan.shards]
        primaries = {cell: shards[cell] for cell, s in enumerate(plan.shards) if s.primary}
        whole = tileplan.compose(primaries, client.plan_compose_of(plan))
        assert (type(whole), whole.shape, whole.tolist()) == (type(x), x.shape, x.tolist()), plan
        assert sum(each.sum() for each in primaries.values()) == x.sum()  # Padding is zeros.


@pytest.mark.parametrize(
    ("local_shapes", "shape", "field"),
    [
        ([[3], [2]], None, "shape"),
        ([[2], [3]], [5], "local_shapes[0]"),
        ([[3], [3]], [7], "shape.dims[0]"),
        ([[3, 2], [3, 2]], [6, 1], "shape.dims[1]"),
        ([[3]], None, "local_shapes"),
        ([[3], [3, 1]], [6], "local_shapes[1]"),
        ([[2**62], [2**62]], None, "local_shapes"),
    ],
)
def test_shapes_that_do_not_agree_are_refused(client, local_shapes, shape, field):
    with pytest.raises(tileplan.InvalidArgumentError) as raised:
        client.plan_compose([2], [0], local_shapes=local_shapes, shape=shape)
    assert raised.value.field == field


def test_a_plan_refuses_another_tensor(client):
    plan = client.plan_shards([8], [4], [0], distribution_shape=[2])
    with pytest.raises(ValueError, match=r"the plan is for \(8,\)"):
        tileplan.shard(np.zeros(9), plan)
    with pytest.raises(ValueError, match="holds nothing"):
        tileplan.take_shard(np.zeros(8), plan, 3)
    with pytest.raises(ValueError, match=r"shards\[1\] has shape"):
        tileplan.compose([np.zeros(4), np.zeros(3)], client.plan_compose_of(plan))


@pytest.mark.parametrize(
    ("shape", "dtype", "layout", "stored"),
    [
        ([], "float32", "tile", ((32, 32), 4096)),
        ([33], "uint16", "tile", ((32, 64), 4096)),
        ([32, 32], "uint8", "tile", ((32, 32), 1024)),
        ([3, 5], "fp8_e4m3", "row_major", ((3, 5), 15)),
        ([3, 5], torch.float16, None, ((3, 5), 30)),
        ([3, 5], np.int64, None, ((3, 5), 120)),
        ([0, 2**62], "float32", None, ((0, 2**62), 0)),
        ([32, 32], "fp8_e4m3", "tile", "format.layout"),
        ([32, 32], "bfloat8_b", "row_major", "format.layout"),
        ([2**62], "float32", None, "shape"),
    ],
)
def test_formats(client, shape, dtype, layout, stored):
    try:
        (only,) = client.plan_shards(shape, [1], [None], dtype=dtype, layout=layout).shards
        assert (only.stored_shape, only.stored_bytes) == stored
    except tileplan.InvalidArgumentError as error:
        assert error.field == stored
