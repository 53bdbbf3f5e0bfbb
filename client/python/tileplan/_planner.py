"""Answers from the cache where it can, and from the server where it must."""

import time
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

from tileplan import _api, _fork
from tileplan._decode import decode
from tileplan._encode import encode
from tileplan._transport import Transport
from tileplan.devices import Device
from tileplan.errors import UnavailableError

# As Python objects, an answer takes up to about this many times its size on the wire.
_DECODED_BYTES_PER_BYTE = 16
_ENTRY_BYTES = 1024


class _Entry(NamedTuple):
    answer: Any
    size_bytes: int
    device_name: str | None


def _device_name(fields: Mapping[str, Any]) -> str | None:
    """What the server must look up: "" for its default device, and None for nothing."""
    holder = fields.get("selection") or fields.get("deployment") or fields
    device = (holder["device"] or "") if "device" in holder else None
    return device if isinstance(device, str) else None


class Planner:
    """Thread-safe and fork-safe. A child starts with its parent's answers."""

    def __init__(self, transport: Transport, cache_bytes: int, refresh_s: float) -> None:
        self._transport = transport
        self._refresh_s = refresh_s
        self._capacity_bytes = self._free_bytes = cache_bytes
        self._entries: OrderedDict[tuple[str, bytes], _Entry] = OrderedDict()
        self._fingerprint = ""
        self._trusted_until = 0.0
        # What the server makes of each name, or None if it refused, and until when to trust that.
        self._sightings: dict[str, tuple[Device | None, float]] = {}
        # Whether the user has been told of the present outage.
        self.warned = False

    def ask(self, method: str, request: bytes = b"") -> tuple[Any, int]:
        """Calls the server, and returns the answer and its size on the wire."""
        rpc = _api.method(method)
        reply = self._transport.call(rpc.path, request)
        answer = decode(rpc.response.FromString(reply))
        self.warned = False
        if hasattr(answer, "fingerprint"):
            self._fingerprint = answer.fingerprint
            self._trusted_until = time.monotonic() + self._refresh_s
        return answer, len(reply)

    def plan(self, method: str, fields: Mapping[str, Any]) -> Any:
        key = method, encode(method, fields)
        with _fork.lock():
            if cached := self._entries.get(key):
                self._entries.move_to_end(key)
        if cached and not self._has_current_device(cached):
            cached = None  # Another GPU's answer will not do even in an outage.
        if cached and cached.answer.fingerprint == self._current_fingerprint():
            return cached.answer
        try:
            answer, reply_bytes = self.ask(*key)
        except UnavailableError:
            if cached:
                return cached.answer
            raise
        size_bytes = _ENTRY_BYTES + len(key[1]) + _DECODED_BYTES_PER_BYTE * reply_bytes
        if (name := _device_name(fields)) is not None:
            self._sightings[name] = answer.device, time.monotonic() + self._refresh_s
        self._store(key, _Entry(answer, size_bytes, name))
        return answer

    def last_seen(self, device: str | Device | None) -> Device | None:
        name = _device_name({"device": device})
        return self._sightings[name][0] if name in self._sightings else None

    def _has_current_device(self, entry: _Entry) -> bool:
        """The fingerprint leaves the server's devices out, so they are looked at likewise."""
        if (name := entry.device_name) is None:
            return True
        device, trusted_until = self._sightings[name]
        if time.monotonic() >= trusted_until:
            self._trusted_until = time.monotonic() + self._refresh_s
            self._sightings[name] = device, self._trusted_until
            rpc = _api.method("PlanSchedules")  # With no items, it only looks the device up.
            reply = self._transport.glance(
                rpc.path, encode("PlanSchedules", {"device": name or None})
            )
            if isinstance(reply, bytes):
                answer = decode(rpc.response.FromString(reply))
                self._fingerprint, device = answer.fingerprint, answer.device
            elif reply is not None:
                device = None
            self._sightings[name] = device, self._trusted_until
        return device is entry.answer.device or bool(device == entry.answer.device)

    def _current_fingerprint(self) -> str:
        """The last one seen. If that was long ago, one caller looks again."""
        if time.monotonic() >= self._trusted_until:
            self._trusted_until = time.monotonic() + self._refresh_s
            rpc = _api.method("GetServerInfo")
            reply = self._transport.glance(rpc.path)
            if isinstance(reply, bytes):
                self._fingerprint = rpc.response.FromString(reply).fingerprint
            elif reply is not None:
                self._fingerprint = ""  # It refuses us now, as when a token is revoked.
        return self._fingerprint

    def _store(self, key: tuple[str, bytes], entry: _Entry) -> None:
        with _fork.lock():
            if replaced := self._entries.pop(key, None):
                self._free_bytes += replaced.size_bytes
            # An answer larger than the whole cache would only empty it.
            if entry.size_bytes > self._capacity_bytes:
                return
            self._entries[key] = entry
            self._free_bytes -= entry.size_bytes
            while self._free_bytes < 0:
                self._free_bytes += self._entries.popitem(last=False)[1].size_bytes
