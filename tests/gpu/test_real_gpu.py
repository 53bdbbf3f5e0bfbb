"""What a user does first on a machine with a GPU. It needs the two wheels, torch and Triton.

pytest --noconftest tests/gpu/test_real_gpu.py
"""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl

import tileplan
from tileplan._torch_gpu import arch_of, cu_count_of
from tileplan.devices import worker_device
from tileplan.triton import prune

MODELS = Path(__file__).parents[1] / "data/models"


@pytest.fixture(scope="module")
def client():
    with tileplan.Client() as client:
        yield client


def test_the_probe_finds_the_gpu_that_torch_does(client):
    gpu = torch.cuda.get_device_properties(0)
    probed = client.resolve_device()
    print(probed)
    assert (probed.arch, probed.cu_count) == (arch_of(gpu), cu_count_of(gpu))
    assert probed.memory_bytes == gpu.total_memory
    assert probed.base_profile == client.resolve_device(worker_device()).base_profile


def test_the_profile_has_the_probes_figures(client):
    probed = client.resolve_device()
    profile = client.resolve_device(probed.base_profile)
    for figure in ("cu_count", "lds_bytes", "l2_bytes", "memory_mhz"):
        assert getattr(profile, figure) == getattr(probed, figure), figure
    assert profile.memory_bytes == pytest.approx(probed.memory_bytes, abs=0.02 * 2**30)
    assert profile.memory_gb_per_s == pytest.approx(probed.memory_gb_per_s, rel=0.02)


def test_an_export_for_this_gpu_passes_its_check(tmp_path):
    export = ["tileplan", "export", MODELS / "minimax-m2.5", "--tp", "4", "--force-triton"]
    subprocess.run([*export, "--output", tmp_path / "configs"], check=True)
    name = torch.cuda.get_device_name().replace(" ", "_")
    assert list((tmp_path / "configs").glob(f"*device_name={name},*"))
    check = [sys.executable, "-m", "tileplan.check", "configs", "--tokens", "1,256"]
    subprocess.run(check, cwd=tmp_path, check=True)
    subprocess.run(["tileplan", "evaluate", "timings.csv"], cwd=tmp_path, check=True)


@triton.jit
def matmul(a, b, c, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    steps = tl.arange(0, BLOCK_K)
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        a_tile = tl.load(a + rows * K + start + steps[None, :], rows < M)
        total += tl.dot(a_tile, tl.load(b + columns * K + start + steps[:, None]))
    tl.store(c + rows * N + columns, total.to(tl.bfloat16), rows < M)


def test_tritons_autotuner_times_only_the_configs_that_are_left(client):
    configs = [
        triton.Config({"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": k}, num_warps=8, num_stages=4)
        for m in (16, 64, 128, 256)
        for n in (64, 128, 256)
        for k in (64, 256)
    ]
    pruning = {"early_config_prune": prune(client=client)}
    tuned = triton.autotune(configs, ["M"], prune_configs_by=pruning)(matmul)
    m, n, k = 1000, 4096, 2048
    a, b, c = (torch.randn(size, device="cuda").bfloat16() for size in ((m, k), (n, k), (m, n)))
    tuned[lambda at: (triton.cdiv(m, at["BLOCK_M"]), n // at["BLOCK_N"])](a, b, c, m, n, k)
    torch.testing.assert_close(c, a @ b.T, atol=1, rtol=0.02)
    assert len(tuned.configs_timings) == 4
    assert max(map(max, tuned.configs_timings.values())) < float("inf")
