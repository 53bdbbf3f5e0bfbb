"""A server is whole again, with no restart, once the cause of its trouble has gone."""

import contextlib
import fcntl
import json
import os
import resource
import socket
import subprocess
import time

import grpc
import pytest
import timings
from harness import BIN, PATIENCE_S, Server, environment, http_get, run, wait_for
from pki import Identity

import tileplan

OLD, NEW = "old-token-0123456789", "new-token-0123456789"
NAME = "tileplan.test"


def limit_descriptors(server, count):
    hard = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)[1]
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (count, hard))


@contextlib.contextmanager
def crowd(address, count):
    """Connections that say nothing."""
    host, _, port = address.partition(":")
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            peer = stack.enter_context(
                socket.socket(socket.AF_UNIX if host == "unix" else socket.AF_INET)
            )
            peer.connect(port if host == "unix" else (host, int(port)))
        yield


def accepts(server, token):
    try:
        server.stub("ListDevices")(b"", metadata=[("authorization", f"Bearer {token}")])
    except grpc.RpcError as error:
        return error.code() != grpc.StatusCode.UNAUTHENTICATED
    return True


def is_healthy(server, authority):
    tls = ["--tls-ca", authority.cert, "--tls-server-name", NAME]
    return run("tileplan", "health", "--server", server.address, *tls).returncode == 0


def complaints(server):
    return [line["error"] for line in server.logs() if line["message"].startswith("keeping")]


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/s"])
def test_it_accepts_again_once_a_crowd_has_left(listen, tmp_path):
    (token := tmp_path / "token").write_text(OLD + "\n")
    with Server("--device=mi300x", "--token-file", token, listen=listen.format(tmp_path)) as server:
        assert accepts(server, OLD)
        limit_descriptors(server, 64)
        with crowd(server.address, 100):
            wait_for(lambda: server.get("/readyz") == (503, "no_descriptors\n"))
            assert 10 < server.metric("tileplan_connections") < 64
            token.write_text(NEW + "\n")
            wait_for(lambda: accepts(server, NEW))
        wait_for(lambda: server.metric("tileplan_connections_accepted_total") == 101)
        wait_for(lambda: server.get("/readyz")[0] == 200)
        assert run("tileplan", "health", "--server", server.address).returncode == 0
        wait_for(lambda: server.metric("tileplan_connections") == 1)


@pytest.mark.parametrize("reads_again", [False, True])
def test_a_log_that_nobody_reads_holds_nothing_up(reads_again, tmp_path):
    (token := tmp_path / "token").write_text(OLD + "\n")
    authority = Identity(tmp_path, "authority")
    own = Identity(tmp_path, NAME, authority)
    flags = ["--tls-cert", own.cert, "--tls-key", own.key, "--token-file", token, "--device=mi300x"]
    flags += ["--listen", f"unix:{tmp_path}/s", "--http-listen", "127.0.0.1:0"]
    variables = environment(GRPC_VERBOSITY="info")  # Which lifts the limit on lines in a second.
    process = subprocess.Popen(
        [BIN / "tileplan-server", *flags], env=variables, stderr=subprocess.PIPE
    )
    try:
        fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, 16384)
        lines = map(json.loads, process.stderr)
        listening = next(line for line in lines if line["message"] == "listening")

        def has_dropped_lines():
            for _ in range(100):
                with socket.socket(socket.AF_UNIX) as peer:
                    peer.connect(f"{tmp_path}/s")
                    peer.send(b"no handshake\n")
            metrics = http_get(f"http://{listening['http_address']}/metrics")[1]
            return "\ntileplan_log_lines_dropped_total 0\n" not in metrics

        wait_for(has_dropped_lines)
        tls = ["--tls-ca", authority.cert, "--tls-server-name", NAME, "--token-file", token]
        command = ["tileplan", "devices", "--server", listening["address"], *tls]
        for each in (NEW, OLD):
            token.write_text(each + "\n")
            wait_for(lambda: run(*command).returncode == 0)
        if reads_again:
            assert next(line for line in lines if "dropped" in line["message"])["count"] > 0
        process.terminate()
        assert process.wait(PATIENCE_S) == 0
    finally:
        process.kill()
        process.communicate()


