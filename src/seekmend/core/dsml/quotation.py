"""Whether a place in Markdown text is quoted: in a fence, inline code, a `>` line or an indent."""

import re

from seekmend.core.dsml.tags import PATTERNS, has_marker

_FENCE = re.compile(r"( {0,3})((?:(?:[-+*]|\d{1,9}[.)]) {1,4})?)(`{3,}|~{3,})")
_QUOTED_LINE = re.compile(r" {0,3}[>\t]| {4}")
_BACKTICKS = re.compile("`+")


class Quotation:
    """Follows one channel. Text piles up in `unread`, unexamined until a `<` matters."""

    def __init__(self) -> None:
        self.unread: list[str] = []
        #: The prose before this place.
        self.read: list[str] = []
        #: Only blanks come before this place on its line.
        self.begins_line = True
        #: No blank comes directly before this place.
        self.glued = False
        #: The backticks that opened inline code in this paragraph, if nothing has closed it.
        self.open_span = ""
        self._fence = ""
        self._closer_indent = 0
        self._on_opening_line = False
        self._in_quoted_line = self._has_quote_mark = False
        self._line_is_new = True
        #: A `>` line ended in a root, so the rest of its paragraph is quoted too.
        self._runs_on = False

    def is_quoted(self) -> bool:
        """Catch up. Ask only where a `<` comes next, so that no run of backticks is split."""
        if text := "".join(self.unread):
            self.unread.clear()
            self.read.append(text)
            *lines, last = text.split("\n")
            for line in lines:
                self._read(line, ends=True)
                self._line_is_new = self.begins_line = True
                self._on_opening_line, self._in_quoted_line = False, self._runs_on
            self._read(last, ends=False)
            self.glued = not text[-1].isspace()
        return bool(self._fence) or self._in_quoted_line

    def skip_block(self) -> None:
        """Step over a block, whose characters open no quotation."""
        self._line_is_new = self.begins_line = False
        self.glued = True

    def closes_span(self, text: str) -> bool:
        return bool(self.open_span) and self.open_span in _BACKTICKS.findall(text)

    def _read(self, part: str, *, ends: bool) -> None:
        is_new, self._line_is_new = self._line_is_new, False
        bare = part.strip()
        if bare:
            self.begins_line = False
        if self._fence and not self._on_opening_line:
            if is_new and ends and bare.startswith(self._fence) and not bare.strip(bare[0]):
                indent = part[: part.index(bare)].expandtabs(4)
                if len(indent) <= self._closer_indent:
                    self._fence = ""
            return
        if is_new:
            if ends and not bare:
                self.open_span, self._runs_on = "", False
            elif quoted := _QUOTED_LINE.match(part):
                self._in_quoted_line, self._has_quote_mark = True, quoted[0].endswith(">")
                self._runs_on &= not self._has_quote_mark
            elif opener := _FENCE.match(part):
                self._fence, self._on_opening_line, self.open_span = opener[3], True, ""
                self._closer_indent = 3 + (opener.end(2) if opener[2] else 0)
                part = part[opener.end() :]
        if ends and self._in_quoted_line and self._has_quote_mark:
            self._runs_on |= bool(PATTERNS.ending_root.search(part))
        if "`" in part and not self._in_quoted_line and not self._fence.startswith("~"):
            self._read_backticks(part)

    def _read_backticks(self, part: str) -> None:
        if self._fence:  # More backticks on its line make it inline code after all.
            self.open_span, self._fence, self._on_opening_line = self._fence, "", False
        for run in _BACKTICKS.findall(part):
            if not self.open_span:
                self.open_span = run
            elif run == self.open_span:
                self.open_span = ""


def find_markup(text: str) -> bool:
    """Whether marked DSML stands unquoted in an assistant's text."""
    if not has_marker(text):
        return False
    quotation, at = Quotation(), 0
    for found in PATTERNS.marked.finditer(text):
        quotation.unread.append(text[at : found.start()])
        at = found.start()
        if not quotation.is_quoted() and not quotation.open_span:
            return True
    return False
