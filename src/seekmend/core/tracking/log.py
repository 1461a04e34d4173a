"""The diagnostics log: one JSON line for each request, with no text from the traffic."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Raw, Struct

from seekmend.core.findings import Finding, Party, Severity
from seekmend.core.options import DialectName
from seekmend.core.streams.reply import Usage
from seekmend.core.tracking import public
from seekmend.core.tracking.digests import ConversationId
from seekmend.core.tracking.event import Event
from seekmend.core.tracking.outline import Count
from seekmend.core.wire import encode

#: Raised only for a change that an earlier release would misread. New fields need none.
VERSION = 1
MAX_NOTES = 50

Seconds = Annotated[float, Meta(ge=0, le=1e9)]
NO_DIGESTS = Raw(b"null")


class Note(Struct, gc=False, omit_defaults=True):
    """A finding without the names that it took from the traffic."""

    code: Annotated[str, Meta(pattern=r"\A[A-Z][A-Z0-9_]{2,63}\Z")]
    severity: Severity
    party: Party
    path: str
    message: str
    mend: str = ""
    #: It came with the history, and an earlier line has it already.
    standing: bool = False


class Line(Struct, gc=False, omit_defaults=True):
    seekmend_log: Annotated[int, Meta(ge=1, le=VERSION)]
    time: Annotated[datetime, Meta(tz=True)]
    conversation: ConversationId
    turn: Count
    path: str
    dialect: DialectName
    model: str
    status: Annotated[int, Meta(ge=0, le=999)]
    stream: bool = False
    broken: bool = False
    attempts: Count = 1
    restored: Count = 0
    usage: Usage | None = None
    seconds: Seconds = 0.0
    first_token: Seconds | None = None
    lost: Count = 0
    findings: list[Note] = []
    digests: Raw = NO_DIGESTS


def line(event: Event) -> bytes:
    """One JSON line, with its line end. Write it in one call, and processes can share a file."""
    entry = Line(
        VERSION,
        datetime.fromtimestamp(event.time, UTC),
        event.conversation,
        event.turn,
        public.route(event.path),
        event.dialect,
        public.model_name(event.model),
        event.status,
        event.stream,
        event.broken,
        event.attempts,
        event.restored,
        event.usage,
        round(event.seconds, 4),
        None if event.first_token is None else round(event.first_token, 4),
        event.lost,
        _notes(event),
        Raw(event.outline) if event.outline else NO_DIGESTS,
    )
    return encode(entry) + b"\n"


def _notes(event: Event) -> list[Note]:
    """What happened, and one finding for each other code: a long history repeats its faults."""
    notes = [_note(finding, False) for finding in event.happened[-MAX_NOTES:]]
    noted = {(note.code, note.severity) for note in notes}
    standing = {(each.code, each.severity): each for each in reversed(event.findings)}
    return [_note(each, True) for key, each in standing.items() if key not in noted][::-1] + notes


def _note(finding: Finding, standing: bool) -> Note:
    path = public.json_path(finding.path)
    code, severity, party = finding.code, finding.severity, finding.party
    return Note(code, severity, party, path, finding.message, finding.mend, standing)
