"""The JSON routes and the page let in nobody whom gRPC would keep out."""

import ssl

import pytest
from harness import Server, run, wait_for
from json_calls import VOCAB, call
from pki import Identity

TOKEN = "a-token-for-this-test"
BEARER = f"Bearer {TOKEN}"
GUARDED = [("/v1/PlanVocab", "POST"), ("/view/SearchLayouts", "POST"), ("/", "GET")]
GUARDED += [("/v1/openapi.json", "GET")]


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    return ["--token-file", tmp_path / "token"]


def vocab(server, **more):
    return call(server, "PlanVocab", VOCAB, **more)


def assert_closed(server, words, **more):
    for path, method in GUARDED:
        reply = call(server, path, method=method, **more)
        assert reply.refusal == (403, "FORBIDDEN")
        assert words in reply.json["message"]
    for path in ("/healthz", "/readyz", "/metrics"):
        assert call(server, path, method="GET", **more).status == 200


def client_tls(authority, identity=None):
    context = ssl.create_default_context(cafile=authority.cert)
    context.check_hostname = False
    if identity:
        context.load_cert_chain(identity.cert, identity.key)
    return context


def is_let_in(server, tls):
    try:
        return vocab(server, tls=tls).status == 200
    except OSError:
        return False


def test_a_token_guards_every_call_before_its_body_is_read(token):
    with Server(*token) as server:
        for authorization in (None, "Bearer wrong", TOKEN, BEARER + "x"):
            for path in ("/v1/PlanVocab", "/view/SizeDeployment"):
                reply = call(server, path, b"not JSON", authorization=authorization)
                assert reply.refusal == (401, "UNAUTHENTICATED")
                assert reply.headers["WWW-Authenticate"] == "Bearer"
        assert vocab(server, authorization=BEARER).status == 200
        # A browser cannot send a token for the page itself, which holds no answer.
        assert server.get("/")[0] == server.get("/healthz")[0] == 200
        assert server.metric("tileplan_refusals_total", reason="UNAUTHENTICATED") == 8

        token[1].write_text("the-token-that-replaces-it\n")
        wait_for(lambda: vocab(server, authorization=BEARER).status == 401)
        assert TOKEN not in str(server.logs()) + server.get("/metrics")[1]


def test_with_tls_nothing_but_health_is_served_in_the_clear(tmp_path, token):
    authority = Identity(tmp_path, "authority")
    own = Identity(
        tmp_path, "tileplan.test", Identity(tmp_path, "link", authority, is_authority=True)
    )
    with Server("--tls-cert", own.cert, "--tls-key", own.key, *token) as server:
        assert_closed(server, "https://", authorization=BEARER)
        tls = client_tls(authority)
        assert vocab(server, tls=tls).status == 401
        assert vocab(server, tls=tls, authorization=BEARER, host="tileplan.test").status == 200
        assert call(server, "/healthz", method="GET", tls=tls).text == "ok\n"
        large = {"deployment": {"config_json": {"model_type": "x" * (3 << 20)}}}
        assert call(server, "PlanModel", large, tls=tls, authorization=BEARER).status == 400


def test_client_certificates_are_checked_against_the_files_as_they_now_are(tmp_path):
    ours, theirs, next_one = (Identity(tmp_path, name) for name in ("ours", "theirs", "next"))
    own = Identity(tmp_path, "tileplan.test", ours)
    callers = tmp_path / "callers.crt"
    callers.write_bytes(ours.cert.read_bytes())
    worker, stranger = Identity(tmp_path, "worker", ours), Identity(tmp_path, "stranger", theirs)
    with Server("--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca", callers) as server:
        assert_closed(server, "https://")
        assert is_let_in(server, client_tls(ours, worker))
        for identity in (None, stranger, Identity(tmp_path, "expired", ours, days=-1)):
            assert not is_let_in(server, client_tls(ours, identity))

        callers.write_bytes(theirs.cert.read_bytes())
        wait_for(lambda: is_let_in(server, client_tls(ours, stranger)))
        assert not is_let_in(server, client_tls(ours, worker))
        Identity(tmp_path, "tileplan.test", next_one).replace(own)
        wait_for(lambda: is_let_in(server, client_tls(next_one, stranger)))


@pytest.mark.parametrize(
    ("listen", "http_listen", "why_not"),
    [
        ("127.0.0.1:0", "127.0.0.1:0", None),
        ("0.0.0.0:0", "0.0.0.0:0", None),
        ("0.0.0.0:0", "127.0.0.1:0", None),
        ("127.0.0.1:0", "0.0.0.0:0", "reaches further than --listen"),
        ("unix", "0.0.0.0:0", "Unix socket"),
        ("unix", "127.0.0.1:0", "Unix socket"),
    ],
)
def test_http_reaches_no_further_than_grpc_without_a_token(
    tmp_path, token, listen, http_listen, why_not
):
    listen = f"unix:{tmp_path}/s" if listen == "unix" else listen
    with Server("--http-listen", http_listen, listen=listen) as server:
        assert server.wait_for_log("listening")["http_api"] == ("off" if why_not else "on")
        assert "listening beyond loopback without TLS" not in str(server.logs()) or not why_not
        if not why_not:
            assert vocab(server).status == 200
            return
        assert_closed(server, why_not)
    with Server("--http-listen", http_listen, *token, listen=listen) as server:
        assert vocab(server).status == 401
        assert vocab(server, authorization=BEARER).status == 200
        assert ("plain text" in str(server.logs())) == (http_listen == "0.0.0.0:0")


def test_a_flag_closes_them(token):
    with Server(*token, TILEPLAN_HTTP_API="off") as server:
        assert_closed(server, "--http-api off", authorization=BEARER)
    for flag, value in [("--http-api", "no"), ("--http-hosts", "gpu1:7471")]:
        result = run("tileplan-server", flag, value)
        assert (result.returncode, flag in result.stderr) == (2, True)


@pytest.mark.parametrize("address", ["127.0.0.1:0", "0.0.0.0:0"])
def test_a_name_that_another_site_points_here_is_refused(address):
    with Server(
        "--http-listen", address, "--http-hosts", "gpu1, GPU1.test", listen=address
    ) as server:
        for host in ("site.test", "localhost.site.test:7471", "127.0.0.1.site.test", "gpu1x", None):
            assert_closed(server, "--http-hosts", host=host)
        for host in ("localhost:80", "127.0.0.1:7471", "[::1]:7471", "[::1]", "gpu1.test:7471"):
            assert vocab(server, host=host).status == 200


def test_another_sites_page_can_send_nothing_that_is_answered(server):
    origin = "https://site.test"
    forms = ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data"]
    replies = [
        vocab(server, content_type=kind, origin=origin)
        for kind in [*forms, "text/plain; application/json", "application/jsonx", None]
    ]
    assert {reply.status for reply in replies} == {415}
    replies.append(
        vocab(server, method="OPTIONS", origin=origin, access_control_request_method="POST")
    )
    assert replies[-1].status == 405
    replies.append(vocab(server, origin=origin))
    assert not [
        name for reply in replies for name in reply.headers if "access-control" in name.lower()
    ]
