"""A conversation as DeepSeek Harness stores it: a log of events, with no HTTP bodies.

The history is rebuilt as the request that the next turn would send. How the last turn ended is
rebuilt as a reply. The ordinary rules then say why the conversation is stuck.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.profiles import OFFICIAL_URL
from seekmend.core.wire import objects
from seekmend.saved.contents import Exchange, member
from seekmend.saved.excerpts import Excerpt, Source, joined
from seekmend.saved.locator import DECODER, parsed

_ROLES = {
    "system/message": "system",
    "developer/message": "system",
    "user/message": "user",
    "assistant/message": "assistant",
    "tool/result": "tool",
}
_EVENT_LINE = r"(?<![^\r\n])[ \t]*+(\{[^\r\n]*)"
_HEADER_CHARS = 8192
_FINISHES = {"completed": "stop", "max-tokens": "length"}
#: The log names a provider but not its address, so any other provider counts as a relay.
_RELAY_URL = "https://relay.invalid"


class Event(Struct, frozen=True):
    offset: int
    fields: dict[str, Any]

    @property
    def type(self) -> str:
        return str(self.fields.get("type"))

    def excerpt(self, text: str) -> Excerpt:
        """Rebuilt text, all of which points at this event's line."""
        return Excerpt(text, lambda _: self.offset)


def is_conversation(source: Source) -> bool:
    first = re.search(_EVENT_LINE, source.text[:_HEADER_CHARS])
    return first is not None and member(parsed(first[1]), "type") == "session"


def read_events(source: Source) -> Iterator[Event]:
    """The events that bear on the conversation. A last line that is still being written is left."""
    for line in re.finditer(_EVENT_LINE, source.text):
        try:
            fields = DECODER.decode(line[1])
        except json.JSONDecodeError as error:
            if line.end() < len(source.text):
                offset = line.start(1) + error.pos
                raise InputError(source.problem(offset, f"not JSON: {error.msg}")) from None
            return
        kind = str(member(fields, "type"))
        if kind in _ROLES or kind in ("session", "request/header", "turn/start", "turn/end"):
            yield Event(line.start(1), fields)


def read_conversation(source: Source) -> Exchange:
    history: list[Event] = []
    header = ending = None
    for event in read_events(source):
        if event.type in _ROLES:
            _enter(history, event)
        elif event.type == "request/header":
            header = event
        elif event.type.startswith("turn/"):
            ending = event if event.type == "turn/end" else None
    if not header or not history:
        raise InputError(f"{source.name}: this DeepSeek Harness conversation has sent nothing yet")
    if ending and member(ending.fields, "data", "reason", "kind") != "error":
        # The user speaks next, and the host asks less of a turn that is over.
        sent = [*history, Event(ending.offset, {"type": "user/message"})]
    else:
        sent = history
    official = member(header.fields, "data", "header", "config", "provider") == "deepseek-official"
    return Exchange(
        _request(header, sent),
        _last_reply(history[-1], ending) if ending else None,
        OFFICIAL_URL if official else _RELAY_URL,
    )


def _enter(history: list[Event], event: Event) -> None:
    """Append a message, or put it in place of the run of messages that it compacts."""
    if isinstance(operation := event.fields.get("surfaceOp"), dict):
        numbers = [earlier.fields.get("seq") for earlier in history]
        first, last = operation.get("startSeq"), operation.get("endSeq")
        if first in numbers and last in numbers:
            history[numbers.index(first) : numbers.index(last) + 1] = [event]
            return
    history.append(event)


def _request(header: Event, history: list[Event]) -> Excerpt:
    config = member(header.fields, "data", "header", "config")
    thinks = member(config, "reasoningEffort") != "off"
    settings = {
        "model": member(config, "model"),
        "thinking": {"type": "enabled" if thinks else "disabled"},
        "tools": [
            {"type": "function", "function": tool}
            for tool in objects(member(header.fields, "data", "header", "tools"))
        ],
    }
    messages = joined([event.excerpt(json.dumps(_message(event))) for event in history], ",")
    opening = header.excerpt(json.dumps(settings)[:-1] + ', "messages": [')
    return joined([opening, messages, header.excerpt("]}")])


def _message(event: Event) -> dict[str, Any]:
    stored = member(event.fields, "data", "message") or event.fields.get("data")

    def blocks(kind: str) -> list[dict[str, Any]]:
        return [block for block in objects(member(stored, "content")) if block.get("type") == kind]

    def text(kind: str) -> str:
        return "".join(str(block.get("text", "")) for block in blocks(kind))

    message: dict[str, Any] = {"role": _ROLES[event.type], "content": text("text")}
    if blocks("reasoning"):
        message["reasoning_content"] = text("reasoning")
    if calls := blocks("tool-call"):
        message["tool_calls"] = [
            {
                "id": call.get("id"),
                "type": "function",
                "function": {"name": call.get("name"), "arguments": call.get("arguments")},
            }
            for call in calls
        ]
    if event.type == "tool/result":
        message["tool_call_id"] = member(stored, "toolCallId")
    return message


def _last_reply(last: Event, ending: Event) -> Excerpt | None:
    reason = member(ending.fields, "data", "reason")
    kind = str(member(reason, "kind"))
    if kind == "error":
        return ending.excerpt(
            json.dumps({"error": {"message": member(reason, "error", "message")}})
        )
    if kind not in _FINISHES or last.type != "assistant/message":
        return None
    choice = {"index": 0, "message": _message(last), "finish_reason": _FINISHES[kind]}
    return last.excerpt(json.dumps({"object": "chat.completion", "choices": [choice]}))
