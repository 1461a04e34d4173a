"""What holds for any bytes at all. The seeded tests and the fuzzer share it."""

import json
import re
from contextlib import contextmanager
from unittest.mock import Mock, patch

from seekmend.core.errors import InputError
from seekmend.core.options import Options
from seekmend.core.streams import WHOLES, draft, mend_whole, open_stream, runs
from seekmend.core.streams.chat.stream import ChatStream
from seekmend.core.streams.reply import DeclaredTool, Expected
from seekmend.core.streams.responses import stream as responses
from seekmend.core.streams.saved import inspect_stream
from seekmend.core.wire import decode, encode

_TOOLS = {"read": DeclaredTool("read", {"properties": {"path": {"type": "string"}}})}
MENDING, OBSERVING = Expected(tools=_TOOLS), Expected(tools=_TOOLS, options=Options(observe=True))
_FRESH_ID = re.compile(r"call_[0-9a-f]{24}")


def _run(dialect, chunks, expected):
    stream = open_stream(dialect, expected)
    out = [*map(stream.feed, chunks), stream.close("closed")]
    assert "SSE_UNREAD" not in repr(stream.reply.findings), stream.reply.findings
    return b"".join(out), stream.reply, stream.notes.event + 1


@contextmanager
def _without_shortcuts():
    """Every event is decoded in full, and every call goes to the rules."""
    with (
        patch.object(runs, "learn", lambda *_: None),
        patch.object(draft, "are_sound", lambda *_: False),
        patch.object(ChatStream, "_skim", lambda *_: False),
        patch.object(responses, "_decode_completed", Mock(side_effect=UnicodeError)),
    ):
        yield


def _gist(reply):
    return _FRESH_ID.sub("", repr(reply))


def check_stream(dialect, data, cuts):
    chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True)]
    by_event = re.split(rb"(?<=\n\n)", data)
    out, reply, events_read = _run(dialect, chunks, MENDING)
    with _without_shortcuts():
        _, slowly, _ = _run(dialect, [data], MENDING)
    assert _gist(slowly) == _gist(reply), (slowly, reply)
    assert _gist(_run(dialect, by_event, MENDING)[1]) == _gist(reply)
    assert _run(dialect, chunks, OBSERVING)[0] == _run(dialect, by_event, OBSERVING)[0] == data
    _, received, _ = _run(dialect, [out], OBSERVING)
    if reply.complete and events_read >= data.count(b"data:"):
        assert [t.calls for t in received.turns] == [t.calls for t in reply.turns], out
    for turn in reply.turns:
        encode(turn)
        assert all(call.id and call.name for call in turn.calls)
        if b"custom" not in data:
            assert all(type(json.loads(call.arguments)) is dict for call in turn.calls)
    return out, reply


def check_other_readers(dialect, data):
    status, out, reply = mend_whole(dialect, data, MENDING)
    with _without_shortcuts():
        assert _gist(WHOLES[dialect](MENDING).mend(data)[2]) == _gist(reply)
    assert status == 200 or not reply.complete
    assert out is data or out.startswith(b"{")
    try:
        text = data.decode(errors="replace")
        report, offsets = inspect_stream(text, source="", expected=Expected(), show_text=True)
    except InputError:
        return
    assert decode(encode(report.to_dict()))["kind"] == "stream"
    assert "SSE_UNREAD" not in repr(report.findings)
    assert offsets == sorted(offsets)
