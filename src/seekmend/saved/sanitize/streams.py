"""Sanitizing a saved stream, event for event.

A text or a call's arguments arrive in fragments that mean nothing alone. So the fragments of each
are joined, sanitized as a whole, and cut again at the answering places.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

from seekmend.core.wire import objects
from seekmend.saved.contents import member
from seekmend.saved.locator import parsed
from seekmend.saved.sanitize.bodies import Bodies, Clean, one_line
from seekmend.saved.sanitize.texts import recut, whole

#: An object in an event, and the key under which it holds a fragment.
_Slot = tuple[dict[str, Any], str]

_LINE = re.compile(r"(?P<field>data|event|id|retry|): ?(?P<value>.*)", re.S)
_TEXT_KEYS = ("content", "reasoning_content", "reasoning", "text", "thinking")


def clean_stream(text: str, bodies: Bodies) -> str:
    if isinstance(whole_reply := parsed(text), dict):
        return one_line(bodies.clean(whole_reply)) + "\n"
    lines = list(_lines(text if text.strip() else ":\n\n", bodies))
    channels = _Channels()
    for _, event in lines:
        if event is not None:
            channels.add(event)
    for (kind, *_), slots in channels.slots.items():
        _redistribute(kind, slots, bodies)
    return "\n".join(
        head if event is None else head + one_line(bodies.clean(event)) for head, event in lines
    )


def _lines(text: str, bodies: Bodies) -> Iterator[tuple[str, Any]]:
    """Each line as sanitized text, followed by the event that is still to be sanitized."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Lines of data that run on as one JSON value become one line.
    text = re.sub(r"\ndata:.*+(?:\ndata:.*+)+", _run_on, f"\n{text}")[1:]
    for line in text.split("\n"):
        if not line:
            yield line, None
            continue
        parts = _LINE.fullmatch(line)
        field, value = (parts["field"], parts["value"]) if parts else (None, line)
        head = "" if field is None else f"{field}: "
        if field == "event":
            yield head + bodies.stand_ins.word(value.strip()), None
        elif field not in ("data", None):
            yield head + bodies.stand_ins.text(value), None
        elif isinstance(event := parsed(value), dict):
            yield head, event
        elif value.strip() == "[DONE]":
            yield head + "[DONE]", None
        else:
            yield head + whole(bodies.texts.arguments(value)), None


def _run_on(lines: re.Match[str]) -> str:
    data = lines[0].removeprefix("\ndata:").replace("\ndata:", " ")
    return lines[0] if parsed(data) is None else f"\ndata:{data}"


class _Channels:
    """The fragments of a stream, by what they are part of."""

    def __init__(self) -> None:
        self.slots: defaultdict[tuple[str, ...], list[_Slot]] = defaultdict(list)
        #: The id last seen at a call's index. Some hosts send several calls under one index.
        self._call_ids: dict[str, str] = {}

    def add(self, event: dict[str, Any]) -> None:
        for choice in objects(event.get("choices")):
            place, delta = repr(choice.get("index")), choice.get("delta")
            self._add_texts(delta, place)
            for call in objects(member(delta, "tool_calls")):
                index = f"{place} {call.get('index')!r}"
                call_id = self._call_ids[index] = str(call.get("id") or self._call_ids.get(index))
                self._add("name", call.get("function"), "name", index, call_id)
                self._add("arguments", call.get("function"), "arguments", index, call_id)
        if "delta" not in event and "content_block" not in event:
            return
        block = repr(event.get("index"))
        self._add_texts(event.get("content_block"), block)
        self._add_texts(event.get("delta"), block)
        self._add("arguments", event.get("delta"), "partial_json", block)
        kind = str(event.get("type"))
        part = repr((event.get("output_index"), event.get("content_index")))
        self._add("arguments" if "arguments" in kind else "prose", event, "delta", kind, part)

    def _add_texts(self, holder: Any, place: str) -> None:
        for key in holder if isinstance(holder, dict) else ():
            if key in _TEXT_KEYS:
                self._add("prose", holder, key, place)

    def _add(self, kind: str, holder: Any, key: str, *place: str) -> None:
        if isinstance(holder, dict) and isinstance(holder.get(key), str) and holder[key]:
            self.slots[kind, key, *place].append((holder, key))


def _redistribute(kind: str, slots: list[_Slot], bodies: Bodies) -> None:
    sanitize = getattr(bodies.texts, kind)
    fragments = [holder[key] for holder, key in slots]
    if kind != "prose" and all(later.startswith(sooner) for sooner, later in pairwise(fragments)):
        text, ends = recut(sanitize(fragments[-1]), map(len, fragments))  # snapshots, or repeats
        cleaned = [text[:end] for end in ends]
    else:
        text, ends = recut(sanitize("".join(fragments)), accumulate(map(len, fragments)))
        cleaned = [text[start:end] for start, end in pairwise([0, *ends])]
    for (holder, key), fragment in zip(slots, cleaned, strict=True):
        holder[key] = Clean(fragment)
