"""TLS, client certificates and tokens, through both clients and the command."""

import socket
import ssl
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import alone
import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import PATIENCE_S, Server, api, run, start_error, wait_for
from pki import Identity
from workers import WORKERS

import tileplan

TOKEN = "kX3-first_token+/=="
NAME = "tileplan.test"


def make_files(folder):
    authority = Identity(folder, "authority")
    # Real chains have a link between the root and the server.
    intermediate = Identity(folder, "intermediate", authority, is_authority=True)
    (folder / "token").write_text(TOKEN + "\n")
    return SimpleNamespace(
        authority=authority,
        server=Identity(folder, NAME, intermediate),
        client=Identity(folder, "worker", authority),
        token=folder / "token",
    )


def tls_flags(identity):
    return ["--tls-cert", identity.cert, "--tls-key", identity.key]


def guarded(files):
    client_ca = ["--tls-client-ca", files.authority.cert]
    return Server(
        *tls_flags(files.server), *client_ca, "--token-file", files.token, "--device", "mi300x"
    )


def variables_of(files, **changes):
    settings = {
        "tls_ca": files.authority.cert,
        "tls_client_cert": files.client.cert,
        "tls_client_key": files.client.key,
        "tls_server_name": NAME,
        "token_file": files.token,
    }
    return {
        f"TILEPLAN_{name.upper()}": value for name, value in (settings | changes).items() if value
    }


@pytest.fixture
def files(tmp_path):
    return make_files(tmp_path)


@pytest.fixture(scope="module")
def fort(tmp_path_factory):
    """A server with mutual TLS and a token, and its files."""
    files = make_files(tmp_path_factory.mktemp("fort"))
    with guarded(files) as server:
        yield server, files
        assert TOKEN not in str(server.logs()) + server.get("/metrics")[1]
        assert files.server.key.read_text().splitlines()[1] not in str(server.logs())


def outcomes(address, variables):
    """Of the Python client, the C++ client and the command."""
    results = []
    for kind in WORKERS:
        with kind(address, retry_s=0, **variables) as worker:
            results.append(worker.round())
    command = run("tileplan", "devices", "--server", address, **variables)
    return [*results, "OK" if command.returncode == 0 else command.stderr]


def test_the_right_credentials_are_let_in(fort):
    server, files = fort
    variables = variables_of(files)
    assert outcomes(server.address, variables) == ["OK"] * 3

    settings = {name.removeprefix("TILEPLAN_").lower(): v for name, v in variables.items()}
    with tileplan.Client(server.address, access=tileplan.Access(**settings)) as client:
        assert client.get_server_info().version
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    assert run("tileplan", "devices", "--server", server.address, *flags).returncode == 0


def test_tls_alone_checks_the_name_in_the_address(files, tmp_path):
    with Server(*tls_flags(Identity(tmp_path, "localhost", files.authority))) as server:
        trusting = {"TILEPLAN_TLS_CA": files.authority.cert}
        assert outcomes(server.address.replace("127.0.0.1", "localhost"), trusting) == ["OK"] * 3
        assert all("no answer" in outcome for outcome in outcomes(server.address, trusting))


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1], TOKEN + "=", TOKEN.lower()])
def test_a_wrong_token_is_refused(fort, tmp_path, token):
    server, files = fort
    (tmp_path / "token").write_text(token or "")
    variables = variables_of(files, token_file=token and tmp_path / "token")
    before = server.metric("tileplan_refusals_total", reason="UNAUTHENTICATED")
    python, cpp, command = outcomes(server.address, variables)
    assert python.startswith("UnauthenticatedError")
    assert cpp.startswith("UNAUTHENTICATED")
    assert "bearer token" in command
    assert server.metric("tileplan_refusals_total", reason="UNAUTHENTICATED") > before
    assert run("tileplan", "health", "--server", server.address, **variables).stdout == "SERVING\n"


@pytest.mark.parametrize(
    "case", ["unknown client", "no client", "unknown server", "other name", "plain text"]
)
def test_a_connection_that_cannot_be_trusted_carries_no_call(fort, tmp_path, case):
    server, files = fort
    other_authority = Identity(tmp_path, "authority")
    stranger = Identity(tmp_path, "worker", other_authority)
    anonymous = {"tls_client_cert": None, "tls_client_key": None}
    changes = {
        "unknown client": {"tls_client_cert": stranger.cert, "tls_client_key": stranger.key},
        "no client": anonymous,
        "unknown server": {"tls_ca": other_authority.cert},
        "other name": {"tls_server_name": "other.test"},
        "plain text": anonymous | {"tls_ca": None, "tls_server_name": None},
    }
    before = server.metric("tileplan_calls_total")
    for outcome in outcomes(server.address, variables_of(files, **changes[case])):
        assert "no answer from" in outcome
        if "Socket closed" in outcome:
            assert ("set TILEPLAN_TLS_CA" if case == "plain text" else "certificate") in outcome
    assert server.metric("tileplan_calls_total") == before


