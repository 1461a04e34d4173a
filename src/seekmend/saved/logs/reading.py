"""From a file to steps, whichever kinds of line it holds."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import ValidationError

from seekmend.core.errors import InputError
from seekmend.core.tracking.event import Event
from seekmend.core.tracking.log import VERSION
from seekmend.core.wire import decode
from seekmend.saved.contents import is_reply, is_request
from seekmend.saved.logs.kit import KitLog
from seekmend.saved.logs.lines import Progress, lines
from seekmend.saved.logs.own import MARK, OwnLog, decode_line
from seekmend.saved.logs.step import Counts, Step

_OPENINGS = (f'{{"{MARK}"', '{"type":"request"', '{"type":"response"')


class Log:
    """A log that can be read once. Memory does not grow with its size."""

    def __init__(self, name: str | Path, progress: Progress | None = None) -> None:
        self.name = "<stdin>" if name == "-" else str(name)
        self.counts = Counts()
        #: How many lines could not be read, and what is wrong with the first.
        self.skipped = 0
        self.first_skipped = ""
        self._lines = lines(name, progress)
        self._own = OwnLog(self.counts)
        self._kit = KitLog(self.counts)
        self._holds_traffic = False

    def steps(self) -> Iterator[Step]:
        """Raises `InputError` if the file has no event of a known kind."""
        for number, text in enumerate(self._lines, 1):
            if text is None:
                self._skip(number, "it is too long")
            elif not text.isspace():
                yield from self._read(text, number)
        yield from self._kit.rest()
        if not self.counts.requests + self.counts.responses:
            raise InputError(f"{self.name}: {self._why_none()}")

    def _read(self, text: str, number: int) -> list[Step]:
        try:
            steps = self._steps_in(text, number)
        except _LaterFormat:
            cause = f"a later seekmend wrote this log; this one reads format {VERSION}"
            raise InputError(f"{self.name}:{number}: {cause}") from None
        except (ValueError, RecursionError) as error:
            # A crash leaves half a line, which the next run's first line then continues.
            start = max(text.rfind(opening) for opening in _OPENINGS)
            if start <= 0 or text[:start].strip("\ufeff \t"):
                self._skip(number, "it is torn" if start > 0 else _fault(error))
            return self._read(text[start:], number) if start > 0 else []
        self.counts.events += 1
        return steps

    def _steps_in(self, text: str, number: int) -> list[Step]:
        if text.startswith(f'{{"{MARK}":{VERSION},'):
            return [self._own.step(decode_line(text), number)]
        value = _decoded(text)
        if not isinstance(value, dict):
            raise InputError("it is not a JSON object")
        if type(version := value.get(MARK)) is int and version > VERSION:
            raise _LaterFormat
        if MARK in value:
            return [self._own.step(decode_line(text), number)]
        kind = value.get("type")
        if kind == "request":
            return list(self._kit.request(value, text, number))
        if kind == "response":
            return list(self._kit.response(value))
        self._holds_traffic |= is_request(value) or is_reply(value)
        return []

    def _skip(self, number: int, cause: str) -> None:
        self.skipped += 1
        self.first_skipped = self.first_skipped or f"line {number}: {cause}"

    def _why_none(self) -> str:
        if self._holds_traffic:
            return "this is saved traffic, not a log; use `seekmend check` or `seekmend stream`"
        if not self.skipped + self.counts.events:
            return "the log is empty"
        cause = "no request or response in it; expected a log with one JSON object on each line"
        return f"{cause} ({self.first_skipped})" if self.skipped else cause


class _LaterFormat(Exception):
    pass


def _decoded(text: str) -> Any:
    try:
        return decode(text)
    except ValueError:
        # JavaScript writes half an emoji and Python writes NaN, which only this decoder takes.
        value = json.loads(text, parse_constant=lambda _: None)
        return decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _fault(error: Exception) -> str:
    return str(error)[:120] if isinstance(error, ValidationError | InputError) else "it is not JSON"


def events(path: str | Path) -> Iterator[Event]:
    """The event of each request in a log. Raises `InputError` for a file that is none."""
    return (step.event for step in Log(path).steps())
