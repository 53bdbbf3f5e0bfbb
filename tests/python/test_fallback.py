"""With no server, the client offers only what the server would take."""

import random
from dataclasses import replace

import pytest
from harness import Server

import tileplan
from tileplan import Device, KernelConfig, Problem, _launch_rules

pytestmark = pytest.mark.filterwarnings("ignore::tileplan.DegradedWarning")
SCALED = Problem(4096, 4096, 4096, "fp8", scale_block_n=128, scale_block_k=128)
PLAIN = Problem(4096, 4096, 4096)


@pytest.mark.parametrize(
    ("problem", "wrong", "right"),
    [
        (SCALED, KernelConfig((128, 128, 256)), (32, 64, 128)),
        (PLAIN, KernelConfig((128, 128, 64), num_stages=4), (64, 64, 64)),
        (PLAIN, KernelConfig((128, 96, 64)), (64, 64, 64)),
    ],
)
@pytest.mark.parametrize("device", ["mi300x", None, Device(arch="gfx942")])
def test_what_cannot_run_is_never_chosen(no_server, problem, wrong, right, device):
    options = {"kernel": "triton", "device": device}
    [ranking] = no_server.select_kernels([problem], candidates=[wrong, right], top_k=9, **options)
    assert [(choice.config.tile, choice.candidate_index) for choice in ranking.choices] == [
        (right, 1)
    ]
    assert ranking.best.config.tile.m == right[0]
    assert (
        no_server.plan_kernel_table(problem, candidates=[wrong, right], **options)
        .lookup(1)
        .config.tile
        == right
    )
    for call in (no_server.select_kernel, no_server.plan_kernel_table):
        with pytest.raises(tileplan.InvalidArgumentError, match="no candidate that is sure"):
            call(problem, candidates=[wrong], **options)


def test_the_profiles_are_the_servers(client):
    profiles = client.list_devices().profiles
    assert {each.name: (each.arch, each.lds_bytes) for each in profiles} == _launch_rules.PROFILES


def random_request(rng):
    def rarely(*values):
        return rng.choice(values) if rng.random() < 0.1 else None

    kernel = rng.choice([None, "triton", "triton", "triton_moe", "aiter"])
    sides = (8, 16, 32, 64, 64, 96, 128, 128, 256, 2048)
    candidates = [
        KernelConfig(
            tuple(rng.choices(sides, k=3)),
            num_warps=rng.choice([None, 1, 4, 4, 8, 6, 32]),
            num_stages=rng.choice([1, 2, 2, 3, 4]),
            split_k=rarely(2),
            kpack=rarely(1, 2),
            waves_per_eu=rarely(0, 2),
            matrix_instr_nonkdim=rarely(0, 16),
            a_cache_hint=rarely(0, 4),
            b_cache_hint=rarely(0, 4),
        )
        for _ in range(30)
    ]
    a_dtype = rng.choice(["bf16", "torch.half", "fp8", "float8_e5m2", "int8", "f32", "f4"])
    problem = Problem(
        *rng.choices((1, 16, 200, 512, 4096, 4096), k=3) if rng.random() < 0.97 else (0, 1, 1),
        a_dtype,
        rarely("int4", "fp8", "bf16"),
        batch=None if kernel == "triton_moe" else rarely(4),
        b_major=rarely("mn"),
        scale_block_k=rng.choice([None, 64, 128]),
        expert_count=8 if kernel == "triton_moe" else None,
        experts_per_token=2 if kernel == "triton_moe" else None,
    )
    options = {"kernel": kernel, "candidates": candidates, "triton_version": rarely("3.6.0")}
    return problem, options | {"top_k": 99, "omit_schedules": True}


def taken(client, problem, **options):
    [ranking] = client.select_kernels([problem], **options)
    return {choice.candidate_index for choice in ranking.choices}, ranking.error


def test_it_offers_what_the_server_takes_and_no_more(server, no_server):
    rng, offered_count = random.Random(7470), 0
    small = Device(base_profile="mi355x", lds_bytes=32768)
    with tileplan.Client(server.address) as live:
        for _ in range(600):
            problem, options = random_request(rng)
            device = rng.choice([*_launch_rules.PROFILES, small])
            arch = _launch_rules.PROFILES[getattr(device, "base_profile", device)][0]
            if not options["kernel"] and arch.startswith("sm"):
                continue  # Origami has no NVIDIA part.
            accepted, error = taken(live, problem, device=device, **options)
            if error and error.field.endswith("instruction_dtype"):
                continue  # Nor a model of these types, which says nothing of a config.
            if problem.expert_count and device in (
                "mi210",
                "mi250-die",
                "mi250x-die",
                "rx7900xtx",
                "w7900",
                "strix-halo",
            ):
                continue  # There it scores experts as a batch, and passes over some that launch.
            if problem.m == 1 and not (
                options["kernel"] and arch.startswith(_launch_rules._CALIBRATED_ARCHS)
            ):
                # Only the times tell whether the server pads it, so both ways must do.
                accepted &= taken(live, replace(problem, m=16), device=device, **options)[0]
                accepted &= taken(live, problem, device=device, cost_model="origami", **options)[0]
            offered, _ = taken(no_server, problem, device=device, **options)
            assert offered == accepted, (device, problem, options)
            for_any_gpu, _ = taken(no_server, problem, **options)
            if device in ("mi325x", "mi350x", "r9700", "h200"):
                assert for_any_gpu <= accepted, (device, problem, options)
            offered_count += len(offered)
    assert offered_count > 1000


def test_the_servers_last_device_is_the_one_that_is_allowed_for(tmp_path):
    large = KernelConfig((128, 128, 64), num_stages=4, kpack=2)
    with Server("--device=mi355x", listen=f"unix:{tmp_path}/s") as server:
        client = tileplan.Client(server.address, retry_s=0)
        client.resolve_device()
        client.close()
    assert client.select_kernel(PLAIN, kernel="triton", candidates=[large]).degraded
    with pytest.raises(tileplan.InvalidArgumentError, match="name the device"):
        tileplan.Client(server.address, retry_s=0).select_kernel(
            PLAIN, kernel="triton", candidates=[large]
        )


@pytest.mark.parametrize("name", [None, "mi300x"])
def test_a_cached_answer_does_not_outlive_its_device(tmp_path, name):
    (half := tmp_path / "half").write_text(
        '{"name": "mi300x", "base_profile": "mi300x", "cu_count": 152}'
    )
    address = f"unix:{tmp_path}/s"
    client = tileplan.Client(address, device=name, refresh_s=0, retry_s=0, cooldown_s=0)
    with Server("--device=mi300x", listen=address):
        first = client.select_kernels([PLAIN])
        client.select_kernels([SCALED])
        client.close()
    with Server("--device-file", half, listen=address):
        second = client.select_kernels([PLAIN])
        assert client.select_kernels([PLAIN]) is second
        client.close()
    assert (first.device.cu_count, second.device.cu_count) == (304, 152)
    assert first.fingerprint == second.fingerprint
    assert client.select_kernels([PLAIN]) is second
    with pytest.raises(tileplan.UnavailableError):
        client.select_kernels([SCALED])
