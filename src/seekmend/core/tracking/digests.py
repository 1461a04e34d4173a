"""An outline as the log holds it: keyed, and only where it differs from an earlier line's.

A line names that earlier line as its `base`, and copies runs of parts from it. So a log grows in
step with a conversation, even one whose first message changes on every turn.
"""

from hashlib import blake2b
from typing import Annotated, TypedDict

from msgspec import Meta, Struct
from msgspec.structs import replace

from seekmend.core.errors import InputError
from seekmend.core.options import DialectName
from seekmend.core.tracking.outline import Count, Outline, Part, Settings, Tool
from seekmend.core.tracking.visit import Visit

#: Far above what a request of the largest size can hold in earnest.
MAX_PARTS = 200_000

ConversationId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{8}\Z")]


class Run(TypedDict):
    start: Count
    count: Count
    #: What to add to their indexes.
    shift: int


class Digests(Struct, omit_defaults=True):
    scope: bytes
    settings: Settings
    #: The conversation and the turn of the line that runs are copied from.
    base: tuple[ConversationId, Count] | None = None
    system: list[Part | Run] = []
    #: None for those of the base.
    tools: list[Tool] | None = None
    history: list[Part | Run] = []
    last_turn: Count = 0
    answers: bytes = b""
    reply: bytes = b""
    distinct: bool = False


def pack(visit: Visit, kin: Visit | None) -> Digests:
    outline = visit.outline
    base = kin.outline if kin else None
    return Digests(
        visit.scope,
        outline.settings,
        (kin.conversation.id, kin.turn) if kin and kin.conversation else None,
        _runs(base.system if base else [], outline.system),
        None if base and base.tools == outline.tools else outline.tools,
        _runs(base.history if base else [], outline.history),
        outline.last_turn,
        outline.answers,
        visit.reply,
        visit.distinct,
    )


def unpack(digests: Digests, dialect: DialectName, base: Outline | None) -> Outline:
    """Raises `InputError` if the runs do not fit the base."""
    history = _filled(base.history if base else [], digests.history)
    if digests.last_turn > len(history):
        raise InputError("the last turn lies outside the history")
    return Outline(
        dialect,
        digests.settings,
        _filled(base.system if base else [], digests.system),
        base.tools if base and digests.tools is None else digests.tools or [],
        history,
        len(history),
        digests.last_turn,
        digests.answers,
    )


def keyed(digests: Digests, key: bytes) -> Digests:
    """Equal digests stay equal, but without the key nobody can test a guess against one."""
    blank = blake2b(key=key, digest_size=9)

    def hide(digest: bytes) -> bytes:
        hasher = blank.copy()
        hasher.update(digest)
        return hasher.digest() if digest else b""

    def parts(pieces: list[Part | Run]) -> list[Part | Run]:
        return [
            Part(each.kind, each.index, hide(each.digest), hide(each.gist), each.size)
            if isinstance(each, Part)
            else each
            for each in pieces
        ]

    settings = digests.settings
    return replace(
        digests,
        scope=hide(digests.scope),
        settings=replace(
            settings,
            model=hide(settings.model),
            user=hide(settings.user),
            format=hide(settings.format),
        ),
        system=parts(digests.system),
        tools=digests.tools
        and [Tool(t.index, hide(t.digest), hide(t.name), hide(t.gist)) for t in digests.tools],
        history=parts(digests.history),
        answers=hide(digests.answers),
        reply=hide(digests.reply),
    )


def _runs(old: list[Part], new: list[Part]) -> list[Part | Run]:
    if not old:
        return list(new)
    if old == new[: len(old)]:
        return [Run(start=0, count=len(old), shift=0), *new[len(old) :]]
    first_at = {part.digest: at for at, part in reversed(list(enumerate(old)))}
    pieces: list[Part | Run] = []
    run, next_at = None, 0
    for part in new:
        if run and next_at < len(old) and _shifted(old[next_at], run["shift"]) == part:
            run["count"] += 1
            next_at += 1
            continue
        # Where a text repeats, the copy that follows the last run is the likeliest.
        near = range(next_at, min(next_at + 8, len(old)))
        at = next((at for at in near if old[at].digest == part.digest), first_at.get(part.digest))
        if at is not None and _shifted(old[at], part.index - old[at].index) == part:
            run, next_at = Run(start=at, count=1, shift=part.index - old[at].index), at + 1
            pieces.append(run)
        else:
            run = None
            pieces.append(part)
    return pieces


def _filled(old: list[Part], pieces: list[Part | Run]) -> list[Part]:
    parts: list[Part] = []
    for piece in pieces:
        if isinstance(piece, Part):
            parts.append(piece)
            continue
        copied, shift = old[piece["start"] : piece["start"] + piece["count"]], piece["shift"]
        if len(copied) != piece["count"] or len(parts) + len(copied) > MAX_PARTS:
            raise InputError("a run does not fit its base")
        parts += [_shifted(part, shift) for part in copied] if shift else copied
    return parts


def _shifted(part: Part, shift: int) -> Part:
    return replace(part, index=part.index + shift) if shift else part
