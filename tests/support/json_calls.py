"""Calls a server's JSON routes with nothing but the standard library."""

import contextlib
import http.client
import json
import socket
from typing import NamedTuple

from harness import PATIENCE_S

VOCAB = {"vocab_size": 50257, "mesh": [1, 8]}


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def error(self):
        """The tileplan.v1.Error in a refusal."""
        (detail,) = self.json["details"]
        assert (detail["code"], detail["message"]) == (self.json["code"], self.json["message"])
        return detail

    @property
    def refusal(self):
        return self.status, self.error["reason"]


def connect(server):
    return socket.create_connection(("127.0.0.1", server.http_port), timeout=PATIENCE_S)


def read_reply(peer):
    with contextlib.closing(http.client.HTTPResponse(peer)) as reply:
        reply.begin()
        return Reply(reply.status, reply.headers, reply.read().decode())


def head_of(path, method="POST", **headers):
    """A header whose value is None is left out."""
    usual = {"host": "localhost", "content_type": "application/json"}
    lines = [f"{k.replace('_', '-')}: {v}" for k, v in (usual | headers).items() if v is not None]
    return "\r\n".join([f"{method} {path} HTTP/1.1", *lines, "", ""]).encode()


def request_of(path, body=b"", method="POST", **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return head_of(path, method, content_length=len(body), **headers) + body


def call(server, path, body=b"", method="POST", tls=None, **headers):
    """`path` may be an RPC's name, and `tls` an SSLContext."""
    path = path if path.startswith("/") else f"/v1/{path}"
    with connect(server) as plain, tls.wrap_socket(plain) if tls else plain as peer:
        peer.sendall(request_of(path, body, method, **headers))
        return read_reply(peer)


def costly(m=512, problem_count=128):
    """A SelectKernels request that must queue. Equal candidates defeat pruning."""
    candidates = [{"tile": {"m": 64, "n": 64, "k": 64}}] * 4096
    return {
        "selection": {"device": {"name": "mi300x"}, "candidates": candidates},
        "problems": [{"m": m, "n": 512, "k": 512, "a_dtype": "bf16"}] * problem_count,
    }
