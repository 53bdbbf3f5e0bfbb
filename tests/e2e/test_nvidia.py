"""NVIDIA's boards: their profiles, and finding them through a fake driver."""

import json

import models
import pytest
from harness import Server, run

import tileplan
from tileplan import Deployment, Device, MatrixRates, Problem

H100 = "NVIDIA_H100_80GB_HBM3 9 0 132"
LARGE = Problem(8192, 8192, 8192, "bf16")


def detected(gpus, **variables):
    with (
        Server(FAKE_CUDA_GPUS=gpus, **variables) as server,
        tileplan.Client(server.address) as client,
    ):
        return client.list_devices().detected, client.get_server_info().probe


def predicted_us(client, device, problem=LARGE):
    (ranking,) = client.select_kernels([problem], device=device, kernel="triton")
    return ranking.best.predicted_us


def test_an_h100_is_found_with_the_drivers_figures(client):
    (device, _), probe = detected(f"{H100} {H100}")
    assert (probe.outcome, device.source, device.arch, device.base_profile) == (
        "found",
        "cuda",
        "sm90",
        "h100",
    )
    assert (device.cu_count, device.lds_bytes, device.l2_bytes) == (132, 228 << 10, 50 << 20)
    assert (device.core_mhz, device.memory_gb_per_s, device.memory_bytes) == (
        1980,
        3352,
        85_017_493_504,
    )
    assert device.unconfirmed == ()
    # Its matrix units run at the profile's lower clock.
    assert predicted_us(client, device) == pytest.approx(predicted_us(client, "h100"), rel=1e-3)


def test_the_rate_is_the_boards():
    boards = {
        "NVIDIA_H20-3e 9 0 78": ("h20", 1024, True),
        "NVIDIA_H200_NVL 9 0 132": ("h200", 4096, True),
        "NVIDIA_H100_PCIe 9 0 114": ("h100-pcie", 4096, True),
        "NVIDIA_GB200 10 0 152": ("gb200", 8192, True),
        "NVIDIA_RTX_PRO_6000_Blackwell_Server_Edition 12 0 188": ("rtx-pro-6000", 1024, True),
        "NVIDIA_GeForce_RTX_4090 8 9 128": ("rtx4090", 512, True),
        "NVIDIA_GeForce_RTX_3090 8 6 82": ("rtx-a6000", 512, False),
        "NVIDIA_H800 9 0 132": ("h100", 4096, False),
    }
    devices, _ = detected(" ".join(boards))
    assert [
        (
            each.base_profile,
            each.flops_per_cycle.at_16_bits,
            "flops_per_cycle" not in each.unconfirmed,
        )
        for each in devices
    ] == list(boards.values())


@pytest.mark.parametrize(
    ("gpus", "error", "outcome", "words"),
    [
        ("", "", "no_gpu", "cuda: the driver sees no GPU"),
        (H100, "803", "no_gpu", "error 803"),
        (H100, "crash", "failed", "cuda probe"),
        ("Tesla_T4 7 5 40", "", "no_gpu", '"sm75"; tileplan knows'),
    ],
)
def test_a_driver_without_a_usable_gpu_is_explained(gpus, error, outcome, words):
    devices, probe = detected(gpus, FAKE_CUDA_ERROR=error)
    assert (devices, probe.outcome) == ((), outcome)
    assert any(words in note for note in probe.notes), probe.notes


def test_the_probes_report_plans_elsewhere(tmp_path):
    report = run("tileplan-probe", FAKE_CUDA_GPUS="NVIDIA_H20 9 0 78").stdout
    assert json.loads(report)["source"] == "cuda"
    (tmp_path / "gpu.json").write_text(report)
    result = run(
        "tileplan",
        "plan",
        models.FOLDER / "phi-4",
        "--device-file",
        tmp_path / "gpu.json",
        "--json",
    )
    assert json.loads(result.stdout)["device"]["flops_per_cycle"] == {
        "at_16_bits": 1024,
        "at_8_bits": 2048,
        "at_4_bits": 0,
    }


@pytest.mark.parametrize(
    ("name", "tflops"),
    [
        ("b200", 2220),
        ("h20", 148),
        ("h100", 989),
        ("l40s", 362),
        ("rtx4090", 165),
        ("mi300x", 1307),
    ],
)
def test_peaks_are_the_published_ones_and_bound_the_times(client, name, tflops):
    (device,) = (each for each in client.list_devices().profiles if each.name == name)
    peak = device.cu_count * device.core_mhz * device.flops_per_cycle.at_16_bits / 1e6
    assert peak == pytest.approx(tflops, rel=0.02)
    assert 0.3 * peak < 2 * 8192**3 / predicted_us(client, name) / 1e6 < peak


def test_a_custom_device_can_give_its_rates(client):
    slow = Device(base_profile="h100", flops_per_cycle=MatrixRates(at_16_bits=1024))
    assert predicted_us(client, slow) > 2.5 * predicted_us(client, "h100")
    with pytest.raises(tileplan.InvalidArgumentError, match=r"flops_per_cycle\.at_8_bits"):
        predicted_us(client, Device(base_profile="h100", flops_per_cycle=MatrixRates(at_8_bits=-1)))


def test_every_profile_plans_and_has_a_name_in_the_engines_files(client):
    names = {}
    for device in client.list_devices().profiles:
        deployment = Deployment(
            models.config("qwen3-235b-fp8", num_hidden_layers=2, quantization_config=None),
            device=device.name,
        )
        assert all(gemm.picks for gemm in client.plan_model(deployment, token_counts=[1]).gemms), (
            device.name
        )
        export = client.export_configs(deployment, max_configs=1)
        names[device.name] = {file.path for file in export.files} | set(export.default_paths)
    for profile, name in [
        ("l40s", "NVIDIA_L40S"),
        ("rtx4090", "NVIDIA_GeForce_RTX_4090"),
        ("mi350p", "AMD_Instinct_MI350P"),
    ]:
        assert f"E=128,N=1536,device_name={name}.json" in names[profile]
