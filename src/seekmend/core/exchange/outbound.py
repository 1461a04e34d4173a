"""The request on its way up: what is sent at first, and what after a refusal."""

import re

from msgspec.structs import replace

from seekmend.core.findings import Code, Finding
from seekmend.core.reasoning.restore import Restorer, Write
from seekmend.core.request.entry import Entry
from seekmend.core.request.outgoing import blank_findings, outgoing_entries, turn_path
from seekmend.core.request.reader import Reading
from seekmend.core.rules import reasoning, server_state, upstream
from seekmend.core.wording import counted

#: Kimi's wording of the pass-back refusal. Its servers want a space where DeepSeek takes nothing.
_WANTS_SPACE = "is missing in assistant"
_ON_REASONING = re.compile("reasoning|thinking")


class Outbound:
    __slots__ = (
        "_notes",
        "_tried",
        "entries",
        "lessons",
        "original",
        "reading",
        "request",
        "restorer",
    )

    def __init__(self, reading: Reading, original: bytes) -> None:
        self.reading = reading
        self.request = reading.request
        self.original = original
        self.restorer = Restorer(reading.request, reading.thread) if reading.thread else None
        #: The history in the latest body.
        self.entries: list[Entry] = reading.request.as_given
        self._notes: list[Finding] = []
        self._tried: tuple[str, ...] = ()
        #: What refusals have taught. It is stored with the reply, so only if it has helped.
        self.lessons: list[Write] = []

    @property
    def moves_to_beta(self) -> bool:
        return self.request.beta and self.request.dialect.name == "chat"

    def refusal(self) -> Finding | None:
        """The one fault that we refuse ourselves: the host would answer with the history gone."""
        request = self.request
        if not (self.restorer and request.dialect.turn_spans_items):
            return None
        server_state.check_references(request, self.restorer.unresolved())
        name = server_state.SERVER_STATE.name
        return next((each for each in request.findings if each.code == name), None)

    def body(self) -> bytes:
        request, restorer = self.request, self.restorer
        if restorer is None:
            return request.encode([]) if request.changed else self.original
        self.entries = outgoing_entries(self.reading, restorer)
        changed = request.changed or restorer.restored or restorer.filled
        return request.encode(self.entries) if changed else self.original

    def thinks_after_all(self, causes: list[Code]) -> bool:
        """A host that asks for reasoning is thinking, whatever switch the request holds."""
        restorer = self.restorer
        if restorer is None or restorer.thinking or reasoning.MISSING not in causes:
            return False
        restorer.thinking = True
        return True

    def give_way(self, causes: list[Code], error: str) -> bool:
        """Take the next step that may change what `body` makes. False if none is left."""
        restorer, off = self.restorer, self.request.setting.off
        cause = next((c for c in (reasoning.MISSING, upstream.CONTEXT_FULL) if c in causes), None)
        if restorer is None or cause is None or cause.name in off:
            return False
        self._tried += (cause.name,)
        step = self._tried.count(cause.name)
        if cause is reasoning.MISSING and step <= 2:
            # DeepSeek checks the running tool loop. A host that is not content checks every turn.
            spoken = [turn for turn in restorer.thread.turns if turn.spoken]
            blank = " " if _WANTS_SPACE in error else self.request.dialect.blank_reasoning
            write = restorer.fill(blank, restorer.refused() if step == 1 else spoken)
        elif step == 1:
            write = restorer.trim()
            mend = "stopped restoring the reasoning from before the last user message"
            self._notes += [cause.at("$", mend=mend)] if write[0] else []
        else:
            return False
        self.lessons += [write] if write[0] else []
        return True

    def withdraw_reasoning(self, error: str) -> bool:
        """For a host that will not take reasoning back. False if that is not its complaint."""
        restorer = self.restorer
        if not (
            restorer and restorer.restored and restorer.thinking and _ON_REASONING.search(error)
        ):
            return False
        restorer.thinking = False
        message = "The upstream refused restored reasoning, so the request went without it."
        self._notes.append(upstream.REFUSED.at("$", message, severity="warning"))
        return True

    def findings(self) -> list[Finding]:
        """On the request as it was last sent. A fault that was mended is no error any more."""
        request, restorer = self.request, self.restorer
        found = request.findings + self._notes
        if restorer:
            if turns := restorer.restored:
                mend = f"restored it in {counted(len(turns), 'turn')}"
                found.append(reasoning.RESTORED.at(turn_path(request, turns[0]), mend=mend))
            if restorer.filled:
                found += blank_findings(request, restorer.filled)
            found += self._lacking(restorer)
        return [
            replace(each, severity="warning") if each.mend and each.severity == "error" else each
            for each in found
        ]

    def findings_unmended(self) -> list[Finding]:
        """On the request as the client sent it."""
        found = [replace(each, mend="") for each in self.request.findings]
        return found + self._lacking(self.restorer) if self.restorer else found

    def _lacking(self, restorer: Restorer) -> list[Finding]:
        lacking = restorer.lacking()
        if not lacking or reasoning.MISSING.name in self.request.setting.off:
            return []
        return [reasoning.MISSING.at(turn_path(self.request, lacking[0]))]
