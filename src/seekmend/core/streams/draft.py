"""One assistant turn while it arrives, and the rules that decide how it ends. No dialect here."""

from typing import Literal

from msgspec import Struct, field

from seekmend.core.dsml import codes as dsml_codes
from seekmend.core.findings import Code, Finding
from seekmend.core.streams import codes
from seekmend.core.streams.calls import Fragments, UnusableError, are_sound, settle
from seekmend.core.streams.channels import Channels
from seekmend.core.streams.notes import MAX_CALLS, UnreadableError
from seekmend.core.streams.reply import Call, Turn
from seekmend.core.streams.sse import well_formed

#: `unsaid`: the reply came to its end marker but gave no reason.
Stop = Literal["stop", "tool_calls", "length", "filter", "aborted", "unsaid"]

#: The finish reasons of all three dialects. Relays mix them up.
STOPS: dict[str, Stop] = {
    "": "unsaid",
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "pause_turn", "completed"), "stop"),
    **dict.fromkeys(("tool_calls", "tool_use", "function_call"), "tool_calls"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "incomplete"), "length"),
    **dict.fromkeys(("model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "refusal"), "filter"),
    **dict.fromkeys(("insufficient_system_resource", "error", "network_error"), "aborted"),
    **dict.fromkeys(("abort", "aborted", "cancelled", "failed", "timeout"), "aborted"),
}


class Ending(Struct):
    """What is to change in the reply."""

    #: The calls to send in place of those that came; None to leave them.
    calls: list[tuple[Call, Fragments]] | None = None
    #: The finish reason is to announce calls.
    announces: bool = False
    #: Held text has changed.
    retold: bool = False
    #: The turn ends in this error.
    failure: Finding | None = None

    @property
    def changes(self) -> bool:
        return self.calls is not None or self.announces or self.retold


class Draft(Channels, kw_only=True):
    #: The dialect's finish reason for a turn with calls.
    announcement: str
    turn: Turn = field(default_factory=Turn)
    calls: list[Fragments] = field(default_factory=list)
    #: Chat's old `function_call`, which has no id. It is checked but never mended.
    old_call: Fragments | None = None
    #: The upstream's own finish reason, once it has come.
    finish: str = ""
    #: None while the turn is open.
    ending: Ending | None = None
    #: The calls' events would mislead a client, even where the calls themselves are sound.
    garbled: bool = False
    #: The turn holds something that is neither text nor a call, such as a server tool's work.
    has_other: bool = False
    #: How many of `calls` an earlier ending has dealt with: some hosts finish after every call.
    done: int = 0

    def open_call(self, call: Fragments) -> Fragments:
        if len(self.calls) >= MAX_CALLS:
            raise UnreadableError
        self.calls.append(call)
        return call

    def note_garbled(
        self,
        message: str = "",
        code: Code = codes.ASSEMBLY,
        mend: str = "sent the calls as ordinary deltas",
    ) -> None:
        self.garbled |= bool(self.notes.report(code, message, mend=mend))

    def conclude(self, failure: Finding | None = None) -> Ending:
        """End the turn by its finish reason, or with a failure that the caller has met."""
        native = self.calls[self.done :]
        stop = "aborted" if failure else STOPS.get(self.finish) or self._unknown_stop()
        ending = Ending(failure=failure)
        sent, recovered = None, []
        if self.scanner:
            leak = self.finish_scan(stop, self.calls)
            recovered, ending.retold = leak.calls, leak.retold
            ending.failure = failure or leak.failure
        self.holding, self.reasoning.held, self.content.held = False, 0, 0
        if ending.failure is None:
            try:
                sent = self._judge(stop, native, recovered, ending)
            except UnusableError as unusable:
                ending.failure = unusable.failure
        if ending.failure:
            ending.calls, ending.announces = [], False
        if not self.notes.mends:
            ending = Ending(failure=ending.failure)
            sent = None
        self._record(native, ending, sent)
        return ending

    def _record(self, native: list[Fragments], ending: Ending, sent: list[Call] | None) -> None:
        turn = self.turn
        if ending.calls is not None:
            sent = [call for call, _ in ending.calls]
        turn.calls += [each.as_call() for each in native] if sent is None else sent
        turn.finish = self.announcement if ending.announces else well_formed(self.finish) or None
        if ending.failure and self.notes.mends:
            turn.finish = None
        self.record_text()
        self.ending, self.done, self.garbled, self.scans = ending, len(self.calls), False, False

    def record_text(self) -> None:
        self.turn.text = well_formed(self.content.whole())
        self.turn.reasoning_tag = well_formed(self.turn.reasoning_tag)
        if self.reasoning.size:
            self.turn.reasoning = well_formed(self.reasoning.whole())

    def _unknown_stop(self) -> Stop:
        self.notes.report(codes.FINISH_UNKNOWN, subject=self.finish)
        return STOPS.get(self.finish.lower(), "stop")

    def _judge(
        self, stop: Stop, native: list[Fragments], recovered: list[Fragments], ending: Ending
    ) -> list[Call] | None:
        """Fill in `ending`. Gives the calls, if they were read."""
        notes = self.notes
        if stop == "aborted":
            ending.failure = notes.fail(codes.CUT, "The upstream broke off the turn.")
            return None
        if native and not ending.retold and (calls := self._sound_calls()):
            return calls
        if native and stop in ("length", "filter"):
            self._withhold(stop, native, ending)
            return None
        if stop == "unsaid" and not all(call.is_whole for call in native):
            ending.failure = notes.fail(codes.CUT, "The reply ended inside a call.")
            return None
        if not (native or recovered or self.turn.calls):
            if self.old_call:
                self._judge_old_call(stop, self.old_call, ending)
                return None
            ending.calls = [] if self.garbled else None
            if not (self.has_other or self.done):
                ending.failure = self._judge_callless(stop)
            return None
        settled = settle(native or recovered, self.turn.calls, notes)
        calls = [call for call, _ in settled]
        if self.garbled or self.done or ending.retold or not _as_they_came(calls, native):
            ending.calls = settled if settled or self.garbled or native else None
        if recovered:
            ending.announces = True
        elif self.finish != self.announcement and stop in ("stop", "tool_calls", "unsaid"):
            mend = f"set it to {self.announcement}"
            ending.announces = bool(notes.report(codes.FINISH_WRONG, mend=mend))
        return calls

    def _sound_calls(self) -> list[Call] | None:
        """The turn's calls, in the usual case that no rule has anything to say about them."""
        if self.finish != self.announcement or self.garbled or self.done or self.turn.calls:
            return None
        calls = [each.as_call() for each in self.calls if not (each.cut or each.is_spelt_twice)]
        is_sound = len(calls) == len(self.calls) and are_sound(calls, self.notes.expected)
        return calls if is_sound else None

    def _judge_old_call(self, stop: Stop, call: Fragments, ending: Ending) -> None:
        if stop in ("length", "filter"):
            self._withhold(stop, [call], ending)
        elif not call.name.strip():
            ending.failure = self.notes.fail(codes.NAME_MISSING)
        elif not call.is_whole and (call.text or stop == "unsaid"):
            ending.failure = self.notes.fail(codes.ARGUMENTS_INVALID, subject=call.name)

    def _withhold(self, stop: Stop, native: list[Fragments], ending: Ending) -> None:
        notes, mend = self.notes, "withheld every call of the turn"
        if stop == "filter":
            ending.failure = notes.fail(codes.CUT, "A content filter stopped the turn in a call.")
            return
        if cut := next((call for call in native if not call.is_whole), None):
            message = "The token limit cut a call's arguments short."
            found = notes.report(
                codes.ARGUMENTS_INVALID, message, subject=cut.name, mend=mend, severity="warning"
            )
        else:
            found = notes.report(codes.CALL_AT_LIMIT, mend=mend)
        ending.calls = [] if found else None

    def _judge_callless(self, stop: Stop) -> Finding | None:
        notes, answered = self.notes, bool(self.content.whole().strip())
        if stop == "stop" and answered:
            return None
        if any(finding.code.startswith("DSML_") for finding in notes.findings):
            is_cut = any(finding.code == dsml_codes.CUT.name for finding in notes.findings)
            return notes.fail(codes.CUT) if stop == "unsaid" and is_cut else None
        if not answered:
            if stop in ("unsaid", "tool_calls"):
                return notes.fail(codes.CUT if stop == "unsaid" else codes.CALL_LOST)
            at_limit = "The token limit was used up before any text or call."
            notes.report(codes.NO_ANSWER, at_limit if stop == "length" else "")
        elif stop == "tool_calls":
            notes.report(codes.CALL_LOST, severity="warning")
        elif stop == "unsaid":
            notes.report(codes.FINISH_MISSING)
        return None


def _as_they_came(calls: list[Call], native: list[Fragments]) -> bool:
    came = [each.as_call() for each in native]
    return calls == came and not any(each.is_spelt_twice for each in native)
