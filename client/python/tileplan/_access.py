"""How a client proves who it is, and whom it trusts."""

import dataclasses
import os
import re
from typing import Any

from tileplan.errors import InvalidArgumentError

FilePath = str | os.PathLike[str]

# The server's own limits.
_MAX_FILE_BYTES = 1 << 20
_TOKEN = re.compile(r"[!-~]{1,4096}")


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class Access:
    """TLS and a token, for a server that asks for them.

    A field that is unset means its variable: TILEPLAN_TLS_CA, TILEPLAN_TOKEN_FILE and so on. Any of
    the first four turns TLS on. The files are read again when a call is refused or finds no
    server, so they can be renewed in place.

    Attributes:
        tls_ca: A PEM file of the authorities to trust, in place of the system's.
        tls_client_cert: A PEM certificate, for a server that asks for one.
        tls_client_key: Its key.
        tls_server_name: The name in the server's certificate, if the address has another.
        token_file: A file whose first token is sent with every call.
    """

    tls_ca: FilePath | None = None
    tls_client_cert: FilePath | None = None
    tls_client_key: FilePath | None = None
    tls_server_name: str | None = None
    token_file: FilePath | None = None


@dataclasses.dataclass(frozen=True, slots=True, repr=False)
class Credentials:
    """What the files hold. It has no repr, to keep it out of tracebacks."""

    authorities: bytes | None = None
    key: bytes | None = None
    chain: bytes | None = None
    server_name: str | None = None
    metadata: tuple[tuple[str, str], ...] = ()

    @property
    def use_tls(self) -> bool:
        return bool(self.authorities or self.chain or self.server_name)

    def open_channel(self, address: str, options: list[tuple[str, int | str]]) -> Any:
        import grpc

        if not self.use_tls:
            return grpc.insecure_channel(address, options)
        if self.server_name:
            options = [*options, ("grpc.default_authority", self.server_name)]
        tls = grpc.ssl_channel_credentials(self.authorities, self.key, self.chain)
        return grpc.secure_channel(address, tls, options)


def with_variables(access: Access) -> Access:
    given: dict[str, Any] = {
        field.name: getattr(access, field.name) or os.environ.get(f"TILEPLAN_{field.name.upper()}")
        for field in dataclasses.fields(access)
    }
    return Access(**given)


def read_credentials(access: Access) -> Credentials:
    ca, cert, key = access.tls_ca, access.tls_client_cert, access.tls_client_key
    if bool(cert) != bool(key):
        raise InvalidArgumentError("give a client certificate and its key together")
    token = _read_token(access.token_file) if access.token_file else None
    credentials = Credentials(
        _read("CA file", ca).encode() if ca else None,
        _read("key file", key).encode() if key else None,
        _read("certificate file", cert).encode() if cert else None,
        access.tls_server_name,
        (("authorization", f"Bearer {token}"),) if token else (),
    )
    if ca or cert:
        _check_pem(access)
    return credentials


def _read(kind: str, path: FilePath) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidArgumentError(f"{kind} {path}: {error.strerror}") from None
    except UnicodeError:
        raise InvalidArgumentError(f"{kind} {path}: is not text in UTF-8") from None
    if len(text) > _MAX_FILE_BYTES:
        raise InvalidArgumentError(f"{kind} {path}: larger than 1 MiB")
    return text


def _read_token(path: FilePath) -> str:
    lines = [line.strip() for line in _read("token file", path).split("\n")]
    tokens = {number: line for number, line in enumerate(lines, 1) if line and line[0] != "#"}
    for number, token in tokens.items():
        if not _TOKEN.fullmatch(token):
            raise InvalidArgumentError(
                f"token file {path}: line {number} is not a token; "
                "give at most 4096 characters of ASCII, with no spaces"
            )
    if not tokens:
        raise InvalidArgumentError(f"token file {path}: holds no token")
    return tokens[min(tokens)]


def _check_pem(access: Access) -> None:
    """gRPC accepts a bad file, and then fails every call without saying why."""
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    ca, cert, key = access.tls_ca, access.tls_client_cert, access.tls_client_key
    try:
        if ca:
            context.load_verify_locations(ca)
    except OSError:
        raise InvalidArgumentError(f"CA file {ca}: holds no certificate in PEM") from None
    try:
        if cert:
            context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise InvalidArgumentError(
            f"certificate file {cert} and key file {key}: give a certificate in PEM, "
            f"and its key with no passphrase ({error.strerror})"
        ) from None
