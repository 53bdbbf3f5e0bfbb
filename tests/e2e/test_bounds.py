"""Memory and work under large inputs, and clients that do not read."""

import gzip
import json
import os
import re
import subprocess
from pathlib import Path

import grpc
import json_calls
import models
import pytest
import timings
from harness import BIN, BUILD, Server, environment, message_class, run, start_error, wait_for

import tileplan

MB = 10**6
measures_memory = pytest.mark.skipif(BUILD.name == "sanitizers", reason="ASan holds freed memory")


def peak_bytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def shards(index, side):
    fields = {"mesh": [side, side], "placements": [{"shard_dim": 0}] * 2}
    return fields | {"shape": [2**40 + index, *[4] * 7], "uneven_policy": "UNEVEN_POLICY_CHUNK"}


@pytest.mark.parametrize(("count", "side"), [(300, 128), (6000, 8)])
def test_replies_that_nobody_reads_make_way(count, side):
    options = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    with (
        Server("--device=mi300x") as server,
        grpc.insecure_channel(server.address, options) as slow,
    ):
        # As a stream that is never iterated, a call leaves its reply with the server.
        start = slow.unary_stream("/tileplan.v1.LayoutService/PlanShards")
        calls = []
        while len(calls) < count or not server.metric("tileplan_replies_dropped_total"):
            for _ in range(100):
                request = message_class("PlanShardsRequest")(**shards(len(calls), side))
                calls.append(start(request.SerializeToString()))
            wait_for(lambda: server.metric("tileplan_calls_total") == len(calls))
        assert server.metric("tileplan_unsent_reply_bytes") <= 48 << 20
        assert server.call("PlanShards", **shards(-1, 128)).shards
        assert BUILD.name == "sanitizers" or peak_bytes(server) < 200 * MB
        for call in calls:
            call.cancel()
        wait_for(lambda: server.metric("tileplan_unsent_reply_bytes") == 0)


@measures_memory
@pytest.mark.parametrize(
    ("problem_count", "config_count", "most_mb"),
    [(1000, 200, 200), (300, 200, 100), (60000, 1, 100)],
)
def test_a_large_calibration_is_made_and_served_in_bounded_memory(
    tmp_path, server, problem_count, config_count, most_mb
):
    (tmp_path / "t.csv").write_text(timings.sweep(problem_count, config_count))
    # A child's own peak would start at this process's size.
    command = ["/usr/bin/time", "-f%M", BIN / "tileplan", "calibrate", "t.csv"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, check=True)
    assert 1024 * int(done.stderr.split()[-1]) < most_mb * MB

    learnt = tmp_path / "calibration.json"
    with (
        Server("--device=mi300x") as plain,
        Server("--device=mi300x", "--calibration", learnt) as laden,
    ):
        assert peak_bytes(laden) - peak_bytes(plain) < 4 * learnt.stat().st_size
        with tileplan.Client(laden.address) as client:
            table = client.plan_kernel_table(tileplan.Problem(2048, 4100, 4100), kernel="triton")
        assert table.evidence == "user_timings"


def test_work_units_count_a_calibrations_cost(tmp_path):
    (tmp_path / "t.csv").write_text(timings.sweep(20, 200))
    assert run("tileplan", "calibrate", tmp_path / "t.csv", "-o", tmp_path / "c").returncode == 0
    request = {"selection": {"kernel": "KERNEL_TRITON"}}
    request["problem"] = {"m": 2048, "n": 4100, "k": 4100, "a_dtype": "bf16"}
    flags = ["--device=mi300x", "--max-work-units=200000"]
    with Server(*flags) as plain, Server(*flags, "--calibration", tmp_path / "c") as laden:
        assert plain.call("PlanKernelTable", **request).ranges
        assert "searching the calibration" in laden.refusal("PlanKernelTable", **request).message


