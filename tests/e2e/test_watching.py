"""The HTTP port. The names of metrics and labels are part of the server's interface."""

import contextlib
import http.client
import re
import resource
import socket

import grpc
import pytest
from harness import ROOT, Server, api, start_error
from pki import Identity
from prometheus_client.parser import text_string_to_metric_families

METRICS = {
    "process_cpu_seconds_total": ("counter", set()),
    "process_resident_memory_bytes": ("gauge", set()),
    "process_start_time_seconds": ("gauge", set()),
    "tileplan_answers_total": ("counter", {"source"}),
    "tileplan_build_info": ("gauge", {"version", "fingerprint", "grpc_version"}),
    "tileplan_busy_threads": ("gauge", set()),
    "tileplan_cache_used_bytes": ("gauge", set()),
    "tileplan_cache_capacity_bytes": ("gauge", set()),
    "tileplan_cache_entries": ("gauge", set()),
    "tileplan_call_duration_seconds": ("histogram", {"method"}),
    "tileplan_calls_total": ("counter", {"method", "code"}),
    "tileplan_connections": ("gauge", set()),
    "tileplan_connections_accepted_total": ("counter", set()),
    "tileplan_log_lines_dropped_total": ("counter", set()),
    "tileplan_replies_dropped_total": ("counter", set()),
    "tileplan_unsent_reply_bytes": ("gauge", set()),
    "tileplan_last_reload_successful": ("gauge", {"file"}),
    "tileplan_max_waiting_calls": ("gauge", set()),
    "tileplan_probe_devices": ("gauge", set()),
    "tileplan_probe_duration_seconds": ("gauge", set()),
    "tileplan_probe_outcome": ("gauge", {"outcome"}),
    "tileplan_refusals_total": ("counter", {"reason"}),
    "tileplan_state": ("gauge", {"state"}),
    "tileplan_threads": ("gauge", set()),
    "tileplan_tls_certificate_expiry_timestamp_seconds": ("gauge", set()),
    "tileplan_waiting_callers": ("gauge", set()),
    "tileplan_waiting_calls": ("gauge", set()),
}


def families(server):
    return list(text_string_to_metric_families(server.get("/metrics")[1]))


def http_address(server):
    return server.wait_for_log("listening")["http_address"]


def test_the_names_are_fixed_and_documented(tmp_path):
    identity = Identity(tmp_path, "server")
    with Server("--tls-cert", identity.cert, "--tls-key", identity.key) as server:
        found = {
            family.name + "_total" * (family.type == "counter"): (
                family.type,
                {label for sample in family.samples for label in sample.labels} - {"le"},
            )
            for family in families(server)
        }
    assert found == METRICS
    page = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"`((?:tileplan|process)_\w+)`", page)) == METRICS.keys()


def test_calls_are_counted():
    with Server("--max-problems", 1) as server:
        assert all(server.metric("tileplan_calls_total", method=name) == 0 for name in api()[1])
        for size in [1, 2, 1, 1, 1]:
            server.call("PlanVocab", vocab_size=size, mesh=[1, 1])
        server.refusal("PlanVocab", vocab_size=-1)
        server.refusal("SelectKernels", selection={"device": {"name": "mi300x"}}, problems=[{}, {}])

        assert server.metric("tileplan_calls_total") == 7
        assert server.metric("tileplan_calls_total", method="PlanVocab", code="OK") == 5
        assert (
            server.metric("tileplan_calls_total", method="PlanVocab", code="INVALID_ARGUMENT") == 1
        )
        assert server.metric("tileplan_calls_total", code="RESOURCE_EXHAUSTED") == 1
        assert server.metric("tileplan_call_duration_seconds_count", method="PlanVocab") == 6
        assert server.metric("tileplan_call_duration_seconds_sum", method="PlanVocab") > 0
        assert server.metric("tileplan_answers_total", source="computed") == 2
        assert server.metric("tileplan_answers_total", source="cache") == 3
        assert server.metric("tileplan_refusals_total", reason="LIMIT_EXCEEDED") == 1
        assert server.metric("tileplan_refusals_total", reason="INVALID_FIELD") == 1
        assert server.metric("tileplan_cache_entries") >= 2
        assert (
            0
            < server.metric("tileplan_cache_used_bytes")
            < server.metric("tileplan_cache_capacity_bytes")
        )
        fingerprint = server.call("GetServerInfo").fingerprint
        assert server.metric("tileplan_build_info", fingerprint=fingerprint) == 1


def test_no_request_adds_a_series(server):
    def series_after(name):
        server.refusal("SelectKernels", selection={"device": {"name": name}})
        with pytest.raises(grpc.RpcError):
            server.channel.unary_unary(f"/tileplan.v1.KernelService/{name}")(b"")
        assert server.get(f"/{name}")[0] == 404
        return {
            (s.name, *sorted(s.labels.items()))
            for family in families(server)
            for s in family.samples
        }

    assert series_after("one") == series_after("another")


def test_probes_pass_peers_that_say_nothing_or_nonsense(server):
    host, port = http_address(server).split(":")
    with contextlib.ExitStack() as stack:
        for text in [b"", b"GET /metr", b"\xff" * 99 + b"\r\n\r\n", b"GET * HTTP/1.1\r\n\r\n"] * 16:
            stack.enter_context(socket.create_connection((host, port))).sendall(text)
        assert server.get("/healthz") == (200, "ok\n")
        assert server.get("/readyz?verbose") == (200, "serving\n")

    with contextlib.closing(http.client.HTTPConnection(host, port)) as connection:
        for method, status, body in [("HEAD", 200, b""), ("GET", 200, b"ok\n")]:
            connection.request(method, "/healthz")
            reply = connection.getresponse()
            assert (reply.status, reply.read()) == (status, body)


def test_an_http_port_in_use_stops_the_start_only_if_it_was_asked_for(server):
    error = start_error("--listen", "127.0.0.1:0", "--http-listen", http_address(server))
    assert "already in use" in error
    assert "--http-listen" in error

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # A developer's own server may hold it already.
            stack.enter_context(socket.create_server(("127.0.0.1", 7471)))
        with Server(TILEPLAN_HTTP_LISTEN="") as second:
            assert "127.0.0.1:7471" in second.wait_for_log("running without HTTP")["error"]


def test_more_workers_connect_than_the_soft_limit_on_files_allows():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
        try:
            server = stack.enter_context(Server())
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        for _ in range(200):
            stack.enter_context(socket.create_connection(server.address.split(":")))
        assert server.call("GetServerInfo").version
