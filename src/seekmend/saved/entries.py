"""One report for a file, from the findings of each exchange in it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeVar

from seekmend.core.errors import InputError
from seekmend.core.findings import Finding
from seekmend.core.report import Located, Place, Report
from seekmend.saved.contents import Exchange, Saved
from seekmend.saved.excerpts import Excerpt

Kind = Literal["request", "stream"]
Result = TypeVar("Result")
#: A finding, and its offset in the file.
Placed = tuple[Finding, int]

_EXPECTED = {
    "request": 'an object with "messages" or "input", or an array of messages',
    "stream": "server-sent events, JSON chunks or a whole reply",
}
_ELSEWHERE = {
    "request": "a reply and no request; use `seekmend stream`",
    "stream": "a request and no reply; use `seekmend check`",
}


def each_entry(
    saved: Saved,
    kind: Kind,
    examine: Callable[[Exchange, Excerpt], Result],
    only: int | None = None,
) -> Iterator[tuple[int, Exchange, Excerpt, Result]]:
    """Each exchange that has a part of this kind: its number, itself, the part and the result.

    A part that cannot be read joins the file's problems, and the others go on.
    """
    any_read = False
    for number, exchange in enumerate(saved.exchanges, 1):
        part = exchange.request if kind == "request" else exchange.reply
        if part is None or only not in (None, number):
            continue
        try:
            result = examine(exchange, part)
        except InputError as error:
            saved.problems.append(saved.source.problem(part.origin(0), str(error)))
        else:
            any_read = True
            yield number, exchange, part, result
    if only and not any_read and not saved.problems:
        last = len(saved.exchanges)
        raise InputError(f"{saved.source.name}: no request in entry {only}; the last is {last}")
    if not any_read:
        raise InputError(why_nothing(saved, kind))


def why_nothing(saved: Saved, kind: Kind) -> str:
    name = saved.source.name
    if saved.problems:
        return saved.problems[0]
    if not saved.source.text.strip():
        return f"{name}: the file is empty"
    if saved.form == "har":
        return f"{name}: this HAR holds no model {kind}"
    if saved.exchanges:
        return f"{name}: this is {_ELSEWHERE[kind]}"
    return f"{name}: no {kind} in it; expected {_EXPECTED[kind]}"


class Gathering:
    def __init__(self, saved: Saved, kind: Kind) -> None:
        self._saved = saved
        self._report = Report(kind, saved.source.name, [], {})
        self._places: list[Place] = []

    def add(self, number: int, findings: Iterable[Placed], facts: dict[str, Any]) -> None:
        """Take in one entry's findings, in the order of the file."""
        entry = {"entry": number} if len(self._saved.exchanges) > 1 else {}
        for finding, offset in sorted(findings, key=lambda placed: placed[1]):
            self._report.findings.append(finding)
            self._places.append(self._saved.source.place(offset) | entry)
        if entry:
            self._report.facts.setdefault("entries", []).append(entry | facts)
        else:
            self._report.facts = facts

    @property
    def located(self) -> Located:
        return self._report, self._places