def test_a_reload_that_fails_is_tried_again_and_logged_once(tmp_path):
    (token := tmp_path / "token").write_text(OLD + "\n")
    (tmp_path / "monday.csv").write_text(timings.MONDAY)
    (learnt := tmp_path / "calibration.json").write_text('{"format_version": 1, "constants": {}}')
    authority = Identity(tmp_path, "authority")
    own = Identity(tmp_path, NAME, Identity(tmp_path, "the last authority"))
    flags = ["--tls-cert", own.cert, "--tls-key", own.key, "--token-file", token]
    with Server(*flags, "--calibration", learnt, "--device=mi300x") as server:
        limit_descriptors(server, 3)
        token.write_text(NEW + "\n")
        Identity(tmp_path, NAME, authority).replace(own)
        assert run("tileplan", "calibrate", tmp_path / "monday.csv", "-o", learnt).returncode == 0
        wait_for(lambda: len(complaints(server)) == 3)
        time.sleep(2.5)
        limit_descriptors(server, 1024)
        for subject in ("tokens", "certificate", "calibration"):
            server.wait_for_log(f"{subject} reloaded")
        assert ["Too many open files" in each for each in complaints(server)] == [True] * 3
        wait_for(lambda: is_healthy(server, authority))
        access = tileplan.Access(tls_ca=authority.cert, tls_server_name=NAME, token_file=token)
        with tileplan.Client(server.address, access=access) as client:
            assert client.list_devices().profiles


def test_a_calibration_that_is_simply_bad_is_read_once(tmp_path):
    (learnt := tmp_path / "calibration.json").write_text('{"format_version": 1, "constants": {}}')
    with Server("--calibration", learnt, "--device=mi300x") as server:
        (tmp_path / "bad").write_text(" " * (4 << 20) + "bad")
        (tmp_path / "bad").rename(learnt)
        wait_for(lambda: complaints(server))

        def bytes_read():
            with open(f"/proc/{server.process.pid}/io") as counts:
                return int(counts.readline().split()[1])

        before = bytes_read()
        time.sleep(2.5)
        assert bytes_read() - before < 1 << 20


def test_a_certificate_is_taken_when_it_becomes_valid(tmp_path):
    first, second = (Identity(tmp_path, name) for name in ("first", "second"))
    own = Identity(tmp_path, NAME, first)
    with Server("--tls-cert", own.cert, "--tls-key", own.key, "--device=mi300x") as server:
        Identity(tmp_path, NAME, second, starts_in_s=6).replace(own)
        wait_for(lambda: any("not valid until" in each for each in complaints(server)))
        time.sleep(1.5)  # gRPC looks at its copy every second.
        assert is_healthy(server, first)
        wait_for(lambda: is_healthy(server, second))


def test_it_is_ready_only_while_its_certificate_is_valid(tmp_path):
    own = Identity(tmp_path, NAME, Identity(tmp_path, "authority"), starts_in_s=4, days=7 / 86400)
    with Server("--tls-cert", own.cert, "--tls-key", own.key, "--device=mi300x") as server:
        assert server.get("/readyz") == (503, "invalid_certificate\n")
        wait_for(lambda: server.get("/readyz")[0] == 200)
        wait_for(lambda: server.get("/readyz")[0] == 503)


def test_half_a_token_is_no_token(tmp_path):
    (token := tmp_path / "token").write_text("short")
    with Server("--token-file", token, "--device=mi300x") as server:
        assert accepts(server, "short")
        with open(token, "w") as file:
            print(NEW[:2], end="", file=file, flush=True)
            wait_for(lambda: any("half written" in each for each in complaints(server)))
            assert (accepts(server, NEW[:2]), accepts(server, "short")) == (False, True)
            file.write(NEW[2:])
        wait_for(lambda: accepts(server, NEW))
        (tmp_path / "next").write_text("brief")
        os.replace(tmp_path / "next", token)
        wait_for(lambda: accepts(server, "brief"))


def test_a_token_file_that_stays_empty_or_gone_revokes_every_token(tmp_path):
    emptied, deleted = files = tmp_path / "emptied", tmp_path / "deleted"
    with contextlib.ExitStack() as stack:
        servers = []
        for file in files:
            file.write_text(OLD + "\n")
            servers.append(stack.enter_context(Server("--token-file", file, "--device=mi300x")))
        emptied.write_text("")
        deleted.unlink()
        for server in servers:
            wait_for(lambda server=server: complaints(server))
            assert accepts(server, OLD)
        for server, file in zip(servers, files, strict=True):
            wait_for(lambda server=server: server.get("/readyz") == (503, "no_tokens\n"))
            assert not accepts(server, OLD)
            file.write_text(NEW + "\n")
            wait_for(lambda server=server: server.get("/readyz")[0] == 200)
            assert accepts(server, NEW)
