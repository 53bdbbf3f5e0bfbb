"""tileplan.tt.tensor_utils. The numbered cases follow tt-metal's own tests."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import yaml

import tileplan
from tileplan.tenstorrent import ProgramConfig
from tileplan.tt import tensor_utils as tu

pytestmark = pytest.mark.usefixtures("client")
DRAM_SHARDED = "MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig"


def assert_padded(x, padded, shape, fill=0):
    corner = tuple(slice(size) for size in x.shape)
    assert (tuple(padded.shape), padded.dtype) == (shape, x.dtype)
    assert (padded[corner] == x).all()
    padded[corner] = fill
    assert (padded == fill).all()


@pytest.mark.parametrize(
    ("shape", "dim", "size", "padded"),
    [
        pytest.param((1, 1, 32, 100), -1, 128, (1, 1, 32, 128), id="P1"),
        pytest.param((1, 1, 24, 128), -2, 32, (1, 1, 32, 128), id="P2"),
        pytest.param((2, 3, 4, 5), 0, 4, (4, 3, 4, 5), id="P3a"),
        pytest.param((2, 3, 4, 5), 1, 8, (2, 8, 4, 5), id="P3b"),
    ],
)
def test_pad_dim_to_size(shape, dim, size, padded):
    x = torch.rand(shape) + 1
    assert_padded(x, tu.pad_dim_to_size(x, dim, size), padded)


@pytest.mark.parametrize(
    ("shape", "target", "widths"),
    [
        pytest.param((1, 2, 24, 100), (1, 4, 32, 128), (0, 2, 8, 28), id="P4"),
        pytest.param((2, 3, 4, 5), (2, 3, 4, 8), (0, 0, 0, 3), id="P6"),
    ],
)
def test_pad_to_shape(client, shape, target, widths):
    assert client.plan_padding(shape, target_shape=target).pad_widths == widths
    for x in [torch.ones(shape, dtype=torch.bfloat16), np.ones(shape, np.int8)]:
        assert_padded(x, tu.pad_to_shape(x, target), target)
        assert_padded(x, tu.pad_to_shape(x, target, -3), target, -3)


def test_p2_p5_nothing_to_pad_gives_the_same_object():
    x = torch.ones(1, 2, 32, 128)
    assert tu.pad_dim_to_size(x, -1, 128) is x
    assert tu.pad_to_shape(x, (1, 2, 32, 128)) is x
    assert tu.pad_to_shape(x, [1, 2, 32, 128]) is x


def test_padding_keeps_gradients():
    x = torch.ones(3, requires_grad=True)
    tu.pad_dim_to_size(x, 0, 5).sum().backward()
    assert x.grad.tolist() == [1, 1, 1]


def test_p7_p8_p9_rounding(client):
    assert [tu.nearest_32(x) for x in [0, 1, 31, 32, 33, 100]] == [0, 32, 32, 32, 64, 128]
    assert tu.nearest_multiple(2**53 + 1, 32) == 2**53 + 32
    aligned = {(): [], (5,): [32], (2, 3, 4, 5): [2, 3, 32, 32], (1, 1, 33, 64): [1, 1, 64, 64]}
    for shape, wanted in aligned.items():
        assert tu.align_shape_to_tile(shape) == wanted
        assert list(client.plan_padding(shape, tile_side=32).padded_shape) == wanted
    assert tu.align_shape_to_tile([3, 17, 5], tile_size=16) == [3, 32, 16]

    padded = {(14336, 8): 14336, (29568, 8): 29696, (100, 8): 256, (1025, 32): 2048, (31, 32): 1024}
    for (width, count), wanted in padded.items():
        plan = client.plan_shards([width], [count], [0], uneven_policy="pad", alignment=32)
        assert tu.get_padded_hidden_dim(width, count) == plan.padded_shape[0] == wanted
    plan = client.plan_shards([100], [8], [0], uneven_policy="pad", alignment=32)
    assert [each.sizes[0] for each in plan.shards] == [32, 32, 32, 4, 0, 0, 0, 0]


def test_g1_core_ranges(client, monkeypatch):
    ttnn = SimpleNamespace(CoreCoord=lambda *xy: xy, CoreRange=lambda *ends: ends, CoreRangeSet=set)
    monkeypatch.setitem(sys.modules, "ttnn", ttnn)
    for count, corner in {1: (0, 0), 7: (6, 0), 8: (7, 0), 32: (7, 3), 64: (7, 7)}.items():
        assert tu.num_to_core_range_set(count) == {((0, 0), corner)}
    with pytest.raises(ValueError, match="outside the device's 8x8"):
        client.plan_core_range(128, device_grid=(8, 8))


def test_g2_subblock_widths():
    assert [tu.get_out_subblock_w(n) for n in range(1, 10)] == [1, 2, 3, 4, 1, 3, 1, 4, 3]
    assert [tu.get_out_subblock_w(8, h) for h in [2, 3, 4]] == [2, 1, 1]


@pytest.mark.parametrize("size", [2, 32, 128])
def test_r1_r2_rope_turns_adjacent_pairs(size):
    wanted = torch.zeros(1, 1, size, size)
    for j in range(0, size, 2):
        wanted[0, 0, j, j + 1], wanted[0, 0, j + 1, j] = 1, -1
    assert torch.equal(tu.get_rot_transformation_mat(size), wanted)
    assert tu.get_rot_transformation_mat().shape == (1, 1, 32, 32)


def test_k1_k2_caches():
    caches = {
        (32, 8, 2048, 128): tu.zeros_like_kv_cache(32, 8, 2048, 128),
        (64, 8, 64, 128): tu.zeros_like_paged_cache(
            SimpleNamespace(max_num_blocks=64, block_size=64), 8, 128
        ),
        (3, 8, 5, 128): tu.zeros_like_paged_cache(
            SimpleNamespace(max_num_blocks=3, block_size=5), 8, 128
        ),
    }
    for shape, cache in caches.items():
        assert (cache.shape, cache.dtype, bool(cache.any())) == (shape, torch.float32, False)


@pytest.mark.parametrize(
    ("placements", "shape", "dims"),
    [
        ("PlacementShard(-1)", "8", [-1]),
        ("PlacementShard(-2)", "4", [-2]),
        ("PlacementShard(0)", "2", [0]),
        ("PlacementShard(-2), PlacementShard(-1)", "2, 4", [-2, -1]),
        ("PlacementReplicate(), PlacementShard(-1)", "2, 4", [-1]),
        ("PlacementReplicate()", "8", []),
    ],
)
def test_t1_t2_mapper_text(placements, shape, dims):
    for override in ["", f", mesh_shape_override=MeshShape([{shape}])"]:
        text = f"MeshMapperConfig(placements: [{placements}]{override})"
        assert tu.parse_shard_dims_from_mesh_mapper_config(text) == dims


@pytest.mark.parametrize("workers", [1, 2])
def test_j1_a_dram_sharded_config(client, workers):
    config = client.plan_tenstorrent_matmul(
        "p150",
        "dram_sharded",
        m=32,
        k=4096,
        n=2048,
        core_count=32,
        num_workers_per_dram_bank=workers,
    ).program_config
    assert json.loads(tu.program_config_to_str(config)) == {
        "type": DRAM_SHARDED,
        "in0_block_w": 4,
        "per_core_M": 1,
        "per_core_N": 2,
        "fused_activation": None,
        "num_workers_per_dram_bank": workers,
    }
    assert f"num_workers_per_dram_bank={workers}" in repr(config)


def test_j2_a_config_with_no_field_form():
    text = "SDPAProgramConfig(q_chunk_size=256, k_chunk_size=256)"
    config = type("SDPAProgramConfig", (), {"__repr__": lambda _: text})()
    assert tu.program_config_to_dict(config) == {"type": "SDPAProgramConfig", "repr": text}


def test_j3_text_survives_a_round_trip():
    text = tu.program_config_to_str(ProgramConfig(DRAM_SHARDED, 2, 3, 4))
    values = json.loads(text)
    assert [values[key] for key in ["in0_block_w", "per_core_M", "per_core_N"]] == [2, 3, 4]
    assert tu.serialize_config(values) == text


def test_j4_keys_are_sorted(monkeypatch):
    value = {"b": 1, "a": {"z": None, "y": [1, True]}}
    assert tu.serialize_config(value) == '{"a": {"y": [1, true], "z": null}, "b": 1}'
    assert tu.serialize_config({2: "\u00e9", 10: ()}) == '{"10": [], "2": "\\u00e9"}'
    text = tu.serialize_config(value, fmt="yaml")
    assert text == "a:\n  y:\n  - 1\n  - true\n  z: null\nb: 1\n"
    assert yaml.safe_load(text) == value
    monkeypatch.setitem(sys.modules, "yaml", None)
    with pytest.raises(ImportError, match="PyYAML"):
        tu.serialize_config(value, "yaml")


def test_j5_memory_and_compute_kernel_configs():
    def memory(buffer_type):
        return tu.memory_config_to_dict(
            SimpleNamespace(
                buffer_type=buffer_type,
                memory_layout="TensorMemoryLayout.INTERLEAVED",
                shard_spec=None,
                interleaved=True,
                is_sharded=lambda: False,
            )
        )

    dram = memory("BufferType.DRAM")
    assert " ".join(dram) == "buffer_type hash interleaved is_sharded memory_layout shard_spec"
    assert dram["shard_spec"] is None
    assert dram["hash"] == memory("BufferType.DRAM")["hash"] != memory("BufferType.L1")["hash"]

    flags = ["dst_full_sync_en", "fp32_dest_acc_en", "math_approx_mode", "packer_l1_acc"]
    kernel = dict.fromkeys(flags, False)
    kernel |= {"math_fidelity": "MathFidelity.LoFi", "throttle_level": "ThrottleLevel.NO_THROTTLE"}
    assert list(tu.compute_kernel_config_to_dict(SimpleNamespace(**kernel))) == sorted(kernel)
    assert json.loads(tu.compute_kernel_config_to_str(SimpleNamespace(**kernel))) == kernel


X = torch.ones(2, 3, 4, 5)


@pytest.mark.parametrize(
    ("function", "arguments", "words"),
    [
        (tu.pad_dim_to_size, (torch.ones(1, 1, 32, 100), -1, 50), "smaller than current size"),
        (tu.pad_to_shape, (X, (2, 3, 4, 3)), "smaller than current size"),
        (tu.pad_to_shape, (X, (8, 8)), "rank 2"),
        (tu.pad_dim_to_size, (X, -5, 5), "out of range"),
        (tu.pad_to_shape, (X.int(), (2, 3, 4, 6), 1.5), "cannot hold"),
        (tu.pad_to_shape, (X.long(), (2, 3, 4, 6), 2**53 + 1), "a double can hold"),
        (tu.nearest_multiple, (33, -32), "multiple is -32"),
        (tu.nearest_32, (-1,), "value is -1"),
        (tu.nearest_32, (2**63 - 1,), "overflows"),
        (tu.align_shape_to_tile, ([], 0), "tile_size is 0"),
        (tu.get_padded_hidden_dim, (64, 0), "num_devices is 0"),
        (tu.num_to_core_range_set, (12,), "use 8 or 16"),
        (tu.num_to_core_range_set, (0,), "core_count is 0"),
        (tu.get_out_subblock_w, (8, 5), "out_subblock_h is 5"),
        (tu.get_out_subblock_w, (0,), "per_core_n is 0"),
        (tu.get_rot_transformation_mat, (3,), "even"),
        (tu.zeros_like_kv_cache, (1, -1, 1, 1), "n_kv_heads is -1"),
        (tu.parse_shard_dims_from_mesh_mapper_config, ("Shard(0)",), "MeshMapperConfig"),
        (tu.serialize_config, ({}, "JSON"), "unsupported format"),
        (tu.serialize_config, ({"x": float("nan")},), "cannot be JSON"),
    ],
)
def test_refusals(function, arguments, words):
    with pytest.raises(tileplan.InvalidArgumentError, match=words):
        function(*arguments)
