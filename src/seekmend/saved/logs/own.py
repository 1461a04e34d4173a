"""Our own log. Conversations and cache breaks are worked out again from its digests, so that they
hold across restarts and processes, each of which saw only a part."""

from itertools import pairwise
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from seekmend.core import tracking
from seekmend.core.catalog import CODES
from seekmend.core.findings import Finding
from seekmend.core.record import HUNG_UP
from seekmend.core.tracking import follower, public
from seekmend.core.tracking.digests import Digests, keyed, unpack
from seekmend.core.tracking.event import Event, believable
from seekmend.core.tracking.log import Line, Note
from seekmend.core.tracking.outline import Outline, Part
from seekmend.core.tracking.shelf import Shelf
from seekmend.core.tracking.visit import Visit
from seekmend.core.wire import decode, encode
from seekmend.saved.logs.step import Counts, Step

MARK = "seekmend_log"

decode_line = msgspec.json.Decoder(Line, strict=False).decode
_decode_digests = msgspec.json.Decoder(Digests | None, strict=False).decode
_CACHE = {code.name for code in tracking.CODES}


class OwnLog:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._follower = follower.Follower()
        #: Outlines by conversation and turn, each with its base. It outlasts the writer's memory.
        self._bases: Shelf[tuple[Outline, tuple[str, int] | None]] = Shelf(
            8 * follower.MAX_VISITS, follower.MAX_PARTS * 3 // 2
        )

    def step(self, line: Line, number: int) -> Step:
        """Raises `ValueError` for a damaged line."""
        usage = believable(line.usage)
        time, digests = line.time.timestamp(), _decode_digests(line.digests)
        outline = self._outline(line, digests) if digests else None
        noted = [(at, note, _finding(note)) for at, note in enumerate(line.findings)]
        if digests and outline:
            served, reply = line.status == 200, digests.reply
            visit = Visit(digests.scope, time, outline, served, usage, reply, digests.distinct)
            placed = self._follower.place(visit, lambda: line.conversation)
            turn, lost = placed.conversation.turns, placed.lost
            noted = [each for each in noted if each[1].code not in _CACHE]
        else:  # its start was rotated away, say; the writer's own verdict stands
            placed = self._follower.unread(line.conversation, lambda: line.conversation)
            turn, lost = line.turn, line.lost
        findings = [finding for _, _, finding in noted]
        here = f"events[{self._counts.events}]"
        opens = placed.conversation.turns == 1
        fresh = placed.conversation.fresh(findings)
        cited = [
            (f"{here}.findings[{at}] {finding.path}", finding)
            for at, note, finding in noted
            if not note.standing or finding in fresh
        ]
        if placed.finding:
            findings.append(placed.finding)
            fresh += placed.conversation.fresh([placed.finding])
            cited.append((f"{here} {placed.finding.path}", placed.finding))
        self._count(line, digests)
        event = Event(
            time,
            placed.conversation.id,
            turn,
            line.path,
            line.dialect,
            line.model,
            line.stream,
            line.status,
            line.attempts,
            line.restored,
            usage,
            line.seconds,
            line.first_token,
            findings,
            fresh,
            lost,
            [finding for _, finding in cited],
            line.broken,
        )
        return Step(event, number, opens, cited)

    def _outline(self, line: Line, digests: Digests) -> Outline | None:
        base = self._bases.get(digests.base) if digests.base else None
        if digests.base and base is None:
            return None
        outline = unpack(digests, line.dialect, base[0] if base else None)
        continues = digests.base is not None and digests.base[0] == line.conversation
        if base and base[1] and continues and line.status == 200:
            self._bases.drop(base[1])  # as the writer has
        held = outline, digests.base if continues else None
        self._bases.put((line.conversation, line.turn), held, outline.weight())
        return outline

    def _count(self, line: Line, digests: Digests | None) -> None:
        counts = self._counts
        counts.requests += 1
        counts.responses += line.status != HUNG_UP
        kinds = [type(part) is Part and part.kind for part in digests.history] if digests else []
        counts.assistant_messages_with_reasoning_content += kinds.count("reasoning")
        for kind, following in pairwise([*kinds, False]):
            counts.assistant_tool_call_messages += kind == "call" != following


def sanitized(value: Any, key: bytes) -> Any:
    """A line with only what the format allows, and its digests under another key of up to 64 bytes.

    None if the value is not one of our lines.
    """
    if not isinstance(value, dict) or MARK not in value:
        return None
    try:
        line = decode_line(encode(value))
        digests = _decode_digests(line.digests)
    except (ValueError, RecursionError):
        return None
    clean = replace(
        line,
        path=public.route(line.path),
        model=public.model_name(line.model),
        findings=[_sanitized(note) for note in line.findings if note.code in CODES],
        digests=Raw(encode(digests and keyed(digests, key))),
    )
    return decode(encode(clean))


def _sanitized(note: Note) -> Note:
    message, mend = CODES[note.code].summary, note.mend and "mended it"
    return replace(note, path=public.json_path(note.path), message=message, mend=mend)


def _finding(note: Note) -> Finding:
    code = CODES.get(note.code)
    hint = code.hint if code else "This release does not know the code; a later one may."
    kit_code = code.kit_code if code else ""
    return Finding(
        note.code, note.severity, note.party, note.path, note.message, hint, "", note.mend, kit_code
    )
