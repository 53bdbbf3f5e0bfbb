"""tileplan.origami. S1 to S18 follow upstream's own selector tests."""

import math
import subprocess
import sys
import warnings
from types import SimpleNamespace

import pytest
import sympy
import torch

import tileplan
from tileplan import origami
from tileplan.origami.selector import OrigamiMatmulSelector

pytestmark = pytest.mark.usefixtures("client")
GPU = torch.device("cuda", 0)
N, T = origami.transpose_t.N, origami.transpose_t.T
TILES = [(128, 128, 32, 1), (64, 64, 64, 2), (256, 128, 64, 1)]
# Debian's torch predates FP8, and the selector goes by a type's name.
FP8 = getattr(torch, "float8_e4m3fn", "torch.float8_e4m3fn")


def select(m=2048, n=2048, k=2048, dtype=torch.float16, out=None, tiles=TILES, **options):
    keys = ["BLOCK_M", "BLOCK_N", "BLOCK_K", "waves_per_eu"]
    configs = (SimpleNamespace(kwargs=dict(zip(keys, tile, strict=True))) for tile in tiles)
    return OrigamiMatmulSelector(configs, m, n, k, dtype, dtype, out or dtype, GPU, **options)


def tile_of(selector):
    return selector.macrotile_m, selector.macrotile_n, selector.macrotile_k, selector.occupancy


def labels(selector):
    return selector._problem.a_transpose, selector._problem.b_transpose


