"""Server-sent events, and the JSON in them."""

import json
import re
from codecs import BOM_UTF8
from typing import Any

import msgspec

from seekmend.core.wire import Json, decode, encode

DONE = b"[DONE]"
CR = ord("\r")
#: What msgspec raises on bytes that it cannot decode.
FAULTS = (msgspec.DecodeError, UnicodeError, RecursionError)

# A CR that follows an LF at the very end is half of a CRLF, so its event is not yet over.
_BLANK_LINE = re.compile(rb"(?:\r\n|\r(?!\n)|\n)(?:\r\n|\n|\r(?=[^\n])|(?<=\r)\r)")
#: The longest blank line, less one byte.
OVERLAP = 3
_USUAL_EVENT = re.compile(rb"(?:event: ([\w.]+)\n)?data: (.*)\n\n")


def event_end(data: bytes | bytearray, start: int) -> int:
    """Where the first blank line from `start` ends, or 0 if there is none."""
    found = _BLANK_LINE.search(data, start)
    return found.end() if found else 0


def lf_event_end(data: bytes | bytearray, start: int) -> int:
    """`event_end` for data that holds no CR: ten times as fast."""
    found = data.find(b"\n\n", start)
    return found + 2 if found >= 0 else 0


def parse(raw: bytes) -> tuple[str, bytes | None]:
    """An event's name, and its data if it has any."""
    if CR not in raw and (usual := _USUAL_EVENT.fullmatch(raw)):
        return usual[1].decode() if usual[1] else "", usual[2]
    name, lines = "", []
    for line in raw.removeprefix(BOM_UTF8).splitlines():
        field, _, value = line.partition(b":")
        if field == b"data":
            lines.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.strip().decode(errors="replace")
    return name, b"\n".join(lines) if lines else None


def frame(event: Json, name: str = "") -> bytes:
    head = f"event: {name}\n".encode() if name else b""
    return b"%bdata: %b\n\n" % (head, write_json(event))


def read_json(data: bytes) -> Any:
    """JSON as clients take it: with half an emoji, `-Infinity` or bad UTF-8. Raises ValueError."""
    try:
        return decode(data)
    except FAULTS:
        try:
            return json.loads(data.decode("utf-8-sig", "replace"))
        except RecursionError:
            raise ValueError("nested too deeply") from None


def write_json(value: Any) -> bytes:
    try:
        return encode(value)
    except UnicodeError:
        return json.dumps(value, separators=(",", ":")).encode()


def well_formed(text: str) -> str:
    """Joins the halves of an emoji that two deltas shared, and replaces a lone half."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def object_in(value: Any) -> Json:
    return value if type(value) is dict else {}


def text_in(value: Any) -> str:
    return value if type(value) is str else ""


def number_in(value: Any, otherwise: int = 0) -> int:
    return value if type(value) is int else otherwise
