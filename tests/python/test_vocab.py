"""Vocabulary plans and masks. V1 to V8 follow tt-metal's own tests."""

import numpy as np
import pytest
import torch

import tileplan
from tileplan.tt import vocab_padding as vp

pytestmark = pytest.mark.usefixtures("client")


def assert_mask(mask, rows, start, width):
    assert (mask.shape, mask.dtype) == ((1, 1, rows, width), torch.bfloat16)
    assert (mask[..., :start] == 0).all()
    assert (mask[..., start:].contiguous().view(torch.int16) == 0xFF7F - 0x10000).all()


def test_v1_no_padding(client):
    assert vp.build_invalid_vocab_mask(128256, 128256, 32) is None
    assert vp.build_tail_invalid_vocab_mask(128256, 128256, 32, (1, 8)) is None
    assert client.plan_vocab(128256, (1, 8)).mask_kind == "none"


def test_v2_the_full_mask():
    assert_mask(vp.build_invalid_vocab_mask(10, 16, 2), 2, 10, 16)
    assert vp.build_invalid_vocab_mask(1, 2, 1, dtype=torch.float16).min() == -65504


def test_v3_masking_keeps_a_padded_id_from_winning(client):
    logits = torch.tensor([-1.0] * 10 + [0.0] * 6).reshape(1, 1, 1, 16)
    assert logits.argmax() == 10
    assert (logits + vp.build_invalid_vocab_mask(10, 16, 1)).argmax() == 0
    logits[..., 15] = float("nan")
    plan = client.plan_vocab(10, padded_size=16)
    assert tileplan.mask_logits(logits, plan).argmax() == 0
    assert logits[..., 10] == 0
    assert tileplan.mask_logits(logits, plan, inplace=True) is logits
    assert logits[..., 10] == float("-inf")


@pytest.mark.parametrize("mesh", [lambda: (1, 8), lambda: iter([1, 8])], ids=["V4", "V5"])
def test_the_tail_mask(mesh):
    tail = vp.build_tail_invalid_vocab_mask(151936, 152064, 32, mesh())
    assert (tail.tail_width, tail.shard_width, tail.num_vocab_shards) == (128, 19008, 8)
    assert_mask(tail.mask, 32, 896, 1024)
    assert vp.get_vocab_num_shards(mesh()) == 8


def test_v6_a_tail_is_whole_tiles(client):
    assert vp.build_tail_invalid_vocab_mask(10, 16, 2, (1, 1)) is None
    assert client.plan_vocab(10, padded_size=16).mask_kind == "full"
    assert client.plan_vocab(10, padded_size=16, tile_side=2).mask_kind == "tail"
    assert client.plan_vocab(32, padded_size=64, full_mask=True).mask_kind == "full"


@pytest.mark.parametrize(
    ("mesh", "axis", "dims", "count"),
    [
        ((1, 1), 0, (None, None), 1),
        ((1, 8), 0, (None, 3), 8),
        ((8, 1), 0, (3, None), 8),
        ((8, 1), 1, (3, None), 8),
        ((8, 4), 0, (3, None), 8),
        ((8, 4), 1, (None, 3), 4),
    ],
)
def test_v7_the_axis_that_carries_the_vocabulary(mesh, axis, dims, count):
    assert vp.get_vocab_shard_dims(mesh, axis) == dims
    assert vp.get_vocab_num_shards(mesh, sampling_all_gather_axis=axis) == count


def test_v8_padding_wider_than_a_shard(client):
    plan = client.plan_vocab(201088, (1, 8), padded_size=262144)
    assert plan.mask_kind == "full"
    assert plan.shard_masked[5:] == ((32768, 32768), (4480, 32768), (0, 32768))
    logits = np.zeros((2, 262144), np.float16)
    shards = [tileplan.mask_logits(x, plan, i) for i, x in enumerate(np.split(logits, 8, 1))]
    assert np.array_equal(np.concatenate(shards, 1), tileplan.mask_logits(logits, plan))
    assert np.isfinite(np.concatenate(shards, 1)).sum() == 2 * 201088


@pytest.mark.parametrize(
    ("rule", "sizes"),
    [
        (None, [152064, 50432]),
        ("power_of_two", [262144, 65536]),
        ("megatron", [152576, 51200]),
        ("vllm", [151936, 50304]),
    ],
)
def test_padding_rules(client, rule, sizes):
    assert [client.plan_vocab(v, (1, 8), rule=rule).padded_size for v in [151936, 50257]] == sizes


def test_unequal_shards_have_no_local_ranges(client):
    plan = client.plan_vocab(64, (1, 5), padded_size=96)
    assert (plan.mask_kind, plan.masked, plan.shard_masked) == ("full", (64, 96), ())
    with pytest.raises(ValueError, match="0 equal shards"):
        tileplan.mask_logits(np.zeros(19), plan, 0)
    with pytest.raises(ValueError, match="minus infinity"):
        tileplan.mask_logits(np.zeros(96, int), plan)


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (lambda c: vp.build_invalid_vocab_mask(0, 16, 1), "vocab_size"),
        (lambda c: vp.build_invalid_vocab_mask(10, 9, 1), "padded_size"),
        (lambda c: vp.build_invalid_vocab_mask(10, 0, 1), "padded_size"),
        (lambda c: vp.build_invalid_vocab_mask(10, 10, 0), "max_batch_size"),
        (lambda c: vp.build_invalid_vocab_mask(10, 10, 1, dtype=torch.int32), "dtype"),
        (lambda c: vp.build_tail_invalid_vocab_mask(10, 10, 1, (8,)), "mesh"),
        (lambda c: vp.build_tail_invalid_vocab_mask(10, 10, 1, (1, 8), tile_size=0), "tile_side"),
        (lambda c: vp.get_vocab_shard_dims((1, 8), 2), "gather_axis"),
        (lambda c: vp.get_vocab_shard_dims((0, 8)), "mesh[0]"),
        (lambda c: c.plan_vocab(50257, (1, 5), rule="vllm"), "vocab_size"),
        (lambda c: c.plan_vocab(2**62 + 1, rule="power_of_two"), "vocab_size"),
        (lambda c: c.plan_vocab(10, padded_size=16, rule="vllm"), "rule"),
        (lambda c: c.plan_vocab(10, multiple=4), "multiple"),
    ],
)
def test_refusals(client, call, field):
    with pytest.raises(tileplan.InvalidArgumentError) as raised:
        call(client)
    assert raised.value.field == field
