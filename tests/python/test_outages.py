"""Workers through forks, restarts and a server's death."""

import itertools
import multiprocessing
import os
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import alone
import grpc
import pytest
from harness import PATIENCE_S, Server, wait_for

import tileplan
from tileplan import Client, Problem

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
FORK = multiprocessing.get_context("fork")
TILES = [(16, 16, 16), (128, 128, 64), (256, 256, 64)]


def join_all(workers):
    for worker in workers:
        worker.join(PATIENCE_S)
        worker.kill()
    assert [worker.exitcode for worker in workers] == [0] * len(workers)


def outlive_the_server(client, rank, phase):
    def problem(m):
        return Problem(m, 4096 + rank, 4096)

    table = client.plan_kernel_table(problem(64))
    pick = client.select_kernel(problem(4096), candidates=TILES)
    layout = client.plan_shards([8 * rank], [8], [0])
    assert pick.config.tile == (256, 256, 64)
    phase.wait()  # The server is killed.
    phase.wait()

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", tileplan.DegradedWarning)
        assert table.lookup(64).config
        assert client.select_kernel(problem(4096), candidates=TILES) is pick
        assert client.plan_shards([8 * rank], [8], [0]) is layout
        guess = client.select_kernel(problem(4097), candidates=TILES)
        assert (guess.degraded, guess.candidate_index) == (True, 1)
        guessed_table = client.plan_kernel_table(problem(4097), candidates=TILES)
        assert (guessed_table.degraded, guessed_table.lookup(1).candidate_index) == (True, 1)
    assert len(caught) == 1
    with pytest.raises(tileplan.UnavailableError, match="no answer from unix:"):
        client.plan_shards([8 * rank + 1000], [8], [0])
    with pytest.raises(tileplan.UnavailableError):
        client.select_kernel(problem(4097))
    phase.wait()  # The server is started again.
    phase.wait()

    wait_for(lambda: not client.select_kernel(problem(4097), candidates=TILES).degraded)
    assert client.plan_shards([8 * rank + 1000], [8], [0]).shards[0].sizes == (rank + 125,)


def test_eight_forked_workers_outlive_their_server(tmp_path):
    address = f"unix:{tmp_path}/s"
    client = Client(address, device="mi300x", retry_s=0.3, cooldown_s=0.3, refresh_s=0)
    phase = FORK.Barrier(9, timeout=PATIENCE_S)
    workers = [FORK.Process(target=outlive_the_server, args=(client, i, phase)) for i in range(8)]
    with Server(listen=address) as first:
        client.get_server_info()  # So that the workers inherit a used client.
        for worker in workers:
            worker.start()
        phase.wait()
        first.kill()
    phase.wait()
    phase.wait()
    with Server(listen=address):
        phase.wait()
        join_all(workers)
        assert client.get_server_info().version


class Callers:
    """Threads that make distinct calls until the `with` block ends, and must never fail."""

    def __init__(self, client):
        self.client, self.sizes, self.stop = client, itertools.count(1), threading.Event()
        self.answered = 0

    def call(self):
        while not self.stop.is_set():
            size = next(self.sizes)
            assert self.client.plan_padding([0], size=size).pad_widths == (size,)
            self.answered = size

    def wait_for_calls(self):
        target = next(self.sizes) + 200
        wait_for(lambda: any(each.done() for each in self.futures) or self.answered > target)

    def __enter__(self):
        self.pool = ThreadPoolExecutor(4)
        self.futures = [self.pool.submit(self.call) for _ in range(4)]
        return self

    def __exit__(self, *_):
        self.stop.set()
        for future in self.futures:
            future.result(PATIENCE_S)
        self.pool.shutdown()


def call_and_fork(client, depth):
    assert client.plan_vocab(os.getpid(), padded_size=2**40).masked.start == os.getpid()
    if depth:
        child = FORK.Process(target=call_and_fork, args=(client, depth - 1))
        child.start()
        join_all([child])


def test_a_fork_is_safe_while_other_threads_call(server):
    client = Client(server.address, retry_s=0)
    with Callers(client):
        for _ in range(20):
            child = FORK.Process(target=call_and_fork, args=(client, 1))
            child.start()
            join_all([child])


