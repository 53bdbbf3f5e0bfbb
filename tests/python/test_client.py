"""tileplan.Client: arguments, errors and the cache."""

import dataclasses
import inspect
import pickle
import re
import shutil
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from harness import BIN, Server, api, fake_hip

import tileplan
from tileplan import Client, Device, KernelConfig, Problem

GEMM = Problem(32, 1280, 8192)


def test_every_rpc_has_a_method_that_reaches_every_field():
    in_arguments = {"selection", "format", "target_size", "target_multiple", "target_tile"}
    in_arguments.add("aiter_tables")  # Read from the folder aiter_configs.
    for name, method in api()[1].items():
        function = getattr(Client, re.sub(r"(?<!^)([A-Z])", r"_\1", name).lower())
        fields = {field.name for field in method.input_type.fields} - in_arguments
        assert fields <= set(inspect.signature(function).parameters), name


def test_results_are_plain_python(client):
    info = client.get_server_info()
    assert (info.limits.max_problems, info.probe.outcome) == (4096, "no_gpu")
    devices = client.list_devices()
    assert (devices.detected, devices.default_device) == ((), None)

    problem = Problem(np.int64(32), 1280, 8192, torch.bfloat16, np.dtype("int8"), np.float32)
    rankings = client.select_kernels([problem], device=devices.profiles[3], top_k=2, explain=True)
    best = rankings[0].best
    assert (len(rankings), rankings.device.name, rankings.degraded) == (1, "mi300x", False)
    assert (best.config.grid_strategy, best.candidate_index) == ("k_split_aware", None)
    assert sum(best.explanation.breakdown.values()) == pytest.approx(best.predicted_cycles)
    assert len(rankings[0].rejections) == 148
    assert pickle.loads(pickle.dumps(rankings)) == rankings

    sharded = client.plan_sharded_gemm(Problem(32, 5, 64), 4, "n", uneven_policy="chunk")
    assert [shard.local_gemm_index for shard in sharded.shards] == [0, 0, 1, None]
    assert sharded.collective == "all_gather"


def test_problems_and_results_are_frozen_dataclasses(client):
    for value in [GEMM, client.select_kernel(GEMM), client.select_kernels([GEMM])[0]]:
        first = dataclasses.fields(value)[0].name
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(value, first, 1)
        assert dataclasses.replace(value) == pickle.loads(pickle.dumps(value)) == value
        assert hash(dataclasses.replace(value)) == hash(value)
    assert Problem(k=8192, n=1280, m=32, a_dtype="bf16") == GEMM
    with pytest.raises(TypeError, match="missing 1 required positional argument: 'k'"):
        Problem(1, 2)


def test_a_batch_may_mix_the_forms_of_a_problem(client):
    class Decode(Problem):
        pass

    forms = [GEMM, Decode(32, 1280, 8192), dataclasses.asdict(GEMM), GEMM]
    assert set(client.select_kernels(forms)) == {client.select_kernels([GEMM])[0]}
    with pytest.raises(tileplan.InvalidArgumentError, match="a Problem has no field 'rows'"):
        client.select_kernels([GEMM, {"rows": 1}])


@pytest.mark.parametrize(
    ("call", "kind", "reason", "field"),
    [
        (lambda c: c.select_kernel(Problem(0, 1, 1)), ValueError, "INVALID_FIELD", "problems[0].m"),
        (
            lambda c: c.select_kernel(Problem(2**63, 1, 1)),
            ValueError,
            "INVALID_FIELD",
            "problems[0].m",
        ),
        (
            lambda c: c.select_kernel(Problem(1, 1.5, 1)),
            ValueError,
            "INVALID_FIELD",
            "problems[0].n",
        ),
        (lambda c: c.resolve_device("mi3000"), ValueError, "UNKNOWN_DEVICE", "device.name"),
        (
            lambda c: c.select_kernel(GEMM, candidates=[]),
            ValueError,
            "INVALID_FIELD",
            "selection.candidates",
        ),
        (
            lambda c: c.select_kernel(
                GEMM, candidates=[KernelConfig((1, 1, 1), grid_strategy="x")]
            ),
            ValueError,
            "INVALID_FIELD",
            "selection.candidates[0].grid_strategy",
        ),
        (lambda c: c.plan_shards([10], [4], [0]), ValueError, "UNEVEN_SPLIT", "shape[0]"),
        (
            lambda c: c.plan_shards([8], [4], ["x"]),
            ValueError,
            "INVALID_FIELD",
            "placements[0].shard_dim",
        ),
        (lambda c: c.plan_shards(8, [4], [0]), ValueError, "INVALID_FIELD", "shape"),
        (
            lambda c: c.select_kernels([GEMM] * 4097),
            tileplan.LimitError,
            "LIMIT_EXCEEDED",
            "problems",
        ),
        (
            lambda c: c.plan_vocab(1, expected_fingerprint="other"),
            tileplan.PreconditionError,
            "FINGERPRINT_MISMATCH",
            "expected_fingerprint",
        ),
    ],
)
def test_exceptions_carry_the_reason_and_the_field(client, call, kind, reason, field):
    with pytest.raises(kind) as raised:
        call(client)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), error.reason, error.field) == (raised.type, reason, field)
    assert str(error).startswith(f"{field} ")


