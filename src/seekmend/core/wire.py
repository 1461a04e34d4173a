"""JSON as it travels: decoding within limits, and digests of what was decoded."""

from typing import Any

import msgspec
from xxhash import xxh3_128_digest

from seekmend.core.errors import InputError

#: DeepSeek's own parser stops at 128.
MAX_DEPTH = 256
#: Up to this size, counting brackets is quicker than walking the decoded value.
_COUNTED = 2**14

Json = dict[str, Any]
#: JSON that is still part of the body that it came in.
Piece = msgspec.Raw | memoryview | bytes
encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode


class TooDeepError(InputError):
    def __init__(self) -> None:
        super().__init__(f"the JSON is nested more than {MAX_DEPTH} levels deep")


def brackets_in(text: bytes) -> int:
    """No JSON is nested deeper than this."""
    return text.count(b"{") + text.count(b"[")


def decode_bounded(raw: Piece) -> Any:
    value = decode(raw)
    if len(raw) > 2 * MAX_DEPTH and (len(raw) > _COUNTED or brackets_in(bytes(raw)) > MAX_DEPTH):
        level = [value]
        for _ in range(MAX_DEPTH):
            level = [
                child
                for node in level
                if type(node) in _CONTAINERS
                for child in (node.values() if type(node) is dict else node)
                if type(child) in _CONTAINERS
            ]
            if not level:
                return value
        raise TooDeepError
    return value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else encode(value).decode()


def objects(value: Any) -> list[Json]:
    """The objects of a list. Anything else holds none."""
    return [each for each in value if type(each) is dict] if type(value) is list else []


def digest(text: str | Piece) -> bytes:
    return xxh3_128_digest(text.encode() if isinstance(text, str) else text)


def plain_number(text: str) -> float | int:
    number = float(text)
    return int(number) if number.is_integer() else number


_CONTAINERS = (dict, list)
_decode_plainly = msgspec.json.Decoder(float_hook=plain_number).decode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


def canonical(text: str | bytes) -> bytes | None:
    """One spelling for equal JSON, whatever its spaces, key order and `1.0`. None if not JSON."""
    try:
        return _encode_sorted(_decode_plainly(text))
    except (msgspec.DecodeError, RecursionError):
        return None