def test_the_token_guards_every_method_but_health(files):
    with Server("--token-file", files.token) as server:
        stub = server.stub("GetServerInfo")
        assert stub(b"", metadata=[("authorization", f"bearer {TOKEN}")]).version
        # Its answer is in the cache by now.
        for header in [TOKEN, f"Basic {TOKEN}", "Bearer ", "Bearer"]:
            with pytest.raises(grpc.RpcError) as failure:
                stub(b"", metadata=[("authorization", header)])
            assert failure.value.code() == grpc.StatusCode.UNAUTHENTICATED
        assert {server.refusal(method).reason for method in api()[1]} == {"UNAUTHENTICATED"}
        assert (
            health_pb2_grpc.HealthStub(server.channel).Check(health_pb2.HealthCheckRequest()).status
            == 1
        )


@pytest.mark.parametrize(
    "text", ["{}", "{}\r\n", "\ufeff{}\r\n", "\n \t{} \n\n", "# For workers.\r{}\rolder\r"]
)
def test_files_may_be_saved_by_any_editor(files, fort, text):
    files.token.write_bytes(text.format(TOKEN).encode())
    for identity in [files.authority, files.server, files.client]:
        for path in [identity.cert, identity.key]:
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").strip())
    with guarded(files) as server:
        assert outcomes(server.address, variables_of(files)) == ["OK"] * 3
        plain = variables_of(files, token_file=fort[1].token)
        assert run("tileplan", "devices", "--server", server.address, **plain).returncode == 0


