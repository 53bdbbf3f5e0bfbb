"""One call to the server, with deadlines, retries and a circuit breaker, or else in process."""

import contextlib
import copy
import os
import random
import re
import time
from typing import Any

from tileplan import _api, _fork, _in_process
from tileplan._access import Access, Credentials, read_credentials, with_variables
from tileplan.errors import (
    CANCELLED,
    UNAUTHENTICATED,
    UNAVAILABLE,
    InvalidArgumentError,
    ItemError,
    UnavailableError,
)

_FIRST_BACKOFF_S = 0.02
_LONGEST_BACKOFF_S = 0.5
_GLANCE_TIMEOUT_S = 0.25
_CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.max_receive_message_length", -1),  # The server's limit is the one.
    # By default a name is looked up at most every 30 s, in which time a rolling update can replace
    # every replica.
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # Most workers ask only while they start, and need hold no connection after.
    ("grpc.client_idle_timeout_ms", 60_000),
    # A shared subchannel would bring a parent's connection, or a backoff, into a new channel.
    ("grpc.use_local_subchannel_pool", 1),
    # gRPC's own backoff grows to two minutes, which would outlast our retries.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    # A proxy that was set for downloads cannot reach a server on this host.
    ("grpc.enable_http_proxy", 0),
]
_PING_OPTIONS = [
    "grpc.keepalive_time_ms",
    "grpc.keepalive_timeout_ms",
    "grpc.http2.ping_timeout_ms",
]
# A server that refuses a handshake just hangs up, and gRPC says only that.
_HUNG_UP = re.compile("last error.*(Socket closed|reset by peer)")
# Workers often seed `random` alike, and drawing from it would change their samples.
_jitter = random.SystemRandom()


class _Interrupted(Exception):
    """The call's channel or credentials were replaced, which is no fault of the server's."""


