"""Both clients against several servers that come and go."""

import signal
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from harness import PATIENCE_S, Server, message_class, wait_for
from workers import WORKERS

# A client's own end of a connection is on 127.0.0.1, and so cannot take a port of these.
HOSTS = ["127.0.0.2", "127.0.0.3", "127.0.0.4"]


@pytest.fixture
def start():
    """Starts a replica. All have one port, as behind a headless Service."""
    with socket.create_server((HOSTS[0], 0)) as free:
        port = free.getsockname()[1]
    with ExitStack() as stack:
        yield lambda host, *flags: stack.enter_context(
            Server("--device", "mi300x", *flags, listen=f"{host}:{port}")
        )


def address_of(replicas):
    return "ipv4:" + ",".join(replica.address for replica in replicas)


def answered(replica):
    return replica.metric("tileplan_calls_total", method="SelectKernels", code="OK")


@contextmanager
def steady_load(address, kinds=WORKERS, **options):
    """No call may fail. Gives a function that waits for a condition, and then for more rounds."""
    stop = threading.Event()
    rounds = dict.fromkeys(kinds, 0)

    def work(kind):
        with kind(address, **options) as worker:
            while not stop.is_set():
                assert worker.round() == "OK"
                rounds[kind] += 1

    def carry_on_until(condition):
        def wait(test):
            wait_for(lambda: any(load.done() for load in loads) or test())

        wait(condition)
        before = dict(rounds)
        wait(lambda: all(rounds[kind] > before[kind] + 3 for kind in kinds))

    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(work, kind) for kind in kinds]
        try:
            yield carry_on_until
        finally:
            stop.set()
        for load in loads:
            load.result()


def test_replicas_restart_in_turn_and_no_call_fails(start):
    def answer_of(replica):
        problems = [{"m": m, "n": 7168, "k": 8192, "a_dtype": "f8"} for m in range(1, 99)]
        request = message_class("SelectKernelsRequest")(problems=problems).SerializeToString()
        return replica.channel.unary_unary("/tileplan.v1.KernelService/SelectKernels")(request)

    replicas = [start(host, "--drain-delay-s", 0.1) for host in HOSTS]
    answers = set()
    with steady_load(address_of(replicas)) as carry_on_until:
        for turn, ending in enumerate([signal.SIGTERM] * 3 + [signal.SIGKILL]):
            old = replicas[turn % 3]
            carry_on_until(lambda: all(answered(replica) >= 10 for replica in replicas))
            answers.add(answer_of(old))
            old.channel.close()
            old.process.send_signal(ending)
            assert old.process.wait(PATIENCE_S) == (0 if ending == signal.SIGTERM else -ending)
            carry_on_until(lambda: True)
            replicas[turn % 3] = start(HOSTS[turn % 3], "--drain-delay-s", 0.1)
        carry_on_until(lambda: answered(replicas[0]) >= 10)
    assert len(answers | {answer_of(replica) for replica in replicas}) == 1


def test_a_replica_that_goes_silent_fails_no_call(start):
    replicas = [start(host) for host in HOSTS[:2]]
    with steady_load(address_of(replicas), timeout_s=4) as carry_on_until:
        carry_on_until(lambda: all(answered(replica) >= 10 for replica in replicas))
        replicas[0].pause()
        try:
            carry_on_until(lambda: True)
        finally:
            replicas[0].kill()


@contextmanager
def name_server(hosts):
    """Answers every question for IPv4 addresses with `hosts`, as it then is. Gives its port."""

    def serve():
        while True:
            packet, peer = udp.recvfrom(512)
            if not packet:
                return
            question = packet[12 : packet.index(b"\0", 12) + 5]
            found = list(hosts) if question.endswith(b"\0\1\0\1") else []
            # RFC 1035, 4.1: a header, the question, and records that point back at its name.
            reply = packet[:2] + struct.pack("!5H", 0x8580, 1, len(found), 0, 0) + question
            for host in found:
                reply += struct.pack("!3HIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(host)
            udp.sendto(reply, peer)

    with socket.socket(type=socket.SOCK_DGRAM) as udp, ThreadPoolExecutor() as pool:
        udp.bind(("127.0.0.1", 0))
        pool.submit(serve)
        try:
            yield udp.getsockname()[1]
        finally:
            udp.sendto(b"", udp.getsockname())


@pytest.mark.parametrize("kind", WORKERS)
def test_a_client_finds_a_new_replica_of_a_name(start, kind):
    hosts = [HOSTS[0]]
    first = start(HOSTS[0], "--max-connection-age-s", 0.5)
    with name_server(hosts) as dns_port:
        address = f"dns://127.0.0.1:{dns_port}/tileplan.test.:{first.address.split(':')[1]}"
        with steady_load(address, [kind]) as carry_on_until:
            carry_on_until(lambda: answered(first) > 0)
            second = start(HOSTS[1])
            hosts.append(HOSTS[1])
            carry_on_until(lambda: answered(second) > 0)
            before = answered(first)
            carry_on_until(lambda: answered(first) > before)
