"""The scanner of one reply: text in; text, calls or an error out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from msgspec import Struct

from seekmend.core.dsml import codes
from seekmend.core.dsml.calls import Request, ToolCall
from seekmend.core.dsml.content import Content
from seekmend.core.dsml.lane import Lane
from seekmend.core.dsml.tags import has_marker
from seekmend.core.dsml.verdict import Verdict, conclude
from seekmend.core.findings import Finding
from seekmend.core.options import MAX_BUFFER_CHARS
from seekmend.core.wording import counted

Channel = Literal["reasoning", "content"]


class Outcome(Struct, frozen=True, kw_only=True):
    #: Text still to pass on, before any call or error.
    reasoning: str = ""
    content: str = ""
    #: Give these fresh ids, and finish the turn with `tool_calls`.
    calls: tuple[ToolCall, ...] = ()
    #: End the turn with this error (`.code`, `.message`). It is among `findings` too. Never set
    #: after `length` or a dropped stream, which are the visible error themselves.
    error: Finding | None = None
    findings: tuple[Finding, ...] = ()


class Scanner:
    """One for each choice of a reply.

    `tools` maps the name that the model sees to its schema; it is read only once a block is found.
    `allowed` is what `tool_choice` permits (None for all). With no tools, or none allowed, nothing
    is held or reported. With `tools=None` (unknown) or `governed=False` (a model not known to be
    DeepSeek) nothing is held or changed, and `finish` only gives findings.
    """

    #: Whether text is held back. Native calls, and the end of a text block, queue behind it.
    holding = False
    _answered = False
    _reasoning: Lane | None = None

    def __init__(
        self,
        tools: Mapping[str, Any] | None,
        *,
        allowed: Collection[str] | None = None,
        is_echo: Callable[[str], bool] | None = None,
        governed: bool = True,
        max_buffer_chars: int = MAX_BUFFER_CHARS,
    ) -> None:
        self._governed = governed
        self._may_call = (tools is None or bool(tools)) and (allowed is None or bool(allowed))
        self._mends = governed and self._may_call and tools is not None
        self._new_lane = partial(Lane, Request(tools, allowed, is_echo), max_buffer_chars)
        self._content = Content(self._new_lane)
        #: Where nothing may be held, the text waits here to be read at the finish.
        self._watched: dict[Channel, list[str]] = {"reasoning": [], "content": []}

    def feed(self, channel: Channel, text: str) -> str:
        """The text of this channel to pass on now: `text` itself when nothing is held."""
        if not self._mends:
            self._watched[channel].append(text)
            return text
        released = self._feed_content(text) if channel == "content" else self._feed_reasoning(text)
        return text if released == text else released

    def end_reasoning(self) -> str:
        """Held reasoning that an answer has made a draft.

        Call it after `feed("content", ...)` while `holding`, and pass the result on as reasoning
        before that content. If it is never called, `finish` returns that text.
        """
        if not self._answered or self._reasoning is None:
            return ""
        draft, self._reasoning = self._reasoning.give_up(), None
        self._note_holding()
        return draft

    def finish(
        self, reason: str | None, native: Sequence[ToolCall] = (), *, path: str = ""
    ) -> Outcome:
        """End the reply. `reason` is Chat's finish reason: `stop` and `tool_calls` are normal,
        `length` is the token limit, and anything else (None for a drop) is a cut. `native` are
        the reply's own calls, and `path` is where the findings point."""
        if not self._mends:
            return self._watch(reason, native, path)
        reasoning, content, verdict = self._conclude(reason, native)
        self.holding = False
        findings = _findings(verdict, path, mended=True)
        return Outcome(
            reasoning=reasoning,
            content=content,
            calls=verdict.calls,
            error=findings[0] if verdict.refusal else None,
            findings=findings,
        )

    def _feed_reasoning(self, text: str) -> str:
        if self._answered:
            return self.end_reasoning() + text
        self._reasoning = self._reasoning or self._new_lane("reasoning")
        released = self._reasoning.feed(text)
        self._note_holding()
        return released

    def _feed_content(self, text: str) -> str:
        released = self._content.feed(text)
        self._answered = self._answered or bool(text.strip())
        self._note_holding()
        return released

    def _note_holding(self) -> None:
        content = self._content
        lane = content.thought or content.answer
        self.holding = lane.busy or bool(self._reasoning and self._reasoning.busy)

    def _conclude(self, reason: str | None, native: Sequence[ToolCall]) -> tuple[str, str, Verdict]:
        """Only one lane's ending counts: the last that is not blank."""
        draft, content = self.end_reasoning(), self._content
        if self._reasoning:
            verdict = conclude(self._reasoning, reason, native)
            return verdict.text, "", verdict
        verdict = conclude(content.thought or content.answer, reason, native)
        return draft, verdict.text + ("".join(content.blanks) if content.thought else ""), verdict

    def _watch(self, reason: str | None, native: Sequence[ToolCall], path: str) -> Outcome:
        """Report what a scanner that may change the reply would have found."""
        reasoning, content = ("".join(pieces) for pieces in self._watched.values())
        if not (self._may_call and (has_marker(reasoning) or has_marker(content))):
            return Outcome()
        self._feed_reasoning(reasoning)
        self._feed_content(content)
        _, _, verdict = self._conclude(reason, native)
        self.holding = False
        findings = _findings(verdict, path, mended=False)
        if findings and not self._governed:
            findings = (codes.OTHER_MODEL.at(path),)
        return Outcome(findings=findings)


def _findings(verdict: Verdict, path: str, *, mended: bool) -> tuple[Finding, ...]:
    if refusal := verdict.refusal:
        message = f"The reply ends in a DSML tool call that cannot be run: {refusal.reason}."
        mend = "withheld the markup and ended the turn with an error" if mended else ""
        return (codes.INVALID.at(path, message, subject=refusal.tool, mend=mend),)
    if verdict.calls:
        names = ", ".join(dict.fromkeys(call.name for call in verdict.calls))
        if not mended:
            return (codes.LEAKED.at(path, subject=names),)
        mend = f"turned the markup into {counted(len(verdict.calls), 'native call')}"
        return (codes.RECOVERED.at(path, subject=names, mend=mend),)
    if verdict.tidied:
        return (codes.STRAY.at(path, mend="removed the markup" if mended else ""),)
    return (codes.CUT.at(path),) if verdict.cut else ()
