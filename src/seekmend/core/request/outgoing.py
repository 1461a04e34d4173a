"""The last edits, made anew for each attempt: reasoning, tool names and the added instruction."""

from seekmend.core.findings import Finding
from seekmend.core.reasoning.restore import Restorer
from seekmend.core.reasoning.thread import PastTurn
from seekmend.core.request.entry import Entry
from seekmend.core.request.reader import Reading
from seekmend.core.request.view import Request
from seekmend.core.rules import reasoning, tool_names


def outgoing_entries(reading: Reading, restorer: Restorer) -> list[Entry]:
    request = reading.request
    entries = tool_names.as_shown(request, restorer.entries())
    if reading.on_sent:
        reading.on_sent(entries)
    if reading.instruction is None:
        return entries
    # At the top it is the same on every turn, and never parts a call from its result.
    top = next((at for at, entry in enumerate(entries) if entry.role != "system"), len(entries))
    added = request.entry(request.dialect.message("system", reading.instruction), top)
    return [*entries[:top], added, *entries[top:]]


def turn_path(request: Request, turn: PastTurn) -> str:
    return request.where(request.entries[turn.start])


def blank_findings(request: Request, turns: list[PastTurn]) -> list[Finding]:
    mend = "sent it with empty reasoning"
    return [reasoning.MISSING.at(turn_path(request, turn), mend=mend) for turn in turns]
