"""`tileplan web`. tests/browser has what the page does."""

import contextlib
import socket
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from harness import http_get, run
from json_calls import call
from web_command import web


def test_it_serves_the_page_until_it_is_stopped_whatever_another_server_is_told():
    others = {"TILEPLAN_TOKEN_FILE": "/nonexistent", "TILEPLAN_TLS_CERT": "/nonexistent"}
    others |= {"TILEPLAN_LISTEN": "unix:/nonexistent/s", "TILEPLAN_HTTP_API": "off"}
    with web("--port", 0, "--device", "h100", **others) as url:
        assert "<title>tileplan</title>" in http_get(url)[1]
        server = SimpleNamespace(http_port=urlsplit(url).port)
        assert call(server, "ListDevices").json["default_device"]["name"] == "h100"
    with pytest.raises(ConnectionRefusedError):
        call(server, "ListDevices")


def test_a_port_in_use_is_an_error_only_if_it_was_asked_for():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("tileplan", "web", "--port", taken.getsockname()[1])
    assert (result.returncode, "another --port" in result.stderr) == (1, True)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # A developer's own page may hold it already.
            stack.enter_context(socket.create_server(("127.0.0.1", 7472)))
        with web() as url:
            assert urlsplit(url).port != 7472


def test_the_servers_complaint_is_passed_on():
    result = run("tileplan", "web", "--port", 0, "--calibration", "/nonexistent.json")
    assert (result.returncode, "/nonexistent.json" in result.stderr) == (1, True)
