"""A turn's reasoning and its answer, and how much of each DSML holds back."""

import re
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from seekmend.core.dsml import Channel, Scanner, ToolCall
from seekmend.core.dsml import codes as dsml_codes
from seekmend.core.dsml.tags import PATTERNS
from seekmend.core.findings import Finding
from seekmend.core.streams.arguments import parsed
from seekmend.core.streams.calls import Fragments, fresh_id, shown_name
from seekmend.core.streams.notes import Notes
from seekmend.core.streams.sse import text_in
from seekmend.core.streams.text import Text

#: A token such as ` <`. Markup has letters, so only what follows can make it that.
_LONE_ANGLE = re.compile(r"\W{0,8}(</? ?)")
#: How DeepSeek shows the model a custom tool.
_CUSTOM_SCHEMA = {
    "type": "object",
    "properties": {"input": {"type": "string"}},
    "required": ["input"],
    "additionalProperties": False,
}


class Leak(Struct):
    """What the scanner made of the held text."""

    calls: list[Fragments] = []
    #: Held text has changed.
    retold: bool = False
    failure: Finding | None = None


def markup_start(text: str) -> int:
    """Where DSML may start in this text, or -1."""
    found = PATTERNS.start.search(text) if "<" in text else None
    return found.start() if found else -1


class Channels(Struct, eq=False):
    """Most replies hold no markup, and get no scanner."""

    notes: Notes
    reasoning: Text = field(default_factory=Text)
    content: Text = field(default_factory=Text)
    holding: bool = False
    #: False once the turn has ended.
    scans: bool = True
    scanner: Scanner | None = None

    def add(self, channel: Channel, text: str) -> Text:
        """Afterwards each channel's `held` says how much of its end may not go out yet."""
        target = self.content if channel == "content" else self.reasoning
        if self.holding or ("<" in text and self.scans and self.notes.expected.may_leak):
            self._add_held(channel, target, text)
        else:
            target.add(text)
        return target

    def _add_held(self, channel: Channel, target: Text, text: str) -> None:
        scanner = self.scanner
        if scanner and self.holding:
            self._scan(channel, target, text)
            return
        recent = target.between(target.size - target.held, target.size) + text
        angle = None if scanner else _LONE_ANGLE.fullmatch(recent)
        if not angle and markup_start(recent) >= 0:
            self._scan(channel, target, text)
            return
        target.add(text)
        target.held = len(angle[1]) if angle else 0
        if channel == "content" and text.strip():
            self.reasoning.held = 0
        self.holding = bool(self.reasoning.held or self.content.held)

    def _scan(self, channel: Channel, target: Text, text: str) -> None:
        scanner = self._caught_up()
        target.add(text)
        target.scanned = target.size
        target.held += len(text) - len(scanner.feed(channel, text))
        if scanner.holding and channel == "content":
            self.reasoning.held -= len(scanner.end_reasoning())
        self.holding = scanner.holding or bool(self.reasoning.held or self.content.held)

    def _caught_up(self) -> Scanner:
        """The scanner, once it has been shown the plain text so far."""
        if self.scanner is None:
            self.scanner = _new_scanner(self.notes)
            self.reasoning.held = self.content.held = 0
        for channel in ("reasoning", "content"):
            text = self.content if channel == "content" else self.reasoning
            if text.scanned < text.size:
                # It may end in a `<` that the caller has already seen to be prose.
                plain = text.between(text.scanned, text.size)
                text.held += len(plain) - len(self.scanner.feed(channel, plain))
                text.scanned = text.size
        return self.scanner

    def finish_scan(self, reason: str, native: list[Fragments]) -> Leak:
        """Settle held text, beside the turn's own calls."""
        notes = self.notes
        made = [ToolCall(shown_name(call, notes), call.text) for call in native]
        outcome = self._caught_up().finish(reason, made, path=notes.path)
        self.scanner = None
        found = [notes.add(_as_reported(finding, notes)) for finding in outcome.findings]
        if not all(found):
            return Leak()
        if not notes.mends:
            return Leak(failure=outcome.error)
        retold = self.reasoning.replace_held(outcome.reasoning)
        retold |= self.content.replace_held(outcome.content)
        return Leak([_recovered(call, notes) for call in outcome.calls], retold, outcome.error)


def _new_scanner(notes: Notes) -> Scanner:
    expected = notes.expected
    schemas: dict[str, Any] | None = None
    if expected.tools is not None:
        tools = expected.tools.items()
        schemas = {name: _CUSTOM_SCHEMA if tool.custom else tool.schema for name, tool in tools}
    return Scanner(
        schemas,
        allowed=expected.allowed,
        is_echo=expected.is_echo,
        governed=expected.governed,
        max_buffer_chars=expected.options.max_buffer_chars,
    )


def _as_reported(finding: Finding, notes: Notes) -> Finding:
    if notes.mends or finding.code != dsml_codes.RECOVERED.name:
        return finding
    return replace(dsml_codes.LEAKED.at(finding.path), subject=finding.subject)


def _recovered(call: ToolCall, notes: Notes) -> Fragments:
    tool = (notes.expected.tools or {})[call.name]
    text = text_in(parsed(call.arguments)["input"]) if tool.custom else call.arguments
    return Fragments(fresh_id(), call.name, {}, custom=tool.custom, pieces=[text])
