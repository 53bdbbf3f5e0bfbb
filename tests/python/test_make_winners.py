"""make_winners.py, on small wheels made here."""

import json
import subprocess
import sys
import zipfile

import pytest
from harness import ROOT

SCRIPT = ROOT / "server/gemm/calibrated/data/make_winners.py"
VLLM_MOE = "vllm/model_executor/layers/fused_moe/configs/"
VLLM_DENSE = "vllm/model_executor/layers/quantization/utils/configs/"
SGLANG_MOE = "sglang/srt/layers/moe/moe_runner/triton_utils/configs/triton_"
MI300X = "device_name=AMD_Instinct_MI300X"


def tuned(block_m):
    sides = {"16": (block_m, 128), "2": (16, 64)}
    configs = {m: {"BLOCK_SIZE_M": bm, "BLOCK_SIZE_N": bn} for m, (bm, bn) in sides.items()}
    return json.dumps({"triton_version": "3.5.0"} | configs)


@pytest.fixture
def wheel(tmp_path):
    def write(release, files):
        path = tmp_path / f"{release}-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return path

    return write


def make(*wheels):
    out = wheels[0].with_name("winners.json")
    command = [sys.executable, SCRIPT, *wheels, "--output", out]
    result = subprocess.run(command, capture_output=True, text=True)
    return result, out.read_text() if out.exists() else None


def test_names_become_weights(wheel):
    block = "dtype=fp8_w8a8,block_shape=[128,128]"
    vllm = {
        f"{VLLM_MOE}E=256,N=256,{MI300X},{block}.json": tuned(32),
        f"{VLLM_DENSE}N=576,K=7168,{MI300X},{block}.json": tuned(64),
    }
    sglang = {f"{SGLANG_MOE}3_5_1/E=384,N=128,{MI300X},dtype=int4_w4a16.json": tuned(16)}
    _, text = make(wheel("vllm-1.0", vllm), wheel("sglang-2.0", sglang))
    assert json.loads(text)["releases"] == ["vllm 1.0", "sglang 2.0"]
    dense, deepseek, packed = json.loads(text)["weights"]
    fp8 = {"board": "mi300x", "a_bits": 8, "b_bits": 8, "scale_block_k": 128, "k": 7168}
    assert dense == fp8 | {"kernel": "triton", "n": 576, "winners": [[2, 16, 64], [16, 64, 128]]}
    assert deepseek == fp8 | {
        "kernel": "triton_moe",
        "n": 256,
        "expert_count": 256,
        "experts_per_token": 8,
        "winners": [[2, 16, 64], [16, 32, 128]],
    }
    assert (packed["n"], packed["a_bits"], packed["b_bits"]) == (256, 16, 4)


def test_a_repeat_goes_to_vllm_and_then_to_the_newest_triton(wheel):
    shared, own = f"E=8,N=1792,{MI300X}.json", f"E=8,N=3584,{MI300X}.json"
    vllm = wheel("vllm-1.0", {VLLM_MOE + shared: tuned(32)})
    sglang = wheel(
        "sglang-2.0",
        {
            f"{SGLANG_MOE}3_10_0/{shared}": tuned(64),
            f"{SGLANG_MOE}3_10_0/{own}": tuned(128),
            f"{SGLANG_MOE}3_9_0/{own}": tuned(256),
        },
    )
    result, text = make(sglang, vllm)
    assert [weight["winners"][1][1] for weight in json.loads(text)["weights"]] == [32, 128]
    assert "left out 2 files repeating a weight" in result.stdout
    assert make(vllm, sglang)[1] == text


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        (f"E=8,N=1792,{MI300X}_down", "for the down GEMM alone"),
        ("E=8,N=1792,device_name=NVIDIA_H100_PCIe", "of a device with no profile"),
        (f"E=7,N=1792,{MI300X}", "of an unknown model"),
        (f"E=8,N=1792,{MI300X},dtype=int4_w4a16,backend=flydsl", "for another kernel"),
    ],
)
def test_what_is_left_out_is_counted(wheel, name, reason):
    files = {f"{VLLM_MOE}{each}.json": tuned(32) for each in (name, f"E=8,N=3584,{MI300X}")}
    result, text = make(wheel("vllm-1.0", files))
    assert f"left out 1 files {reason}" in result.stdout
    assert [weight["n"] for weight in json.loads(text)["weights"]] == [3584]


@pytest.mark.parametrize(
    ("release", "files", "cause"),
    [
        ("torch-2.0", {}, "is not named as a wheel of vllm or sglang"),
        ("vllm-1.0", {}, "hold no tuned file"),
        ("vllm-1.0", {f"{VLLM_MOE}E=8,N=1792,{MI300X}.json": "{"}, "is not JSON"),
    ],
)
def test_a_bad_wheel_writes_nothing(wheel, release, files, cause):
    result, text = make(wheel(release, files))
    assert (result.returncode, text) == (1, None)
    assert cause in result.stderr
