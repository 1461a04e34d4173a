"""One assistant turn while it arrives, and the rules that decide how it ends. No dialect here."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from seekmend.core.dsml import Channel, Outcome, Scanner, ToolCall
from seekmend.core.dsml import codes as dsml_codes
from seekmend.core.dsml.tags import PATTERNS
from seekmend.core.findings import Finding
from seekmend.core.streams import codes
from seekmend.core.streams.arguments import parsed
from seekmend.core.streams.calls import Fragments, UnusableError, fresh_id, settle, shown_name
from seekmend.core.streams.notes import MAX_CALLS, Notes, UnreadableError
from seekmend.core.streams.reply import Call, Turn
from seekmend.core.streams.sse import text_in, well_formed
from seekmend.core.streams.text import Text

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

#: How DeepSeek shows the model a custom tool.
_CUSTOM_SCHEMA = {
    "type": "object",
    "properties": {"input": {"type": "string"}},
    "required": ["input"],
    "additionalProperties": False,
}
_NO_OUTCOME = Outcome()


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


def markup_start(text: str) -> int:
    """Where DSML may start in this text, or -1."""
    found = PATTERNS.start.search(text) if "<" in text else None
    return found.start() if found else -1


class Draft:
    #: The upstream's own finish reason, once it has come.
    finish = ""
    #: None while the turn is open.
    ending: Ending | None = None
    #: The calls' events would mislead a client, even where the calls themselves are sound.
    garbled = False
    #: The turn holds something that is neither text nor a call, such as a server tool's work.
    has_other = False
    holding = False
    #: How many of `calls` an earlier ending has dealt with: some hosts finish after every call.
    done = 0
    _scanner: Scanner | None = None

    def __init__(self, notes: Notes, announcement: str) -> None:
        """`announcement` is the dialect's finish reason for a turn with calls."""
        self.notes, self.announcement = notes, announcement
        self.turn = Turn()
        self.reasoning, self.content = Text(), Text()
        self.calls: list[Fragments] = []
        expected = notes.expected
        self.scans = expected.options.dsml and (expected.tools is None or bool(expected.tools))

    def text(self, channel: Channel) -> Text:
        return self.content if channel == "content" else self.reasoning

    def add(self, channel: Channel, text: str) -> None:
        """Afterwards each channel's `held` says how much of its end may not go out yet."""
        target = self.text(channel)
        if not (self.holding or (self.scans and markup_start(text) >= 0)):
            target.add(text)
            return
        scanner = self._caught_up()
        target.add(text)
        target.scanned = target.size
        target.held += len(text) - len(scanner.feed(channel, text))
        if scanner.holding and channel == "content":
            self.reasoning.held -= len(scanner.end_reasoning())
        self.holding = scanner.holding or bool(self.reasoning.held or self.content.held)

    def open_call(self, call: Fragments) -> Fragments:
        if len(self.calls) >= MAX_CALLS:
            raise UnreadableError
        self.calls.append(call)
        return call

    def note_garbled(self, message: str = "") -> None:
        mend = "sent the calls as ordinary deltas"
        self.garbled |= bool(self.notes.report(codes.ASSEMBLY, message, mend=mend))

    def conclude(self, failure: Finding | None = None) -> Ending:
        """End the turn by its finish reason, or with a failure that the caller has met."""
        native = self.calls[self.done :]
        stop = "aborted" if failure else STOPS.get(self.finish) or self._unknown_stop()
        ending = Ending(failure=failure)
        sent = None
        recovered = self._finish_scan(stop, ending) if self._scanner else []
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
        if native and stop in ("length", "filter"):
            self._withhold(stop, native, ending)
            return None
        if stop == "unsaid" and not all(call.is_whole for call in native):
            ending.failure = notes.fail(codes.CUT, "The reply ended inside a call.")
            return None
        if not (native or recovered or self.turn.calls):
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

    def _caught_up(self) -> Scanner:
        """The scanner is made, and shown the plain text so far, only when markup may start."""
        if self._scanner is None:
            expected = self.notes.expected
            schemas: dict[str, Any] | None = None
            if expected.tools is not None:
                tools = expected.tools.items()
                schemas = {name: _CUSTOM_SCHEMA if t.custom else t.schema for name, t in tools}
            self._scanner = Scanner(
                schemas,
                allowed=expected.allowed,
                is_echo=expected.is_echo,
                governed=expected.governed,
                max_buffer_chars=expected.options.max_buffer_chars,
            )
        for channel in ("reasoning", "content"):
            text = self.text(channel)
            if text.scanned < text.size:
                # It may end in a `<` that the caller has already seen to be prose.
                plain = text.between(text.scanned, text.size)
                text.held += len(plain) - len(self._scanner.feed(channel, plain))
                text.scanned = text.size
        return self._scanner

    def _finish_scan(self, stop: Stop, ending: Ending) -> list[Fragments]:
        """Settle held text, and give the calls that were written in it."""
        notes = self.notes
        native = [ToolCall(shown_name(call, notes), call.text) for call in self.calls]
        outcome = self._caught_up().finish(stop, native, path=notes.path)
        self._scanner, self.holding = None, False
        found = [notes.add(self._as_reported(finding)) for finding in outcome.findings]
        if notes.mends and all(found):
            ending.retold = self.reasoning.replace_held(outcome.reasoning)
            ending.retold |= self.content.replace_held(outcome.content)
        self.reasoning.held = self.content.held = 0
        if not all(found):
            return []
        ending.failure = ending.failure or outcome.error
        return [self._recovered(call) for call in outcome.calls] if notes.mends else []

    def _as_reported(self, finding: Finding) -> Finding:
        if self.notes.mends or finding.code != dsml_codes.RECOVERED.name:
            return finding
        return replace(dsml_codes.LEAKED.at(finding.path), subject=finding.subject)

    def _recovered(self, call: ToolCall) -> Fragments:
        tool = (self.notes.expected.tools or {})[call.name]
        fragments = Fragments(fresh_id(), call.name, {}, custom=tool.custom)
        text = text_in(parsed(call.arguments)["input"]) if tool.custom else call.arguments
        fragments.pieces.append(text)
        return fragments


def _as_they_came(calls: list[Call], native: list[Fragments]) -> bool:
    if len(calls) != len(native):
        return False
    for call, came in zip(calls, native, strict=True):
        if call != came.as_call() or (
            came.stated and "".join(came.pieces) not in ("", came.stated)
        ):
            return False
    return True
