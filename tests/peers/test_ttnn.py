"""Plans handed to real ttnn, on the host and on a mock chip."""

import itertools
import json
import math
import os
import tempfile
from types import SimpleNamespace

import pytest
import torch

import tileplan
from tileplan.tt import auto_compose, tensor_utils, to_ttnn

MOCK_CHIP = """{arch: {0: wormhole_b0}, chips: {}, ethernet_connections: [],
  chips_with_mmio: [{0: 0}], harvesting: {0: {noc_translation: true, harvest_mask: 1}},
  boards: [[{board_id: 0x18000000000}, {board_type: n150}, {chips: [0]}]]}"""
pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture(scope="module")
def ttnn():
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/chip.yaml", "w") as file:
            file.write(MOCK_CHIP)
        os.environ["TT_METAL_MOCK_CLUSTER_DESC_PATH"] = file.name
        os.environ["TT_METAL_LOGS_PATH"] = folder
        import ttnn

        yield ttnn


@pytest.mark.parametrize(
    ("dtype", "layout"),
    [("bfloat16", "row_major"), ("bfloat16", "tile"), ("bfloat8_b", "tile"), ("bfloat4_b", "tile")],
)
@pytest.mark.parametrize("mesh", [(1, 1), (1, 2), (1, 4), (1, 8), (2, 4), (4, 8), (8, 4)], ids=str)
def test_ttnn_cuts_as_planned_and_we_put_it_back(client, ttnn, mesh, dtype, layout):
    x = torch.randint(-7, 8, (2, 3, 4, 70)).bfloat16()  # Exact in every format.
    flat = [([dim], [math.prod(mesh)]) for dim in [0, 1, 2, -1, None]]
    pairs = [(dims, None) for dims in itertools.permutations([0, 1, -1, None], 2)]
    for placements, extents in [*flat, *pairs, ([1, None], mesh[::-1])]:
        plan = client.plan_shards(
            x.shape,
            mesh,
            placements,
            distribution_shape=extents,
            uneven_policy="pad",
            dtype=dtype,
            layout=layout,
        )
        stored_as = {
            "dtype": getattr(ttnn, dtype),
            "layout": getattr(ttnn, f"{layout.upper()}_LAYOUT"),
        }
        tensor = to_ttnn.from_torch(x, plan, **stored_as)
        pieces = ttnn.get_device_tensors(tensor)
        cells = [row * mesh[1] + column for row, column in tensor.tensor_topology().mesh_coords()]
        assert cells == [each.device_index for each in plan.shards]
        for piece, ours, planned in zip(pieces, tileplan.shard(x, plan), plan.shards, strict=True):
            assert torch.equal(ttnn.to_torch(piece).bfloat16(), ours)
            assert tuple(piece.padded_shape) == planned.stored_shape
        whole = auto_compose.to_torch_auto_compose(
            tensor, SimpleNamespace(shape=ttnn.MeshShape(mesh))
        )
        assert torch.equal(whole.bfloat16(), tensor_utils.pad_to_shape(x, plan.padded_shape))


def test_layouts_that_ttnn_cannot_hold_are_refused(client, ttnn):
    with pytest.raises(ValueError, match="unequal"):
        to_ttnn.mesh_mapper(client.plan_shards([10], [4], [0], uneven_policy="chunk"))
    with pytest.raises(ValueError, match="twice"):
        to_ttnn.mesh_mapper(client.plan_shards([8], [2, 4], [0, 0]))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("dram_sharded", {}),
        ("dram_sharded", {"num_workers_per_dram_bank": 2}),
        ("multicast_2d", {"dram_sharded_weight": True}),
        ("multicast_1d", {}),
    ],
)
def test_program_configs(client, ttnn, kind, options):
    plan = client.plan_tenstorrent_matmul("p150", kind, m=32, k=4096, n=14336, **options)
    real = to_ttnn.program_config(plan)
    text = tensor_utils.program_config_to_str(real)
    assert text == tensor_utils.program_config_to_str(plan.program_config)
    if "num_workers_per_dram_bank" in options:
        assert "num_workers_per_dram_bank=2" in repr(real)
    fused = tensor_utils.program_config_to_dict(to_ttnn.program_config(plan, ttnn.UnaryOpType.SILU))
    assert fused == json.loads(text) | {"fused_activation": {"op_type": 58, "param": []}}

    memory = to_ttnn.weight_memory_config(plan, 4096)
    assert tensor_utils.memory_config_to_dict(memory)["is_sharded"] == (kind != "multicast_1d")
    if plan.dram_weight:
        assert (memory.shard_spec.shape, memory.shard_spec.num_cores()) == ([4096, 1792], 8)


def test_other_configs(ttnn):
    assert tensor_utils.num_to_core_range_set(32).num_cores() == 32
    grid = ttnn.CoreCoord(8, 8)
    attention = ttnn.SDPAProgramConfig(
        compute_with_storage_grid_size=grid, q_chunk_size=256, k_chunk_size=256
    )
    assert tensor_utils.program_config_to_dict(attention) == {
        "type": "SDPAProgramConfig",
        "repr": repr(attention),
    }
    kernel = ttnn.WormholeComputeKernelConfig(
        math_fidelity=ttnn.MathFidelity.HiFi2, math_approx_mode=False
    )
    values = tensor_utils.compute_kernel_config_to_dict(kernel)
    assert (values["math_fidelity"], values["math_approx_mode"]) == ("MathFidelity.HiFi2", False)

    placements = [ttnn.PlacementReplicate(), ttnn.PlacementShard(-1)]
    for config in [
        ttnn.MeshMapperConfig(placements),
        ttnn.MeshMapperConfig(placements, ttnn.MeshShape(2, 4)),
    ]:
        for form in [config, repr(config)]:
            assert tensor_utils.parse_shard_dims_from_mesh_mapper_config(form) == [-1]