def test_the_probe_describes_this_workers_gpu(client, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN))
    for name, value in fake_hip(tmp_path).items():
        monkeypatch.setenv(name, str(value))
    for runtime in ("ROCR", "HIP", "CUDA"):
        monkeypatch.delenv(f"{runtime}_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("TILEPLAN_KFD_ROOT", str(tmp_path))
    with pytest.raises(tileplan.PreconditionError, match="found no GPU 0"):
        Device.from_probe()
    (tmp_path / "nodes/1").mkdir(parents=True)
    (tmp_path / "nodes/1/properties").write_text(
        "simd_count 608\nsimd_per_cu 4\ngfx_target_version 90402\n"
    )
    device = client.resolve_device(Device.from_probe())
    assert (device.cu_count, device.xcd_count, device.source) == (152, 4, "kfd")
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    with pytest.raises(tileplan.PreconditionError, match='"1", which hides every GPU'):
        Device.from_probe()


@pytest.mark.parametrize(
    ("name", "gib", "profile"),
    [
        ("AMD Radeon AI PRO R9700", 31, "r9700"),
        ("AMD Radeon Graphics", 31, "r9700"),
        ("AMD Radeon RX 9070 XT", 15, "rx9070xt"),
    ],
)
def test_torchs_r9700_is_not_an_rx_9070_xt(client, monkeypatch, name, gib, profile):
    gpu = SimpleNamespace(
        name=name, gcnArchName="gfx1201", multi_processor_count=32, total_memory=gib << 30
    )
    monkeypatch.delenv("GPU_ENABLE_WGP_MODE", raising=False)
    monkeypatch.setattr("torch.cuda.get_device_properties", {0: gpu}.get)
    device = client.resolve_device(Device.from_torch(0))
    assert (device.base_profile, device.cu_count) == (profile, 64)


def test_the_cache_is_bounded_and_keeps_what_is_recent(server):
    client = Client(server.address, device="mi300x", cache_bytes=1 << 20)
    kept, dropped = client.plan_vocab(1), client.plan_vocab(2)
    tracemalloc.start()
    for n in range(1, 300):
        client.select_kernels([Problem(m, n, 64) for m in range(1, 21)])
        assert client.plan_vocab(1) is kept
    used_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert used_bytes < 1 << 20
    assert client.plan_vocab(2) is not dropped


def test_answers_are_refreshed_when_the_fingerprint_changes(server, tmp_path):
    old, new = server.call("GetServerInfo").fingerprint, "f" * 16
    upgrade = shutil.copytree(BIN, tmp_path / "bin")
    program = upgrade / "tileplan-server"
    program.write_bytes(program.read_bytes().replace(old.encode(), new.encode()))

    address = f"unix:{tmp_path}/s"
    trusting, checking = Client(address, refresh_s=3600), Client(address, refresh_s=0, retry_s=0.1)
    with Server(listen=address):
        first = checking.plan_vocab(1)
        assert checking.plan_vocab(1) is first
        assert trusting.plan_vocab(1).fingerprint == trusting.plan_vocab(2).fingerprint == old
    assert checking.plan_vocab(1) is first
    checking.close()

    with Server(listen=address, bin_dir=upgrade):
        assert checking.plan_vocab(1).fingerprint == new
        assert trusting.plan_vocab(1).fingerprint == old
        assert trusting.plan_vocab(3).fingerprint == new
        assert trusting.plan_vocab(1).fingerprint == new
    assert trusting.plan_vocab(2).fingerprint == old  # Stale, but all that there is.