def test_a_bad_file_stops_the_start_and_a_client_says_why(files, tmp_path):
    def file_of(content):
        (path := tmp_path / f"file{len(list(tmp_path.iterdir()))}").write_bytes(content)
        return path

    good = files.server
    expired = Identity(tmp_path, NAME, files.authority, days=-1)
    locked = Identity(tmp_path, NAME, files.authority, passphrase=b"open sesame")
    cut_short = file_of(good.cert.read_bytes()[:-60])
    for cert, key, words in [
        ("/nonexistent", good.key, "certificate file /nonexistent: No such file"),
        (good.cert, tmp_path, f"key file {tmp_path}: Is a directory"),
        (good.key, good.cert, "holds no certificate"),
        (good.cert, good.cert, "holds no private key"),
        (good.cert, files.client.key, "is not the key of"),
        (cut_short, good.key, "cut short"),
        (expired.cert, expired.key, "expired at"),
        (locked.cert, locked.key, "passphrase"),
    ]:
        assert words in start_error("--listen", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", key)
    assert "holds no certificate" in start_error(
        "--listen", "127.0.0.1:0", *tls_flags(good), "--tls-client-ca", good.key
    )

    nowhere = f"unix:{tmp_path}/s"
    for content, words in [
        (b"\n", "holds no token"),
        (b"one\nBearer secret\n", "line 2 is not a token"),
        ("secret".encode("utf-16"), "not text in UTF-8"),
    ]:
        path = file_of(content)
        errors = outcomes(nowhere, {"TILEPLAN_TOKEN_FILE": path})
        for error in [*errors, start_error("--listen", nowhere, "--token-file", path)]:
            assert words in error
            assert str(path) in error
            assert "secret" not in error
    for changes, words in [
        ({"tls_ca": good.key}, "holds no certificate"),
        ({"tls_client_key": good.key}, str(good.key)),
        ({"tls_client_key": None}, "together"),
    ]:
        assert all(words in error for error in outcomes(nowhere, variables_of(files, **changes)))


def served_serial(server, files):
    context = ssl.create_default_context(cafile=files.authority.cert)
    context.verify_flags = ssl.VERIFY_DEFAULT
    context.load_cert_chain(files.client.cert, files.client.key)
    context.set_alpn_protocols(["h2"])
    host, port = server.address.split(":")
    with context.wrap_socket(
        socket.create_connection((host, port), PATIENCE_S), server_hostname=NAME
    ) as tls:
        return int(tls.getpeercert()["serialNumber"], 16)


def test_a_renewed_certificate_is_served_and_a_bad_one_is_not(files, tmp_path):
    with (
        guarded(files) as server,
        WORKERS[0](server.address, retry_s=0, **variables_of(files)) as worker,
    ):
        assert served_serial(server, files) == files.server.serial
        assert worker.round() == "OK"

        # Half of a renewal, which lasts until gRPC has looked at its files again.
        renewed = Identity(tmp_path, NAME, files.authority, days=60)
        files.server.cert.write_bytes(renewed.cert.read_bytes())
        assert "not the key" in server.wait_for_log("keeping the last good certificate")["error"]
        assert server.metric("tileplan_last_reload_successful", file="certificate") == 0
        time.sleep(1.2)
        assert served_serial(server, files) == files.server.serial

        renewed.replace(files.server)
        wait_for(lambda: served_serial(server, files) == renewed.serial)
        assert server.metric("tileplan_last_reload_successful", file="certificate") == 1
        expiry = server.metric("tileplan_tls_certificate_expiry_timestamp_seconds")
        assert expiry == renewed.expiry.timestamp()
        assert worker.round() == "OK"


def test_clients_and_the_server_move_to_another_authority(files, tmp_path):
    trusted = tmp_path / "trusted.crt"
    trusted.write_bytes(files.authority.cert.read_bytes())
    other = Identity(tmp_path, "next authority")
    variables = variables_of(files, tls_ca=trusted)
    Identity(tmp_path, "worker", other).replace(files.client)
    with guarded(files) as server, ExitStack() as stack:
        workers = [
            stack.enter_context(kind(server.address, retry_s=0, **variables)) for kind in WORKERS
        ]
        assert all("no answer" in worker.round() for worker in workers)
        other.replace(files.authority)
        Identity(tmp_path, NAME, other).replace(files.server)
        trusted.write_bytes(other.cert.read_bytes())
        for worker in workers:
            wait_for(lambda worker=worker: worker.round() == "OK")


def test_a_token_is_replaced_with_no_failed_call(files, tmp_path):
    # Kubernetes renames a link to the folder that holds a Secret's files.
    def publish(text):
        (version := Path(tempfile.mkdtemp(dir=tmp_path))).joinpath("token").write_text(text)
        (tmp_path / "next").symlink_to(version)
        (tmp_path / "next").replace(tmp_path / "data")

    def counts():
        return [line["count"] for line in server.logs() if line["message"] == "tokens reloaded"]

    publish(TOKEN)
    with Server("--token-file", tmp_path / "data/token") as server, ExitStack() as stack:
        variables = {"TILEPLAN_TOKEN_FILE": files.token}
        workers = [
            stack.enter_context(kind(server.address, retry_s=0, **variables)) for kind in WORKERS
        ]
        assert [worker.round() for worker in workers] == ["OK", "OK"]
        publish("")
        assert "holds no token" in server.wait_for_log("keeping the last good tokens")["error"]
        assert [worker.round() for worker in workers] == ["OK", "OK"]
        publish(f"{TOKEN}\nsecond")
        wait_for(lambda: counts() == [2])
        files.token.write_text("second")
        assert [worker.round() for worker in workers] == ["OK", "OK"]
        publish("second")
        wait_for(lambda: counts() == [2, 1])
        assert [worker.round() for worker in workers] == ["OK", "OK"]
        files.token.write_text(TOKEN)
        assert all("not in this server's" in x for x in outcomes(server.address, variables))


def test_listening_beyond_loopback_warns_unless_there_is_tls(files):
    def risks(*flags, listen="0.0.0.0:0"):
        with Server("--device", "mi300x", *flags, listen=listen) as server:
            return [line["risk"] for line in server.logs() if line["level"] == "warning"]

    assert "anyone" in risks()[0]
    assert "plain text" in risks("--token-file", files.token)[0]
    assert risks(*tls_flags(files.server)) == risks(listen="127.0.0.2:0") == []


def test_planning_alone_ignores_access_settings(tmp_path):
    names = ["TLS_CA", "TLS_CERT", "TLS_KEY", "TOKEN_FILE", "HTTP_LISTEN", "SOCKET_MODE"]
    variables = {f"TILEPLAN_{name}": "/nonexistent" for name in names} | {
        "TILEPLAN_REQUIRE_GPU": "1"
    }
    assert run("tileplan", "select", "1x1x1", "--device", "mi300x", **variables).returncode == 0
    assert alone.run("print(client.plan_vocab(1).padded_size)", **variables) == "32\n"