def test_s1_hardware(monkeypatch):
    hardware = origami.get_hardware_for_device(0)
    assert (hardware.N_CU, hardware.NUM_XCD, hardware.CU_per_L2, hardware.parallel_mi_cu) == (
        304,
        8,
        38,
        4,
    )
    monkeypatch.delenv("TILEPLAN_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(RuntimeError, match="no GPU was detected"):
        origami.get_hardware_for_device(0)


def test_s2_s5_s6_s12_s13_defaults():
    selector = select(tiles=[*TILES, (512, 512, 512, 1)])
    assert (selector._m, selector._n, selector._k) == (2048, 2048, 2048)
    assert selector._problem.size == origami.dim3_t(2048, 2048, 2048)
    assert (selector._problem.batch, selector._mx_block_size) == (1, 0)
    assert selector.wgm > 0
    assert selector.even_k is True
    assert select(k=2050).even_k is False
    assert selector.number_of_cus == selector._hardware.N_CU == 304
    assert [type(config) for config in selector._configs] == [origami.config_t] * 4
    assert labels(selector) == (T, N)


@pytest.mark.parametrize(
    ("size", "dtype", "name"),
    [
        (1024, torch.float32, "f32"),
        (512, torch.float32, "f32"),
        (512, torch.float16, "f16"),
        (512, torch.bfloat16, "bf16"),
        (512, torch.int8, "i8"),
    ],
)
def test_s3_type_names(size, dtype, name):
    selector = select(size, size, size, dtype)
    assert {selector._a_dtype_str, selector._b_dtype_str, selector._out_dtype_str} == {name}


@pytest.mark.parametrize("sizes", [(4096,) * 3, (128,) * 3, (16384,) * 3, (8192, 512, 2048)])
def test_s4_s7_the_pick_is_the_servers(client, sizes):
    selector = select(*sizes)
    candidates = [tileplan.KernelConfig(tile[:3], occupancy=tile[3]) for tile in TILES]
    pick = client.select_kernel(tileplan.Problem(*sizes, "f16"), candidates=candidates)
    assert tile_of(selector) == TILES[pick.candidate_index]
    tiles = [math.ceil(size / side) for size, side in zip(sizes, pick.config.tile, strict=True)]
    assert selector.grid_size == tiles[0] * tiles[1]


def test_s8_streamk_takes_the_tree_grid():
    assert select(streamk=True).grid_size > 0
    assert select(64, 1280, 8192, tiles=[(64, 64, 64, 1)], streamk=True).grid_size == 240


def test_s9_s10_batch_and_scales():
    selector = select(1024, 1024, 1024, batch=4, mx_block_size=32)
    assert (selector._batch, selector._problem.batch, selector._mx_block_size) == (4, 4, 32)


@pytest.mark.parametrize(
    ("device", "scored"), [("mi300x", "Float8_fnuz"), ("mi355x", "Float8"), ("mi210", "BFloat16")]
)
def test_s11_fp8(monkeypatch, device, scored):
    monkeypatch.setenv("TILEPLAN_DEVICE", device)
    selector = select(dtype=FP8, out=torch.bfloat16)
    names = (selector._a_dtype_str, selector._b_dtype_str, selector._out_dtype_str)
    assert (*names, selector.mi_dtype) == ("f8", "f8", "bf16", "f8")
    assert selector._problem.mi_dtype.name == scored


def test_s14_s17_s18_strides():
    assert labels(select(m=1, a_stride=(2048, 1)))[0] == N
    assert labels(select(k=1, a_stride=(1, 2048)))[0] == T
    m, n, k = sizes = (2048, 1024, 512)
    assert labels(select(*sizes, a_stride=(k, 1), b_stride=(n, 1))) == (N, N)
    assert labels(select(*sizes, a_stride=(1, m), b_stride=(1, k))) == (T, T)
    assert labels(select(*sizes, a_stride=(1, m), b_stride=(n, 1))) == (T, N)
    batched = select(*sizes, batch=4, a_stride=(m * k, k, 1), b_stride=(k * n, n, 1))
    assert labels(batched) == (N, N)


def test_s15_s16_refusals():
    with pytest.raises(ValueError, match="non-dense vector"):
        select(m=1, a_stride=(2, 2))
    with pytest.raises(ValueError, match="unsupported layout"):
        select(2048, 1024, 512, a_stride=(3, 2))
    with pytest.raises(ValueError, match="a_dtype"):
        select(dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="no eligible candidate"):
        select(tiles=[(512, 512, 512, 1)])


def as_inductor_does(m):
    """Its sizes are SymPy's, and it asks for each of the top few configs' mapping."""
    sides = [16, 32, 64, 128, 256]
    tiles = [(a, b, c, waves) for a in sides for b in sides for c in [64, 128] for waves in [0, 2]]
    selector = select(*map(sympy.Integer, (m, 8192, 8192)), torch.bfloat16, tiles=tiles)
    problem, hardware = selector._problem, selector._hardware
    picks = []
    for result in origami.select_topk_configs(problem, hardware, selector._configs, 3):
        config, strategy = result.config, origami.grid_selection_t.data_parallel
        grid = origami.select_grid_size(problem, hardware, config, strategy, hardware.N_CU)
        assert grid == math.ceil(m / config.mt.m) * 8192 // config.mt.n
        assert origami.select_workgroup_mapping(problem, hardware, config, grid).wgm > 0
        picks.append((config.mt.m, config.mt.n, config.mt.k, config.occupancy))
    assert picks[0] == tile_of(selector)
    return picks


def test_decode_sizes_get_deep_tiles_and_a_positive_group():
    assert len(as_inductor_does(32)) == 3


@pytest.mark.parametrize("degrade", [True, False])
def test_with_no_server_the_selector_warns_once_and_carries_on(no_server, tmp_path, degrade):
    tileplan.set_default_client(tileplan.Client(f"unix:{tmp_path}/s", retry_s=0, degrade=degrade))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", tileplan.DegradedWarning)
        assert as_inductor_does(4096)[0] == (128, 128, 64, 0)
        assert as_inductor_does(32)[0] == (32, 128, 64, 0)
        blas = origami.TritonBlasSelector(4096, 4096, 4096, *[torch.float16] * 3, GPU)
    assert [each.category for each in caught] == [tileplan.DegradedWarning]
    assert (blas.block_m, blas.block_n, blas.block_k, blas.sk_grid) == (128, 128, 64, 1024)


def test_scoring_functions():
    hardware = origami.get_hardware_for_arch(
        origami.architecture_t.gfx942, 228, 65536, 4 << 20, 2100000
    )
    assert (hardware.NUM_XCD, hardware.memory_mhz) == (6, 1300)
    bf16 = origami.string_to_datatype("bf16")
    assert (origami.datatype_to_string(bf16), origami.datatype_to_bits(bf16)) == ("BFloat16", 16)
    assert hardware.get_recommended_matrix_instruction(bf16) == origami.dim3_t(16, 16, 16)
    assert origami.check_lds_capacity(hardware, origami.dim3_t(256, 256, 64), bf16, bf16)
    assert not origami.check_lds_capacity(hardware, origami.dim3_t(256, 256, 65), bf16, bf16)

    selector = select(16, 8192, 8192, torch.bfloat16, tiles=[(16, 32, 256, 1)])
    arguments = (selector._problem, selector._hardware, selector._configs[0])
    latency = origami.compute_total_latency(*arguments, 304)
    assert round(latency) == 67163
    assert origami.compute_perf_gflops(
        selector._hardware, selector._problem, latency
    ) == pytest.approx(2 * 16 * 8192 * 8192 * 2.1 / latency)
    selector._configs[0].cache_hints_b = 0
    assert origami.compute_total_latency(*arguments, 304) == sys.float_info.max


def test_the_device_is_torchs_own_and_may_be_a_partition(monkeypatch):
    gpu = SimpleNamespace(
        name="AMD Instinct MI300X",
        gcnArchName="gfx942:sramecc+:xnack-",
        multi_processor_count=38,
        total_memory=24 << 30,
    )
    monkeypatch.delenv("TILEPLAN_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", {0: gpu}.get)
    hardware = select()._hardware
    assert (hardware.N_CU, hardware.NUM_XCD, hardware.lds_capacity) == (38, 1, 65536)


@pytest.mark.parametrize(("mode", "cus"), [("1", 96), ("true", 96), ("0", 48), ("off", 48)])
def test_torch_counts_pairs_of_cus_on_rdna(monkeypatch, mode, cus):
    gpu = SimpleNamespace(name="", gcnArchName="gfx1100", multi_processor_count=48, total_memory=1)
    monkeypatch.setenv("GPU_ENABLE_WGP_MODE", mode)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", {0: gpu}.get)
    assert tileplan.Device.from_torch(0).cu_count == cus


@pytest.mark.parametrize(("device", "most_bytes"), [("mi300x", 65536 / 2), ("mi355x", 163840 / 3)])
def test_tritonblas_gets_a_tile_that_fits_its_stages(monkeypatch, device, most_bytes):
    monkeypatch.setenv("TILEPLAN_DEVICE", device)
    types = [torch.bfloat16] * 3
    pick = origami.TritonBlasSelector(8192, 8192, 8192, *types, GPU, num_stages=3)
    assert most_bytes / 2 <= 2 * pick.block_k * (pick.block_m + pick.block_n) <= most_bytes
    assert pick.sk_grid == (8192 // pick.block_m) * (8192 // pick.block_n)
    assert (pick.group_m, pick.num_sms, pick.even_k, pick.num_stages) == (8, 8, True, 3)

    masked = origami.TritonBlasSelector(8192, 8192, 8192, *types, GPU, streamk=True, active_cus=128)
    assert masked.sk_grid <= masked._ACTIVE_CU == 128 < masked._hardware.N_CU
    assert masked.COUNTERS_PER_XCD in (1, 2, 4, 8)


def test_install_takes_upstreams_name():
    script = """if True:
        import sys, tileplan.origami, tileplan.triton, tileplan.tt.tensor_utils
        tileplan.origami.install()
        import origami
        from origami.selector import OrigamiMatmulSelector
        assert origami.OrigamiMatmulSelector is OrigamiMatmulSelector
        assert origami is tileplan.origami
        assert not {"grpc", "torch", "numpy", "ttnn"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True)
