"""The client, and the one that the drop-ins share."""

import os
from typing import cast

from tileplan._access import Access
from tileplan._kernel_calls import DeviceRef, KernelCalls
from tileplan._layout_calls import LayoutCalls
from tileplan._planner import Planner
from tileplan._sizing_calls import SizingCalls
from tileplan._transport import Transport
from tileplan.devices import DeviceList, ServerInfo
from tileplan.errors import invalid


class Client(KernelCalls, LayoutCalls, SizingCalls):
    """Asks a tileplan server for plans, and caches them. Safe across threads and forks.

    With no server, a cached plan is returned whatever its age. Otherwise a kernel choice falls
    back on those of the caller's candidates that can launch, and anything else raises
    UnavailableError.

    Args:
        address: HOST:PORT or unix:PATH. By default TILEPLAN_SERVER; else 127.0.0.1:7470 if a
            server answers there; else this process answers, if tileplan-server is installed.
            Calls take turns over every address that a name has.
        access: TLS and a token. By default from TILEPLAN_TLS_CA, TILEPLAN_TOKEN_FILE and the like.
        device: For calls that name none. By default TILEPLAN_DEVICE, else the server's own.
        timeout_s: The deadline of each attempt.
        retry_s: How long to keep trying a server that is unavailable. A restart that takes less
            is invisible.
        cooldown_s: After the retries run out or a deadline passes, calls fail at once for this
            long. Then they get one attempt each, until the server answers again.
        refresh_s: How long a cached answer is trusted before the server's fingerprint and device
            are checked.
        cache_bytes: Roughly the most memory for cached answers. 0 turns the cache off.
        degrade: Whether a kernel choice may fall back on the caller's candidates.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        access: Access | None = None,
        device: DeviceRef = None,
        timeout_s: float = 15,
        retry_s: float = 5,
        cooldown_s: float = 5,
        refresh_s: float = 5,
        cache_bytes: int = 32 << 20,
        degrade: bool = True,
    ) -> None:
        if not 0 < timeout_s <= 86400:
            raise invalid("timeout_s", f"is {timeout_s}; set it above 0, and to at most 86400")
        self._transport = Transport(address, access or Access(), timeout_s, retry_s, cooldown_s)
        self._planner = Planner(self._transport, cache_bytes, refresh_s)
        self._device = device
        self._degrade = degrade

    def get_server_info(self) -> ServerInfo:
        """Never cached."""
        return cast(ServerInfo, self._planner.ask("GetServerInfo")[0])

    def list_devices(self) -> DeviceList:
        """Never cached."""
        return cast(DeviceList, self._planner.ask("ListDevices")[0])

    def close(self) -> None:
        """Drops the connection. A later call opens another."""
        self._transport.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


_chosen: Client | None = None
_by_address: dict[str | None, Client] = {}


def default_client() -> Client:
    """The client that tileplan.origami, tileplan.tt and tileplan.triton use."""
    address = os.environ.get("TILEPLAN_SERVER")
    return _chosen or _by_address.get(address) or _by_address.setdefault(address, Client(address))


def set_default_client(client: Client | None) -> None:
    """None goes back to a Client with the default options."""
    global _chosen
    _chosen = client
