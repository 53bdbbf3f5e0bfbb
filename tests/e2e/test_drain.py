"""What a server does between SIGTERM and its exit."""

import contextlib

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import PATIENCE_S, Server, message_class, wait_for
from json_calls import VOCAB, connect, costly, read_reply, request_of

Health = health_pb2.HealthCheckResponse


def queue_calls(server, count, problem_count):
    """Returns once the server has accepted them all."""
    requests = [
        message_class("SelectKernelsRequest")(**costly(m, problem_count)).SerializeToString()
        for m in range(512, 512 + count)
    ]
    calls = [server.stub("SelectKernels").future(request) for request in requests]
    wait_for(
        lambda: (
            sum(call.done() for call in calls) + server.metric("tileplan_waiting_callers") == count
        )
    )
    return calls


def test_it_answers_through_the_delay_while_reporting_not_serving():
    with Server("--drain-delay-s", 3600) as server:
        health = health_pb2_grpc.HealthStub(server.channel)
        watch = health.Watch(health_pb2.HealthCheckRequest())
        assert next(watch).status == Health.SERVING
        server.process.terminate()
        assert next(watch).status == Health.NOT_SERVING
        assert health.Check(health_pb2.HealthCheckRequest()).status == Health.NOT_SERVING
        assert server.get("/readyz") == (503, "draining\n")
        assert server.get("/healthz") == (200, "ok\n")
        assert server.call("PlanVocab", vocab_size=1, mesh=[1, 1]).padded_size == 32

        server.process.terminate()  # The second signal ends the delay.
        assert (watch.code(), watch.details()) == (
            grpc.StatusCode.UNAVAILABLE,
            "the server is stopping",
        )
        assert server.process.wait(PATIENCE_S) == 0


def test_every_accepted_call_is_answered():
    with Server("--threads", 1, "--drain-timeout-s", 3600) as server:
        calls = queue_calls(server, 8, problem_count=128)
        server.process.terminate()
        server.wait_for_log("stopping")
        assert not all(call.done() for call in calls)
        assert [len(call.result().rankings) for call in calls] == [128] * 8
        # The channel is still open, and must not hold the server until its timeout.
        assert server.process.wait(PATIENCE_S) == 0
        assert all(line["level"] == "info" for line in server.logs())


def test_calls_that_outlast_the_timeout_are_told_to_go_elsewhere():
    with Server("--threads", 1, "--drain-timeout-s", 0.01) as server:
        calls = queue_calls(server, 12, problem_count=4000)
        server.process.terminate()
        assert server.process.wait(PATIENCE_S) == 0
        assert {call.code() for call in calls} - {grpc.StatusCode.OK} == {
            grpc.StatusCode.UNAVAILABLE
        }
        server.wait_for_log("calls were cancelled at --drain-timeout-s")


@pytest.mark.parametrize(("timeout_s", "last_status"), [(3600, 200), (0, 503)])
def test_calls_over_http_are_finished_or_told_to_retry(timeout_s, last_status):
    with (
        Server("--threads", 1, "--drain-timeout-s", timeout_s) as server,
        contextlib.ExitStack() as stack,
    ):
        *peers, late = (stack.enter_context(connect(server)) for _ in range(7))
        for m, peer in enumerate(peers, start=512):
            peer.sendall(request_of("/v1/SelectKernels", costly(m, 256)))
        wait_for(lambda: server.metric("tileplan_waiting_callers") >= 4)
        server.process.terminate()
        if timeout_s:

            def ask_late():
                late.sendall(request_of("/v1/PlanVocab", VOCAB))
                return read_reply(late).status == 503

            wait_for(ask_late)
        statuses = [read_reply(peer).status for peer in peers]
        assert max(statuses) == last_status
        assert set(statuses) <= {200, 503}
        assert server.process.wait(PATIENCE_S) == 0
