"""Header fields, as bytes with their names in lower case."""

from base64 import b64encode
from collections.abc import Iterable

Fields = tuple[tuple[bytes, bytes], ...]

#: These describe one connection, and do not cross the proxy.
ONE_HOP = frozenset(
    b"connection content-length expect host keep-alive proxy-authenticate proxy-authorization"
    b" proxy-connection te trailer transfer-encoding upgrade".split()
)


def text_of(raw: bytes) -> str:
    return raw.strip().decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def lines(fields: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join([b"%b: %b\r\n" % field for field in fields])


def text_lines(fields: Iterable[tuple[str, str]]) -> bytes:
    return lines((bytes_of(name), bytes_of(value)) for name, value in fields)


def basic_credentials(user: str, password: str | None) -> str:
    pair = f"{user}:{password or ''}"
    return f"Basic {b64encode(pair.encode()).decode()}"


def without_named(fields: Fields, connection: bytes) -> Fields:
    """A `Connection` header can name further fields that are meant for one hop."""
    named = {name.strip() for name in connection.lower().split(b",")}
    return tuple(field for field in fields if field[0] not in named)
