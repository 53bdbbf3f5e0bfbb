"""tileplan-server as an operator meets it."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from harness import BUILD, Server, enum_name, message_class, run, start_error, wait_for
from json_calls import costly

SERVICES = [f"tileplan.v1.{name}Service" for name in ["Device", "Kernel", "Layout"]]
Health = health_pb2.HealthCheckResponse


def test_health(server):
    health = health_pb2_grpc.HealthStub(server.channel)
    for name in ["", *SERVICES]:
        assert health.Check(health_pb2.HealthCheckRequest(service=name)).status == Health.SERVING
    with pytest.raises(grpc.RpcError) as failure:
        health.Check(health_pb2.HealthCheckRequest(service="other"))
    assert failure.value.code() == grpc.StatusCode.NOT_FOUND


def test_reflection_describes_every_service_that_it_lists(server):
    database = ProtoReflectionDescriptorDatabase(server.channel)
    names = database.get_services()
    assert {*SERVICES, "grpc.health.v1.Health"} <= set(names)
    pool = descriptor_pool.DescriptorPool(database)
    assert all(pool.FindServiceByName(name).methods for name in names)


def test_a_watch_of_an_unknown_service_stays_open(server):
    stub = health_pb2_grpc.HealthStub(server.channel)
    watch = stub.Watch(health_pb2.HealthCheckRequest(service="other"))
    assert next(watch).status == Health.SERVICE_UNKNOWN
    assert watch.cancel()


def test_bytes_that_are_not_a_request_leave_the_log_as_json():
    with Server("--device", "mi300x") as server:
        for garbage in [b"\xff" * 99, b"\x3a\x02\xc3\x28"]:
            with pytest.raises(grpc.RpcError):
                server.stub("PlanPadding")(garbage)
        assert server.call("GetServerInfo").version
        assert all(line.keys() >= {"time", "level", "message"} for line in server.logs())
        assert any(line["message"] == "protobuf" for line in server.logs())


def test_cheap_calls_pass_costly_ones():
    # Each differs, since equal requests would share one answer and end together.
    requests = [message_class("SelectKernelsRequest")(**costly(512 + i, 512)) for i in range(200)]
    with Server("--threads", 1) as server:
        calls = [server.stub("SelectKernels").future(each.SerializeToString()) for each in requests]
        wait_for(lambda: server.metric("tileplan_waiting_callers") >= 150)
        assert server.call("PlanPadding", shape=[1], target_tile={}).padded_shape == [32]
        assert sum(call.done() for call in calls) < len(calls) / 2
        for call in calls:
            call.cancel()


def test_work_stops_when_its_caller_leaves():
    def cpu_seconds():
        fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def request(problem_count):
        return message_class("SelectKernelsRequest")(
            selection={"candidates": [{"tile": {"m": 64, "n": 64, "k": 64}}] * 8000},
            problems=[{"m": 512, "n": 512, "k": 512, "a_dtype": "bf16"}] * problem_count,
        ).SerializeToString()

    with Server("--device", "mi300x") as server:
        server.stub("SelectKernels")(request(200))
        a_twentieth = cpu_seconds()
        call = server.stub("SelectKernels").future(request(4000))
        wait_for(lambda: cpu_seconds() > 2 * a_twentieth)
        call.cancel()
        server.process.terminate()
        usage = os.wait4(server.process.pid, 0)[2]
        server.kill()
    assert usage.ru_utime < 10 * a_twentieth


def test_concurrent_callers_and_replicas_get_the_same_bytes(server):
    def select(target, turn):
        return target.call(
            "SelectKernels",
            selection={"device": {"name": "mi300x"}, "cu_limit": 300 + turn % 4},
            problems=[{"m": m, "n": 7168, "k": 8192, "a_dtype": "f8"} for m in range(1, 99)],
        ).SerializeToString()

    with Server() as replica, ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(select, [replica] * 64, range(64)))
    assert answers == [select(server, turn) for turn in range(4)] * 16


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_port_in_use_is_an_error(server, host):
    assert "already in use" in start_error("--listen", server.address.replace("127.0.0.1", host))


def test_a_unix_socket_has_one_owner_at_a_time(tmp_path):
    address = f"unix:{tmp_path}/s"
    with Server(listen=address) as first:
        assert "already in use" in start_error("--listen", address)
        assert first.call("GetServerInfo").version
        first.kill()
    with Server(listen=f"unix://{tmp_path}/s") as second:
        assert second.call("GetServerInfo").version
    assert list(tmp_path.iterdir()) == []


def test_other_programs_sockets_and_files_are_left_alone(tmp_path):
    (tmp_path / "file").write_text("kept")
    assert "not a socket" in start_error("--listen", f"unix:{tmp_path}/file")
    assert (tmp_path / "file").read_text() == "kept"
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(tmp_path / "s"))
        other.listen()
        assert "already in use" in start_error("--listen", f"unix:{tmp_path}/s")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--listen", "7470"], "HOST:PORT"),
        (["--listen", "127.0.0.1:65536"], "65535"),
        (["--listen", "unix:/nonexistent/s"], "No such file"),
        (["--listen", "unix:" + "x" * 108], "107 bytes"),
        (["--listen", "127.0.0.1:0", "--http-listen", "unix:/s"], "HOST:PORT"),
        (["--listen", "127.0.0.1:0", "--socket-mode", "600"], "only for unix:PATH"),
        (["--device", "mi3000"], "mi300x"),
        (["--device-file", "/"], "Is a directory"),
    ],
)
def test_a_bad_start_says_why(args, words):
    assert words in start_error(*args)


def test_installed_programs_find_each_other(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    with Server(bin_dir=tmp_path / "bin") as server:
        assert enum_name(server.call("GetServerInfo").probe, "outcome") == "PROBE_OUTCOME_NO_GPU"
        health = run(tmp_path / "bin/tileplan", "health", "--server", server.address)
        assert health.stdout == "SERVING\n"
