"""One call to the server, with deadlines, retries and a circuit breaker."""

import copy
import os
import random
import time
from typing import Any

from tileplan import _api, _fork, _private_server
from tileplan.errors import CANCELLED, UNAVAILABLE, Error, UnavailableError

_FIRST_BACKOFF_S = 0.02
_LONGEST_BACKOFF_S = 0.5
_GLANCE_TIMEOUT_S = 0.25
_CHANNEL_OPTIONS = [
    # A shared subchannel would bring a parent's connection, or a backoff, into a new channel.
    ("grpc.use_local_subchannel_pool", 1),
    # gRPC's own backoff grows to two minutes, which would outlast our retries.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    # A proxy that was set for downloads cannot reach a server on this host.
    ("grpc.enable_http_proxy", 0),
]
# Workers often seed `random` alike, and drawing from it would change their samples.
_jitter = random.SystemRandom()


class _Interrupted(Exception):
    """This process closed the channel under the call, which is no fault of the server's."""


class Transport:
    """Thread-safe and fork-safe. It connects on first use."""

    def __init__(self, address: str | None, timeout_s: float, retry_s: float, cooldown_s: float):
        self._address = address or os.environ.get("TILEPLAN_SERVER")
        self._private = False
        self._timeout_s = timeout_s
        self._retry_s = retry_s
        self._cooldown_s = cooldown_s
        self._channel: Any = None
        self._outage: UnavailableError | None = None
        self._cool_until = 0.0
        _fork.close_before_fork(self)

    def call(self, path: str, request: bytes) -> bytes:
        was_down = self._admit()
        give_up = time.monotonic() + (0 if was_down else self._retry_s)
        backoff_s = _FIRST_BACKOFF_S
        try:
            while isinstance(reply := self._attempt(path, request, self._timeout_s), Error):
                left_s = give_up - time.monotonic()
                if reply.code != UNAVAILABLE or left_s <= 0:
                    raise reply.exception()
                # Jitter keeps a fleet's workers from coming back in the same instant.
                time.sleep(min(left_s, backoff_s * _jitter.uniform(0.5, 1)))
                backoff_s = min(2 * backoff_s, _LONGEST_BACKOFF_S)
        except UnavailableError as error:
            self._outage = copy.copy(error)
            self._cool_until = time.monotonic() + self._cooldown_s
            self.close()  # A new channel connects when it is next used, and so knows at once.
            raise
        return reply

    def glance(self, path: str) -> bytes | None:
        """One short attempt, for a caller that has something to fall back on."""
        try:
            self._admit()
            reply = self._attempt(path, b"", min(self._timeout_s, _GLANCE_TIMEOUT_S))
        except UnavailableError:
            return None
        return None if isinstance(reply, Error) else reply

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

    def _attempt(self, path: str, request: bytes, timeout_s: float) -> bytes | Error:
        deadline = time.monotonic() + timeout_s
        while True:
            try:
                reply = self._send(path, request, max(0, deadline - time.monotonic()))
            except _Interrupted:
                continue
            if not (isinstance(reply, Error) and isinstance(reply.exception(), UnavailableError)):
                self._outage = None
            elif self._private:
                self.close()  # The next attempt starts another server, if this one has died.
            return reply

    def _send(self, path: str, request: bytes, timeout_s: float) -> bytes | Error:
        with _fork.inside_grpc():
            import grpc

            channel = self._connect()
            try:
                return bytes(channel.unary_unary(path)(request, timeout=timeout_s))
            except (grpc.RpcError, ValueError) as failure:
                if channel is not self._channel and timeout_s > 0:
                    raise _Interrupted from None
                return self._error_of(failure)

    def _connect(self) -> Any:
        import grpc

        if (channel := self._channel) is not None:
            return channel
        if not self._address:
            self._private = _private_server.is_needed()
            self._address = _private_server.DEFAULT_ADDRESS
        if self._private:
            self._address = _private_server.address()
        with _fork.lock():
            if self._channel is None:
                self._channel = grpc.insecure_channel(self._address, _CHANNEL_OPTIONS)
            return self._channel

    def _error_of(self, failure: Any) -> Error:
        if isinstance(failure, ValueError):  # What a closed channel raises.
            return Error(UNAVAILABLE, f"no answer from {self._address}: {failure}")
        if detail := dict(failure.trailing_metadata() or ()).get("tileplan-error-bin"):
            error = _api.error_class().FromString(detail)
            return Error(error.code, error.message, error.reason, error.field)
        code = failure.code().value[0]
        # We did not cancel, so that code means a server that was shutting down.
        error = Error(UNAVAILABLE if code == CANCELLED else code, failure.details())
        if not isinstance(error.exception(), UnavailableError):
            return error
        return Error(error.code, f"no answer from {self._address}: {error.message}")
