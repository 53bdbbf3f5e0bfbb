"""Slow, huge and many requests on the HTTP port, while probes go on being answered."""

import contextlib
import random
import resource
import select

import pytest
from harness import BUILD, Server, wait_for
from json_calls import VOCAB, call, connect, costly, head_of, read_reply, request_of

OK = (200, "ok\n")
CHUNKED = head_of("/v1/PlanVocab", transfer_encoding="chunked")


def test_slow_requests_are_told_so_and_silent_peers_are_dropped(server):
    with connect(server) as head, connect(server) as body, connect(server) as silent:
        head.sendall(b"POST /v1/PlanVocab HTTP/1.1\r\nX-Slow: ")
        body.sendall(head_of("/v1/PlanVocab", content_length=100_000))
        dripping = [head, body]
        for _ in range(200):  # Bytes that keep coming must not buy time.
            for peer in select.select(dripping, [], [], 0.1)[0]:
                assert read_reply(peer).status == 408
                dripping.remove(peer)
            for peer in dripping:
                peer.sendall(b" ")
            assert server.get("/healthz") == OK
            if not dripping:
                break
        assert not dripping
        assert silent.recv(1) == b""


@pytest.mark.parametrize(
    ("start", "status"),
    [
        (head_of("/v1/PlanVocab", content_length=(2 << 20) + 1), 413),
        (head_of("/v1/PlanModel", content_length=1 << 63, expect="100-continue"), 413),
        (CHUNKED + b"300000\r\n" + b" " * (3 << 20), 413),
        (CHUNKED + b"1;" + b"x" * 99_999, 400),
        (head_of("/healthz", "GET", cookie="x" * 17_000), 431),
        (head_of("/v1/PlanVocab", content_length=-1), 400),
        (head_of("/v1/PlanVocab", content_length=2, transfer_encoding="chunked"), 400),
        (head_of("/v1/PlanVocab", transfer_encoding="gzip"), 400),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400),
    ],
    ids=lambda value: str(value)[:24],
)  # fmt: skip
def test_a_request_is_refused_before_it_ends(server, start, status):
    with connect(server) as peer:
        peer.sendall(start)
        reply = read_reply(peer)
    assert (reply.status, reply.headers["Connection"]) == (status, "close")
    assert reply.error["reason"] == ("INVALID_FIELD" if status == 400 else "LIMIT_EXCEEDED")


def test_a_client_that_sends_all_of_a_huge_body_still_hears_why(server):
    assert "2097152 bytes" in call(server, "PlanVocab", b" " * (32 << 20)).json["message"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"a":' * (1 << 20), "32 levels"),
        (b'{"deployment":{"config_json":%s1%s}}' % (b'{"a":' * 9999, b"}" * 9999), "256 levels"),
        (b'{"runs":[%s{}]}' % (b"{}," * (4 << 20)), "objects and lists"),
        (b'{"token_counts":[%s1]}' % (b"1," * (8 << 20)), "524288 values"),
        (b'{"deployment":{"config_json":{"a":"%s"}}}' % (b"x" * (18 << 20)), "limit of 17825792"),
    ],
    ids=["deep", "deep in a file", "many objects", "many values", "past gRPC's limit"],
)  # fmt: skip
def test_json_that_would_cost_much_to_parse_is_refused(server, body, words):
    reply = call(server, "PlanModel", body)
    assert reply.refusal == (429, "LIMIT_EXCEEDED")
    assert words in reply.json["message"]


def test_large_bodies_are_bounded_together_and_crowd_out_no_small_one():
    with Server() as server, contextlib.ExitStack() as stack:
        peers = [stack.enter_context(connect(server)) for _ in range(3)]
        for peer in peers:
            peer.sendall(head_of("/v1/PlanModel", content_length=33 << 20) + b" " * (30 << 20))
        refused = select.select(peers, [], [], 60)[0][0]
        assert read_reply(refused).refusal == (503, "OVERLOADED")
        assert call(server, "PlanVocab", VOCAB).status == 200
        stack.close()
        wait_for(lambda: call(server, "PlanModel", b" " * (33 << 20)).status == 400)


@contextlib.contextmanager
def crowded(server):
    """200 peers hold half a request each, and a probe still gets in."""
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(connect(server)).sendall(b"POST /v1/Pl")
        with connect(server) as probe:
            probe.settimeout(3)  # Before the others' own time is up.
            probe.sendall(head_of("/healthz", "GET"))
            assert read_reply(probe).status == 200
        yield


def test_a_crowd_leaves_descriptors_for_probes_and_for_grpc():
    with Server(under=["prlimit", "--nofile=128"]) as server, crowded(server):
        assert server.get("/readyz")[0] == 200
        assert server.call("GetServerInfo").version


@pytest.mark.skipif(BUILD.name == "sanitizers", reason="UBSan opens a pipe to check a vptr")
def test_probes_get_in_when_no_descriptor_is_left():
    with Server() as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (128, 128))
        with crowded(server):
            assert server.get("/healthz") == OK


def test_costly_calls_queue_as_grpcs_do_and_stop_when_their_callers_go():
    flags = ["--threads", 1, "--max-waiting-calls", 2, "--max-work-units", 1 << 32]
    with Server(*flags) as server, contextlib.ExitStack() as stack:
        for count in (1, 2, 3):
            request = request_of("/v1/SelectKernels", costly(512 + count, 4096))
            stack.enter_context(connect(server)).sendall(request)
            wait_for(lambda count=count: server.metric("tileplan_waiting_callers") == count)
            wait_for(lambda: server.metric("tileplan_busy_threads") == 1)
        refused = call(server, "SelectKernels", costly())
        assert (*refused.refusal, refused.headers["Retry-After"]) == (503, "OVERLOADED", "1")
        assert call(server, "PlanVocab", VOCAB).status == 200
        assert server.get("/healthz") == OK
        stack.close()
        wait_for(lambda: server.metric("tileplan_calls_total", code="CANCELLED") == 3)
        wait_for(lambda: server.metric("tileplan_busy_threads") == 0)


def test_mangled_requests_leave_the_server_well(server):
    chance = random.Random(7471)
    whole = request_of("/v1/PlanVocab", VOCAB, expect="100-continue") * 2
    for _ in range(300):
        request = bytearray(whole)
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(request))
            request[start : start + chance.randrange(4)] = chance.randbytes(chance.randrange(4))
        with connect(server) as peer:
            peer.sendall(request[: chance.choice([None, chance.randrange(len(request))])])
    assert call(server, "PlanVocab", VOCAB).status == 200
