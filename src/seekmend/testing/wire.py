"""An answer as the writes of an HTTP body, with the faults that spoil bytes."""

import json
from typing import Any

from seekmend.core.options import DialectName
from seekmend.testing.answer import Answer
from seekmend.testing.dialects import DIALECTS

BREAKS = frozenset({"cut", "reset", "stall"})
QUEUE_TIMEOUT = {
    "message": "We were unable to start processing your request within the 900-second timeout "
    "limit. Please try again later."
}
MIDWAY_ERROR = {
    "message": "The server had an error while processing your request.",
    "type": "server_error",
    "code": "server_error",
}


def encode(value: Any) -> bytes:
    # A script may hold half a surrogate pair, which only an escape can carry.
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def whole_writes(dialect: DialectName, answer: Answer) -> list[bytes]:
    faults = answer.reply.faults
    body = encode(DIALECTS[dialect].whole(answer))
    if "error-under-200" in faults:
        body = encode({"error": QUEUE_TIMEOUT})
    elif "error-midway" in faults:
        body = encode({"error": MIDWAY_ERROR})
    elif "junk" in faults:
        body = b"<html>not JSON</html>"
    elif faults & BREAKS:
        body = body[: len(body) // 2]
    return [b"\n", b"\n", body] if "keep-alive" in faults else [body]


def stream_writes(dialect: DialectName, answer: Answer) -> list[bytes]:
    faults = answer.reply.faults
    events = list(DIALECTS[dialect].events(answer))
    ending = [b"data: [DONE]\n\n"] if dialect == "chat" else []
    if "error-under-200" in faults:
        events, ending = [{"error": QUEUE_TIMEOUT}], []
    elif "error-midway" in faults:
        events, ending = _unfinished(events), []
        events.append(DIALECTS[dialect].failure(events, MIDWAY_ERROR))
    elif faults & BREAKS:
        events, ending = _unfinished(events), []
    writes = [_frame(event) for event in events]
    if "junk" in faults:
        writes[1:1] = [b"data: <html>not JSON</html>\n\n", b'data: {"cut": \n\n']
    if "keep-alive" in faults:
        writes = [write for event in writes for write in (b": keep-alive\n\n", event)]
    return writes + ending


def _unfinished(events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The events before the last piece of content: the cut falls inside the last call or text."""
    deltas = [n for n, event in enumerate(events[:-1]) if n and _is_delta(event)]
    return events[: max(deltas, default=1)]


def _is_delta(event: dict[str, Any]) -> bool:
    return "choices" in event or event["type"].endswith((".delta", "block_delta"))


def _frame(event: dict[str, Any]) -> bytes:
    name = f"event: {event['type']}\n".encode() if "type" in event else b""
    return name + b"data: " + encode(event) + b"\n\n"
