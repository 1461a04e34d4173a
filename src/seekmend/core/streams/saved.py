"""A report on a saved reply: server-sent events, JSON lines or one JSON body."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from seekmend.core.errors import InputError
from seekmend.core.options import DialectName
from seekmend.core.report import Report
from seekmend.core.streams import STREAMS, WHOLES, codes, sse
from seekmend.core.streams.chat.stream import ChatStream
from seekmend.core.streams.reply import Expected, Reply
from seekmend.core.wire import Json, objects

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_FIELD = re.compile(r"(data|event|id|retry|):[ ]?(.*)", re.S)

#: Where its data starts in the text, its name, and its data.
SavedEvent = tuple[int, str, bytes]


def inspect_stream(
    text: str, *, source: str, expected: Expected, show_text: bool
) -> tuple[Report, list[int]]:
    """The report, and for each `events[N]` of its paths, where that event's data is in `text`."""
    expected = replace(expected, options=replace(expected.options, observe=True))
    whole = _object(_bytes(text)) if text.lstrip("\ufeff \t\r\n").startswith("{") else None
    if whole and (dialect := _whole_dialect(whole)):
        reader = WHOLES[dialect](expected)
        reply = reader.mend(_bytes(text))[2]
        facts = {"dialect": dialect, "streamed": False} | _facts(reply, reader.error, show_text)
        return Report("stream", source, reply.findings, facts), []
    events = [(text.index("{"), "", sse.write_json(whole))] if whole else list(_events(text))
    dialect = _stream_dialect(events)
    stream = STREAMS[dialect](expected)
    for _, name, data in events:
        if dialect == "messages" and not name:
            name = sse.text_in((_object(data) or {}).get("type"))
        lines = data.replace(b"\n", b"\ndata: ")
        stream.feed(b"event: %b\ndata: %b\n\n" % (_bytes(" ".join(name.split())), lines))
    done_seen = stream.finished
    stream.close("closed")
    notes = stream.notes
    for code, number in notes.remarks.items():
        notes.add(code.at(f"events[{number}]"))
    chat = stream if isinstance(stream, ChatStream) else None
    indices = {i for each in (chat.call_deltas.values() if chat else ()) for i in each.by_index}
    facts = {
        "dialect": dialect,
        "streamed": True,
        "data_chunks": sum(data.strip() != sse.DONE for _, _, data in events),
        "empty_choices": chat.empty_choices if chat else 0,
        "done_seen": done_seen and stream.error is None,
        "observed_tool_indices": sorted({index or 0 for index in indices}),
        "interleaved_tool_indices": codes.INTERLEAVED in notes.remarks,
    } | _facts(stream.reply, stream.error, show_text)
    return Report("stream", source, notes.findings, facts), [offset for offset, _, _ in events]


def _facts(reply: Reply, error: Json | None, show_text: bool) -> Json:
    content = "".join(turn.text for turn in reply.turns)
    reasoning = "".join(turn.reasoning or "" for turn in reply.turns)
    calls: list[Json] = []
    for turn in reply.turns:
        for index, call in enumerate(turn.calls):
            function = {"name": call.name} | ({"arguments": call.arguments} if show_text else {})
            calls.append({"index": index, "id": call.id, "type": "function", "function": function})
    facts: Json = {
        "finish_reasons": [turn.finish for turn in reply.turns if turn.finish],
        "content_chars": len(content),
        "reasoning_chars": len(reasoning),
        "tool_calls": calls,
    }
    if show_text:
        facts |= {"content": content, "reasoning_content": reasoning}
        if error:
            facts["error"] = sse.well_formed(sse.text_in(error.get("message")))
    return facts


def _bytes(text: str) -> bytes:
    return sse.well_formed(text).encode()


def _object(data: bytes) -> Json | None:
    try:
        value: Any = sse.read_json(data)
    except ValueError:
        return None
    return value if type(value) is dict else None


def _events(text: str) -> Iterator[SavedEvent]:
    """More lenient than the wire, since logs and editors lose blank lines and add indents."""
    name, lines, is_stream = "", [], False
    for found in _LINE.finditer(text + "\n\n"):
        line = found[0].lstrip("\ufeff \t").rstrip("\r\n")
        start = found.start() + found[0].find(line)
        field = _FIELD.fullmatch(line)
        if field and field[1] == "data":
            lines.append((start + field.start(2), _bytes(field[2])))
        elif not (field and field[1] in ("", "id", "retry")):
            if lines:
                yield from _data_events(name, lines)
                name, lines = "", []
            if field:
                name = field[2].strip()
            elif line.startswith(("{", "[")):
                yield start, name, _bytes(line)
                name, is_stream = "", True
        is_stream = is_stream or field is not None
    if not is_stream and text.strip("\ufeff \t\r\n"):
        raise InputError("this is not a stream: it has no `data:` line and no line of JSON")


def _data_events(name: str, lines: list[tuple[int, bytes]]) -> list[SavedEvent]:
    """Lines of data in a row are one event, unless the first is whole by itself."""
    joined = b"\n".join(data for _, data in lines)
    if len(lines) > 1 and _object(lines[0][1]) is not None and _object(joined) is None:
        return [(start, name, data) for start, data in lines]
    return [(lines[0][0], name, joined)]


def _whole_dialect(body: Json) -> DialectName | None:
    choices = objects(body.get("choices"))
    if any("message" in choice and "delta" not in choice for choice in choices):
        return "chat"
    if body.get("type") == "message":
        return "messages"
    if body.get("object") == "response":
        return "responses"
    if "messages" in body or "input" in body:
        raise InputError("this is a request, not a reply; use `seekmend check`")
    return None


def _stream_dialect(events: list[SavedEvent]) -> DialectName:
    for _, name, data in events:
        payload = _object(data) or {}
        kind = sse.text_in(payload.get("type")) or name
        if "choices" in payload:
            break
        if kind.startswith("response."):
            return "responses"
        if kind.startswith(("message_", "content_block_")):
            return "messages"
    return "chat"