def test_a_calibration_may_be_in_gzip_and_is_limited_by_its_unpacked_size(tmp_path):
    (tmp_path / "t.csv").write_text(timings.MONDAY)
    plain, packed, bad = (tmp_path / name for name in ("c.json", "c.json.gz", "bad"))
    for path in (plain, packed, packed):
        assert run("tileplan", "calibrate", tmp_path / "t.csv", "-o", path).returncode == 0
    assert gzip.decompress(packed.read_bytes()) == plain.read_bytes()
    with Server("--calibration", plain) as one, Server("--calibration", packed) as other:
        assert one.call("GetServerInfo").fingerprint == other.call("GetServerInfo").fingerprint
    bad.write_bytes(packed.read_bytes()[:-4])
    assert "cut short" in start_error("--calibration", bad)
    bad.write_bytes(gzip.compress(b" " * (64 << 20) + plain.read_bytes(), 1))
    assert "larger than the limit" in start_error("--calibration", bad)


def test_a_config_of_16_mib_plans_through_a_server_with_default_flags(tmp_path, server, client):
    def save(name, ignored, size=0):
        scheme = {"num_bits": 8, "type": "float", "symmetric": True}
        group = {"targets": ["Linear"], "weights": scheme | {"strategy": "channel"}}
        group["input_activations"] = scheme | {"strategy": "token", "dynamic": True}
        section = {"quant_method": "compressed-tensors", "config_groups": {"group_0": group}}
        config = models.config("deepseek-v3") | {
            "quantization_config": section | {"ignore": ignored}
        }
        (tmp_path / name).write_text(json.dumps(config, indent=2).ljust(size))
        return tmp_path / name

    def weight_bytes(path, *flags):
        layout = ["--device=mi300x", "--tp=8", "--pp=2", "--tokens=1", "--json"]
        return int(
            json.loads(run("tileplan", "plan", path, *layout, *flags).stdout)["memory"][
                "weight_bytes"
            ]
        )

    names = [
        f"model.layers.{layer}.mlp.experts.{expert}.{name}_proj"
        for layer in range(3, 61)
        for expert in range(256)
        for name in ("gate", "up", "down")
    ]
    wanted = weight_bytes(save("short", [r"re:.*mlp\.experts\.\d+\..*"]))
    long = save("long", names, 16 << 20)
    assert wanted > 90 << 30
    assert weight_bytes(long) == weight_bytes(long, "--server", server.address) == wanted
    deployment = tileplan.Deployment(long, tensor_parallel=8, pipeline_parallel=2)
    assert client.plan_model(deployment, token_counts=[1]).memory.weight_bytes == wanted

    os.truncate(long, (16 << 20) + 1)
    assert "larger than the limit" in run("tileplan", "plan", long, "--device=mi300x").stderr
    with pytest.raises(tileplan.InvalidArgumentError, match="16 MiB"):
        client.plan_model(deployment)
    for text in (b'{"a":' + b"[" * 1000, b'{"a":[' + b"0," * (2 << 20) + b"0]}"):
        assert (
            server.refusal("PlanModel", deployment={"config_json": text}).reason == "LIMIT_EXCEEDED"
        )


@measures_memory
@pytest.mark.parametrize("filler", [b"\n", b"\t" * 99 + b"null,", b" ", b"7"], ids=lambda f: f[-5:])
def test_a_long_text_that_goes_wrong_at_its_end_costs_little_to_refuse(filler):
    def text(size_bytes):
        return b'{"runs": [%sx]}' % (filler * (size_bytes // len(filler)))

    with Server() as server:
        with pytest.raises(grpc.RpcError) as refusal:
            server.call("PlanModel", deployment={"config_json": text(16_000_000)})
        assert "deployment.config_json" in refusal.value.details()
        assert peak_bytes(server) < 250 * MB
        assert json_calls.call(server, "PlanModel", text(33_000_000)).status in (400, 429)
        assert peak_bytes(server) < 400 * MB
