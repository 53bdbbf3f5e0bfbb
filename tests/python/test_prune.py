"""The hook for triton.autotune. tests/peers runs it under the real one."""

import itertools
from types import SimpleNamespace

import pytest
import sympy
import torch

import tileplan
from tileplan.triton import prune

pytestmark = pytest.mark.usefixtures("client")
SIZES = {"M": 4096, "N": 4096, "K": 4096}


def configs(names=("BLOCK_M", "BLOCK_N", "BLOCK_K"), num_stages=2):
    tiles = itertools.product([16, 64, 256], [64, 256], [32, 64])
    return [
        SimpleNamespace(kwargs=dict(zip(names, tile, strict=True)), num_stages=num_stages)
        for tile in tiles
    ]


def tiles_of(some):
    return [tuple(config.kwargs.values()) for config in some]


def test_it_keeps_the_callers_own_best(client):
    given = configs()
    a, b = (
        torch.empty(32, 4096, dtype=torch.bfloat16),
        torch.empty(4096, 1024, dtype=torch.bfloat16),
    )
    kept = prune(top_k=3)(given, {"a": a, "b": b, "M": 32, "N": 1024}, K=4096, grid=None)
    ranking = client.select_kernels(
        [tileplan.Problem(32, 1024, 4096, "bf16", b_major="mn")],
        kernel="triton",
        candidates=[
            tileplan.KernelConfig(t, grid_strategy="data_parallel") for t in tiles_of(given)
        ],
        top_k=3,
    )[0]
    assert list(map(id, kept)) == [id(given[each.candidate_index]) for each in ranking.choices]


def test_sizes_and_blocks_can_have_any_names():
    wanted = tiles_of(prune(top_k=2)(configs(), SIZES))
    hook = prune(m="rows", n=4096, k=lambda given: 2 * given["half"], block_names="xyz", top_k=2)
    assert tiles_of(hook(configs("xyz"), {"rows": 4096, "half": 2048})) == wanted
    long_names = ["BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K"]
    assert tiles_of(prune(top_k=2)(configs(long_names), SIZES)) == wanted


def test_survivors_fit_shared_memory_at_their_stages():
    assert len(prune(top_k=99)(configs(num_stages=2), SIZES)) == len(configs())
    too_large = {(16, 256, 64), (64, 256, 64), (256, 64, 64), (256, 256, 64)}
    kept = prune(top_k=99)(configs(num_stages=3), SIZES)
    assert set(tiles_of(kept)) == set(tiles_of(configs())) - too_large


@pytest.mark.parametrize(
    ("hook", "arguments"),
    [
        (prune(), SIZES | {"M": sympy.Symbol("s0")}),
        (prune(), SIZES | {"M": 0}),
        (prune(), {}),
        (prune(block_names="abc"), SIZES),
        (prune(device="mi3000"), SIZES),
        (prune(dtype="f99999"), SIZES),
    ],
)
def test_it_keeps_everything_when_it_cannot_rank(hook, arguments):
    given = configs()
    assert hook(given, arguments) == given


def test_it_keeps_everything_with_no_server(no_server):
    hook, given = prune(), configs()
    with pytest.warns(tileplan.DegradedWarning) as warnings:
        assert hook(given, SIZES) == hook(given, SIZES) == given
    assert len(warnings) == 1
