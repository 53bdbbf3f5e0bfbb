"""What a call can raise."""

from dataclasses import dataclass
from typing import Any


class TileplanError(RuntimeError):
    """A call failed. `reason` is stable, and `field` is a path in the API's request."""

    def __init__(self, message: str, reason: str = "", field: str = "") -> None:
        super().__init__(message)
        self.reason = reason
        self.field = field


class InvalidArgumentError(TileplanError, ValueError):
    """The request is wrong, and would be on any server."""


class PreconditionError(TileplanError):
    """The call needs what is not there: a default device, a mesh, a fingerprint or a free path."""


class LimitError(TileplanError, ValueError):
    """The request asks for too much in one call."""


class UnauthenticatedError(TileplanError):
    """The server wants a token, and got none or a wrong one."""


class UnavailableError(TileplanError):
    """No answer came, after any retries."""


class DegradedWarning(RuntimeWarning):
    """Kernels are being chosen without the server. It is given once for each outage."""


# gRPC's status codes.
CANCELLED = 1
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
UNAVAILABLE = 14
UNAUTHENTICATED = 16
_BY_CODE = {
    INVALID_ARGUMENT: InvalidArgumentError,
    DEADLINE_EXCEEDED: UnavailableError,
    5: InvalidArgumentError,
    8: LimitError,
    9: PreconditionError,
    UNAVAILABLE: UnavailableError,
    UNAUTHENTICATED: UnauthenticatedError,
}


@dataclass(frozen=True, slots=True)
class ItemError:
    """Why one item of a batch failed."""

    code: int
    message: str
    reason: str = ""
    field: str = ""

    @classmethod
    def of(cls, error: Any) -> "ItemError":
        """From the API's Error message."""
        return cls(error.code, error.message, error.reason, error.field)

    def exception(self) -> TileplanError:
        return _BY_CODE.get(self.code, TileplanError)(self.message, self.reason, self.field)


def invalid(field: str, complaint: str) -> InvalidArgumentError:
    """An error found on this side, worded as the server would."""
    return InvalidArgumentError(f"{field} {complaint}", "INVALID_FIELD", field)


def at_least_one(field: str, value: int | None) -> int | None:
    """Refuses an explicit 0, which on the wire would mean unset."""
    if value is not None and value < 1:
        raise invalid(field, f"is {value}; set it to 1 or more")
    return value
