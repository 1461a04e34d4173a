"""A request that is logged whole goes through the rules and the tracker, as a live one does."""

from msgspec.structs import replace

from seekmend.core.dialects import CHAT
from seekmend.core.errors import InputError
from seekmend.core.findings import Finding
from seekmend.core.offline import examine
from seekmend.core.options import Options
from seekmend.core.profiles import OFFICIAL
from seekmend.core.record import Record
from seekmend.core.request.reader import Reader
from seekmend.core.streams.chat.parts import usage_in
from seekmend.core.streams.reply import Call, Reply, Turn
from seekmend.core.tracking import Tracker, public
from seekmend.core.wire import Json, as_text, objects
from seekmend.saved.contents import member
from seekmend.saved.logs.step import Step

_REQUEST_FAULTS = (400, 413, 422)


def is_whole(request: Json) -> bool:
    users = (each for each in objects(request.get("messages")) if each.get("role") == "user")
    return request.get("source") != "proxy" and "content" in next(users, ())


class PlainLog:
    def __init__(self) -> None:
        self._reader = Reader(OFFICIAL, Options())
        self._tracker = Tracker(b"")

    def follow(self, step: Step, text: str, response: Json | None, explain: bool) -> list[Finding]:
        """Place the step in its conversation. Returns its cache break, or why it was refused."""
        event, body = step.event, text.encode()
        try:
            reading = self._reader.read(CHAT, body, scope=b"", beta=False, off=frozenset())
            # Such a log is often cut down by hand, so only a refusal makes the rules count.
            refused = explain and event.status in _REQUEST_FAULTS
            faults = examine(body, dialect="chat").report.errors if refused else []
        except InputError:
            return []
        record = Record(event.time, event.path, "chat", b"", reading, status=event.status)
        record.reply = _reply(response) if response else None
        placed = self._tracker.observe(record)
        event.conversation, event.turn = placed.conversation, placed.turn
        event.usage, event.lost, step.opens = placed.usage, placed.lost, placed.turn == 1
        return placed.findings + [
            replace(fault, path=public.json_path(fault.path), subject="", mend="")
            for fault in faults
            if fault.path != "model" or event.model
        ]


def _reply(response: Json) -> Reply:
    message = response.get("message")
    calls = [
        Call(
            str(call.get("id") or ""),
            str(member(call, "function", "name") or ""),
            as_text(member(call, "function", "arguments")),
        )
        for call in objects(member(message, "tool_calls"))
    ]
    turn = Turn(as_text(member(message, "content") or ""), calls=calls)
    return Reply([turn], usage_in(response.get("usage")), complete=True)
