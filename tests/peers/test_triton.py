"""The prune hook under the real autotuner, in Triton's interpreter."""

import itertools
import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
import triton
import triton.language as tl

from tileplan.triton import prune

CONFIGS = [
    triton.Config({"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": k}, num_stages=2)
    for m, n, k in itertools.product([16, 64, 256], [32, 64], [32, 64])
]


@triton.jit
def matmul(a, b, c, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        depth = start + tl.arange(0, BLOCK_K)
        left = tl.load(a + rows * K + depth[None, :], mask=rows < M)
        total += tl.dot(left, tl.load(b + depth[:, None] * N + columns))
    tl.store(c + rows * N + columns, total, mask=rows < M)


def autotune():
    """Checks the product, and returns the configs that were timed."""
    tuner = triton.autotune(
        CONFIGS,
        ["M", "N", "K"],
        prune_configs_by={"early_config_prune": prune(top_k=3)},
        do_bench=lambda call, quantiles: [1.0] * 3,
    )(matmul)
    a, b, c = torch.rand(10, 128).half(), torch.rand(128, 64).half(), torch.empty(10, 64)
    tuner[lambda meta: (triton.cdiv(10, meta["BLOCK_M"]), 64 // meta["BLOCK_N"])](
        a, b, c, 10, 64, K=128
    )
    torch.testing.assert_close(c, a.float() @ b.float(), rtol=1e-3, atol=0)
    return list(tuner.configs_timings)


def test_only_our_picks_are_timed(client):
    assert [config.kwargs["BLOCK_M"] for config in autotune()] == [16] * 3


def test_every_config_is_timed_with_no_server(no_server):
    assert autotune() == CONFIGS


def test_torch_compile_traces_it_and_gets_every_config(client):
    hook = prune(top_k=1)

    def count_kept(x):
        return x + len(hook(CONFIGS, {"M": x.shape[0], "N": 64, "K": 128}))

    compiled = torch.compile(count_kept, backend="eager", fullgraph=True, dynamic=True)
    assert count_kept(torch.zeros(10))[0] == 1
    assert compiled(torch.zeros(10))[0] == len(CONFIGS)