def test_a_fork_does_not_wait_for_ever_on_a_stuck_call():
    with Server() as server, ThreadPoolExecutor(1) as pool:
        client = Client(server.address, retry_s=0, timeout_s=PATIENCE_S)
        client.get_server_info()
        server.pause()
        stuck = pool.submit(client.plan_vocab, 1)
        time.sleep(0.1)
        child = FORK.Process(target=call_and_fork, args=(client, 0))
        child.start()
        assert not stuck.done()
        server.process.send_signal(signal.SIGCONT)
        join_all([child])
        assert stuck.result().padded_size == 32


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_restart_within_the_retry_time_is_invisible(tmp_path, ending):
    address = f"unix:{tmp_path}/s"
    with Callers(Client(address, retry_s=PATIENCE_S)) as callers:
        for turn in range(4):
            with Server("--device", "mi300x", listen=address) as server:
                callers.wait_for_calls()
                if turn == 3:
                    callers.__exit__()
                elif ending == "kill":
                    server.kill()


def test_a_hung_server_costs_one_deadline():
    with Server() as server:
        client = Client(server.address, timeout_s=0.2, cooldown_s=3600)
        server.pause()
        with pytest.raises(tileplan.UnavailableError, match="Deadline"):
            client.plan_vocab(1)
        server.process.send_signal(signal.SIGCONT)
        with pytest.raises(tileplan.UnavailableError, match="Deadline"):
            client.plan_vocab(1)


@pytest.mark.parametrize(
    ("code", "retried"), [(grpc.StatusCode.UNAVAILABLE, True), (grpc.StatusCode.INTERNAL, False)]
)
def test_what_is_retried(tmp_path, code, retried):
    calls = []

    class Refuser(grpc.GenericRpcHandler):
        def service(self, details):
            calls.append(details.method)
            return grpc.unary_unary_rpc_method_handler(lambda _, context: context.abort(code, "no"))

    refuser = grpc.server(ThreadPoolExecutor(1), [Refuser()])
    refuser.add_insecure_port(f"unix:{tmp_path}/s")
    refuser.start()
    client = Client(f"unix:{tmp_path}/s", retry_s=1, cooldown_s=0)
    counts = []
    for _ in range(2):
        with pytest.raises(tileplan.TileplanError):
            client.plan_vocab(1)
        counts.append(len(calls))
    refuser.stop(0).wait()
    assert 1 < counts[0] < 15 if retried else counts[0] == 1
    assert counts[1] == counts[0] + 1  # A server that was last seen down gets one attempt.


def test_a_proxy_for_downloads_is_not_used(server, monkeypatch):
    with Server() as not_a_proxy:
        monkeypatch.setenv("grpc_proxy", f"http://{not_a_proxy.address}")
        for name in ["no_proxy", "no_grpc_proxy"]:
            monkeypatch.delenv(name, raising=False)
        assert Client(server.address, retry_s=0).get_server_info().version


def test_a_fork_never_meets_grpc_as_it_stops(server):
    script = """
        import faulthandler
        faulthandler.dump_traceback_later(50, exit=True)
        for size in range(1, 100):
            client.plan_vocab(size)
            if os.fork() == 0:
                os._exit(0)
            assert not tileplan._fork._grpc_has_threads()
            os.wait()
    """
    assert alone.run(script, default_address=server.address) == ""


def test_a_thread_of_grpc_is_seen_as_it_hands_over_to_the_next():
    """gRPC stops so: one of its last threads starts another, and ends."""
    script = """
        import _thread, pathlib
        named, stop, stopped = (threading.Event() for _ in range(3))

        def relay():
            time.sleep(0.0001)
            stopped.set() if stop.is_set() else _thread.start_new_thread(relay, ())

        def first():
            pathlib.Path("/proc/thread-self/comm").write_text("grpc_relay")  # The rest inherit it.
            named.set()
            relay()

        _thread.start_new_thread(first, ())
        named.wait()
        print("missed", sum(not tileplan._fork._grpc_has_threads() for _ in range(10_000)))
        stop.set()
        stopped.wait()
        while tileplan._fork._grpc_has_threads():
            time.sleep(0.001)
    """
    assert alone.run(script) == "missed 0\n"
