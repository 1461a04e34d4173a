"""Text that arrives in pieces, read as if it were whole.

A reader is a generator that yields when it needs more text. It looks only a bounded way ahead
and decides nothing before it has to, so every split of a text reads the same, in linear time.
"""

import re
from collections.abc import Generator
from typing import TypeAlias, TypeVar

from seekmend.core.dsml.tags import PATTERNS, Tag, tag_at

_T = TypeVar("_T")
Reading: TypeAlias = Generator[None, None, _T]

_NOT_BLANK = re.compile(r"\S")


class HoldExceededError(Exception):
    """More text was taken than may be held."""


class Tape:
    def __init__(self, limit: int) -> None:
        self.text = ""
        self.at = 0
        self.ended = False
        #: How many more characters may be held.
        self.room = limit
        self._taken: list[str] = []

    def add(self, text: str) -> None:
        self.text, self.at = self.text[self.at :] + text, 0

    def skip(self, size: int) -> str:
        """Read text that will not be held."""
        self.at += size
        return self.text[self.at - size : self.at]

    def take(self, size: int) -> str:
        """Read text and hold it."""
        # Stopping exactly at the limit keeps the result independent of the split.
        self._taken.append(text := self.skip(min(size, self.room + 1)))
        self.room -= len(text)
        if self.room < 0:
            raise HoldExceededError
        return text

    def collect(self) -> str:
        """All that was taken since the last time."""
        text = "".join(self._taken)
        self._taken.clear()
        return text

    def until(self, stop: re.Pattern[str], taken: list[str]) -> Reading[str]:
        """Take text up to the next `stop` character, which is returned; "" at the end."""
        while True:
            found = stop.search(self.text, self.at)
            if size := (found.start() if found else len(self.text)) - self.at:
                taken.append(self.take(size))
            if found or self.ended:
                return found[0] if found else ""
            yield

    def blanks(self) -> Reading[str]:
        taken: list[str] = []
        yield from self.until(_NOT_BLANK, taken)
        return "".join(taken)

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def is_unfinished(self) -> bool:
        """Whether the text so far stops inside what may be a tag."""
        return bool(PATTERNS.unfinished.match(self.text, self.at))

    def tag(self) -> Reading[Tag | None]:
        """The tag that comes next, not yet taken."""
        while not self.ended and self.is_unfinished():
            yield
        return tag_at(self.text, self.at)
