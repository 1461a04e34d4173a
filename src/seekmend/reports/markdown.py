"""Markdown in which text from outside stays text."""

import re
from collections.abc import Iterable

from seekmend.core.redact import printable

# An underscore between two letters starts no emphasis, so names such as `max_tokens` stay legible.
_ACTIVE = re.compile(
    r"[\\`*\[\]<>|&~$@#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|:(?=//)|(?<=www)\.", re.IGNORECASE
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


class Markup(str):
    """Text that is Markdown already. `escape` leaves it as it is."""


def escape(value: object) -> Markup:
    """One line that renders as this text: no link, tag, emphasis, heading or cell border."""
    if isinstance(value, Markup):
        return value
    text = _ACTIVE.sub(r"\\\g<0>", printable(str(value)).strip())
    return Markup(_LIST_NUMBER.sub(r"\1\\\2", text))


def code(value: object) -> Markup:
    """An inline code span."""
    text = printable(str(value))
    ticks = _backticks(text, least=1)
    padding = " " if "`" in text else ""
    return Markup(f"{ticks}{padding}{text}{padding}{ticks}" if text else "")


def fenced(text: str, language: str = "") -> Markup:
    """A code block that its content cannot close."""
    ticks = _backticks(text, least=3)
    body = text.rstrip("\n")
    return Markup(f"{ticks}{language}\n{body}\n{ticks}")


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> Markup:
    """A table with every cell escaped, except those made by `code` or marked as `Markup`."""
    titles = [_cell(title) for title in header]
    lines = [titles, ["---"] * len(titles), *([_cell(value) for value in row] for row in rows)]
    return Markup("\n".join(f"| {' | '.join(cells)} |" for cells in lines))


def _cell(value: object) -> str:
    # A bar ends a cell even inside a code span.
    return value.replace("|", "\\|") if isinstance(value, Markup) else escape(value)


def _backticks(text: str, least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(least, longest + 1)