class Transport:
    """Thread-safe and fork-safe. It connects on first use."""

    def __init__(
        self,
        address: str | None,
        access: Access,
        timeout_s: float,
        retry_s: float,
        cooldown_s: float,
    ):
        self._address = address or os.environ.get("TILEPLAN_SERVER")
        self._core: _in_process.Core | None = None
        self._access = with_variables(access)
        self._credentials: Credentials | None = None
        # A replica whose node has died closes nothing. Pings find that out in half of a call's
        # time, which leaves the rest for another replica.
        ping_ms = int(1000 * max(1, timeout_s / 4))
        self._options = _CHANNEL_OPTIONS + [(name, ping_ms) for name in _PING_OPTIONS]
        self._timeout_s = timeout_s
        self._retry_s = retry_s
        self._cooldown_s = cooldown_s
        self._channel: Any = None
        self._outage: UnavailableError | None = None
        self._cool_until = 0.0
        _fork.close_before_fork(self)

    def core(self) -> _in_process.Core | None:
        """None if calls go to a server. The first use settles which."""
        if self._core is None and not self._address:
            if _in_process.is_needed():
                self._core = _in_process.core()
            else:
                self._address = _in_process.DEFAULT_ADDRESS
        return self._core

    def call(self, path: str, request: bytes) -> bytes:
        if core := self.core():
            answer = core.call(path, request, self._timeout_s)
            if isinstance(answer, ItemError):
                raise answer.exception()
            return answer
        retry_s = 0 if self._admit() else self._retry_s
        deadline = time.monotonic() + self._timeout_s + retry_s
        backoff_s = _FIRST_BACKOFF_S
        try:
            reply = self._attempt(path, request, self._timeout_s)
            give_up = time.monotonic() + retry_s
            while isinstance(reply, ItemError):
                left_s = give_up - time.monotonic()
                if reply.code != UNAVAILABLE or left_s <= 0:
                    raise reply.exception()
                # Jitter keeps a fleet's workers from coming back in the same instant.
                time.sleep(min(left_s, backoff_s * _jitter.uniform(0.5, 1)))
                backoff_s = min(2 * backoff_s, _LONGEST_BACKOFF_S)
                timeout_s = min(self._timeout_s, deadline - time.monotonic())
                reply = self._attempt(path, request, timeout_s)
        except UnavailableError as error:
            self._outage = copy.copy(error)
            self._cool_until = time.monotonic() + self._cooldown_s
            self.close()  # A new channel connects when it is next used, and so knows at once.
            raise
        return reply

    def glance(self, path: str, request: bytes = b"") -> bytes | ItemError | None:
        """One short attempt, for a caller that has something to fall back on. None if no answer."""
        try:
            self._admit()
            reply = self._attempt(path, request, min(self._timeout_s, _GLANCE_TIMEOUT_S))
        except UnavailableError:
            return None
        is_silence = isinstance(reply, ItemError) and isinstance(
            reply.exception(), UnavailableError
        )
        return None if is_silence else reply

    def close(self) -> None:
        with _fork.lock():
            channel, self._channel = self._channel, None
            if channel is not None:
                channel.close()

    def _admit(self) -> bool:
        """Raises during a cooldown. Otherwise says whether the server was last seen down."""
        outage = self._outage
        if outage and time.monotonic() < self._cool_until:
            raise copy.copy(outage)
        return outage is not None

    def _attempt(self, path: str, request: bytes, timeout_s: float) -> bytes | ItemError:
        if core := self.core():
            return core.call(path, request, timeout_s)
        deadline = time.monotonic() + timeout_s
        while True:
            try:
                reply = self._send(path, request, max(0, deadline - time.monotonic()))
            except _Interrupted:
                continue
            if not (
                isinstance(reply, ItemError) and isinstance(reply.exception(), UnavailableError)
            ):
                self._outage = None
            return reply

    def _send(self, path: str, request: bytes, timeout_s: float) -> bytes | ItemError:
        with _fork.inside_grpc():
            import grpc

            channel, credentials = self._connect()
            try:
                method = channel.unary_unary(path)
                return bytes(method(request, timeout=timeout_s, metadata=credentials.metadata))
            except (grpc.RpcError, ValueError) as failure:
                error = self._error_of(failure)
            # A refused certificate looks like a server that is not there.
            if error.code in (UNAUTHENTICATED, UNAVAILABLE):
                self._renew_credentials()
            if channel is not self._channel and timeout_s > 0:
                raise _Interrupted
            return error

    def _connect(self) -> tuple[Any, Credentials]:
        with _fork.lock():
            self._credentials = self._credentials or read_credentials(self._access)
            if self._channel is None:
                self._channel = self._credentials.open_channel(str(self._address), self._options)
            return self._channel, self._credentials

    def _renew_credentials(self) -> None:
        """Drops the channel if the files have changed. Half-written ones are ignored."""
        with contextlib.suppress(InvalidArgumentError), _fork.lock():
            if (credentials := read_credentials(self._access)) != self._credentials:
                self._credentials = credentials
                self.close()

    def _error_of(self, failure: Any) -> ItemError:
        if isinstance(failure, ValueError):  # What a closed channel raises.
            return ItemError(UNAVAILABLE, f"no answer from {self._address}: {failure}")
        if detail := dict(failure.trailing_metadata() or ()).get("tileplan-error-bin"):
            return ItemError.of(_api.message_class("Error").FromString(detail))
        code = failure.code().value[0]
        # We did not cancel, so that code means a server that was shutting down.
        error = ItemError(UNAVAILABLE if code == CANCELLED else code, failure.details())
        if not isinstance(error.exception(), UnavailableError):
            return error
        hint = self._hint() if _HUNG_UP.search(error.message) else ""
        return ItemError(error.code, f"no answer from {self._address}: {error.message}{hint}")

    def _hint(self) -> str:
        if self._credentials and self._credentials.use_tls:
            return "; the server may not use TLS, or may want a client certificate that it trusts"
        return "; if the server uses TLS, set TILEPLAN_TLS_CA"
