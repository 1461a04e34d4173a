"""The spellings of DSML's tags, and of the V3 tokens that came before them."""

import re
from functools import cached_property
from typing import Literal

from msgspec import Struct

Kind = Literal["root", "invoke", "parameter", "separator", "think", "end", "other"]

_ROOTS = ("calls", "tool_calls", "function_calls")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(_ROOTS, "root"),
    "invoke": "invoke",
    "parameter": "parameter",
    "think": "think",
}
_TOKENS: dict[str, tuple[Kind, bool]] = {
    "tool▁calls▁begin": ("root", False),
    "tool▁calls▁end": ("root", True),
    "tool▁call▁begin": ("invoke", False),
    "tool▁call▁end": ("invoke", True),
    "tool▁sep": ("separator", False),
    "end▁of▁sentence": ("end", True),
}
_BAR = "[｜|‖]"
_BARS = f" ?{_BAR}(?: ?{_BAR})? ?"
_MARKER = f"{_BARS}DSML{_BARS}"
# Every repeat is bounded, so waiting for the rest of a tag is too.
_NAME = r"(?P<name>[\w-]{0,32})(?P<attributes>[ \t]{1,8}\w{0,16} ?(?:=[^<>\r\n]{0,400})?)?"


class Tag(Struct, frozen=True, gc=False):
    kind: Kind
    size: int
    closing: bool
    marked: bool
    #: False where the tag stops before its `>`.
    whole: bool = True
    #: A V3 token.
    token: bool = False
    attributes: str = ""


def _or_its_start(*steps: str) -> str:
    """A pattern for these steps in turn, or for as many as there are before the text ends."""
    return "".join(rf"(?:{step}|\Z)" for step in steps)


class _Patterns:
    """Compiled when first used: most replies need none."""

    @cached_property
    def marked_start(self) -> re.Pattern[str]:
        marked = _or_its_start(*"DSML") + "|" + _or_its_start(*"tool▁")
        return re.compile(f"</? ?{_or_its_start(_BAR)}(?: ?{_BAR})? ?(?:{marked})")

    @cached_property
    def start(self) -> re.Pattern[str]:
        roots = "|".join(_or_its_start(*root, ">") for root in _ROOTS)
        return re.compile(f"<(?:{self.marked_start.pattern[1:]}| ?(?:{roots}))")

    @cached_property
    def unfinished(self) -> re.Pattern[str]:
        token = rf"{_BARS}[\w▁]{{0,20}}(?:{_BARS}| )?"
        return re.compile(rf"</?(?:{token}|(?:{_MARKER}| ?){_NAME})\Z")

    @cached_property
    def tag(self) -> re.Pattern[str]:
        marker = rf"(?P<marker>{_MARKER}|{_BARS}DSML(?![^\r\n]))"
        # With its marker stripped, a tag of V4.1 keeps the space.
        lead = f"(?:{marker}| (?=calls>|invoke|parameter))?"
        return re.compile(rf"<(?P<slash>/?){lead}{_NAME}(?:(?P<whole>>)|(?![^<\r\n]))")

    @cached_property
    def token(self) -> re.Pattern[str]:
        name = "(?P<name>(?:tool|end)▁[a-z▁]{0,14})"
        return re.compile(rf"<{_BARS}{name}(?:{_BARS})?(?:(?P<whole>>)|(?![^<\r\n]))")

    @cached_property
    def attribute(self) -> re.Pattern[str]:
        value = """(?:"([^"]*)"|'([^']*)'|[“”]([^“”]*)[“”]|[‘’]([^‘’]*)[‘’])"""
        return re.compile(rf"\s*(\w+) ?= ?{value}")

    @cached_property
    def marked(self) -> re.Pattern[str]:
        return re.compile(f"</?{_BARS}(?:DSML ?{_BAR}|tool▁(?:call|sep))")

    @cached_property
    def closing_line(self) -> re.Pattern[str]:
        return re.compile(f"</{_MARKER}{_NAME}>")

    @cached_property
    def ending_root(self) -> re.Pattern[str]:
        return re.compile(rf"<{_MARKER}(?:{'|'.join(_ROOTS)})>\s*\Z")

    @cached_property
    def parameter_start(self) -> re.Pattern[str]:
        return re.compile(
            f"<(?=/? ?(?:{_BAR} ?{_BAR}? ?{_or_its_start('D')}|{_or_its_start(*'par')}))"
        )

    @cached_property
    def marked_parameter(self) -> re.Pattern[str]:
        return re.compile(f"<(/?){_MARKER}parameter(?!>`)")


PATTERNS = _Patterns()


def has_marker(text: str) -> bool:
    """A quick test that is never wrongly false."""
    return "DSML" in text or "tool▁" in text


def ends_in_closing_line(text: str) -> bool:
    """Whether the last line is one marked closer, as when DeepSeek ends a block."""
    return bool(PATTERNS.closing_line.fullmatch(text.rstrip().rpartition("\n")[2]))


def tag_at(text: str, at: int) -> Tag | None:
    """The tag that starts here, given that more text would not change it."""
    if found := PATTERNS.tag.match(text, at):
        name, marked, size = found["name"], bool(found["marker"]), found.end() - at
        closing, attributes = bool(found["slash"]), (found["attributes"] or "").strip()
        if found["whole"]:
            return Tag(_KINDS.get(name, "other"), size, closing, marked, attributes=attributes)
        kind = next((kind for full, kind in _KINDS.items() if full.startswith(name)), None)
        return Tag(kind, size, closing, marked, whole=False) if kind and marked else None
    if found := PATTERNS.token.match(text, at):
        name, whole = found["name"], bool(found["whole"])
        for full, (kind, closing) in _TOKENS.items():
            if full == name or (not whole and full.startswith(name)):
                return Tag(kind, found.end() - at, closing, kind != "end", whole, token=True)
    return None


def attributes_of(tag: Tag) -> dict[str, str]:
    """Empty if they are malformed, or if one is given twice."""
    found: dict[str, str] = {}
    at = 0
    while at < len(tag.attributes):
        pair = PATTERNS.attribute.match(tag.attributes, at)
        if not pair or pair[1] in found:
            return {}
        found[pair[1]], at = "".join(pair.groups("")[1:]), pair.end()
    return found
