"""Text cut or decoded from a file, with the way back to its line and column."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import accumulate

from msgspec import Struct

Replace = Callable[[re.Match[str]], str]


class Excerpt(Struct, frozen=True):
    text: str
    #: From an offset in `text` to the offset in the file.
    origin: Callable[[int], int] = lambda offset: offset

    def cut(self, start: int, end: int | None = None) -> "Excerpt":
        return Excerpt(self.text[start:end], lambda offset: self.origin(start + offset))

    def rewritten(self, pattern: re.Pattern[str], replace: Replace) -> "Excerpt":
        """With every match replaced. The way back is worked out only if it is asked for."""
        if not pattern.search(self.text):
            return self

        @cache
        def resumptions() -> tuple[list[int], list[int]]:
            new, old = [0], [0]
            for match in pattern.finditer(self.text):
                new.append(new[-1] + match.start() - old[-1] + len(replace(match)))
                old.append(match.end())
            return new, old

        def origin(offset: int) -> int:
            new, old = resumptions()
            index = bisect_right(new, offset) - 1
            return self.origin(old[index] + offset - new[index])

        return Excerpt(pattern.sub(replace, self.text), origin)

    def without(self, pattern: re.Pattern[str]) -> "Excerpt":
        return self.rewritten(pattern, lambda _: "")

    def encode(self) -> bytes:
        # Half an emoji becomes its JSON escape, which means the same and is valid UTF-8.
        return self.text.encode("utf-8", "backslashreplace")


def joined(parts: Sequence[Excerpt], separator: str = "") -> Excerpt:
    starts = [0, *accumulate(len(part.text) + len(separator) for part in parts[:-1])]

    def origin(offset: int) -> int:
        index = bisect_right(starts, offset) - 1
        return parts[index].origin(offset - starts[index])

    return Excerpt(separator.join(part.text for part in parts), origin)


class Source:
    """A file's name and text."""

    def __init__(self, name: str, text: str) -> None:
        self.name = "<stdin>" if name == "-" else name
        self.text = text

    @cached_property
    def _line_starts(self) -> list[int]:
        line_end = r"\r\n?|\n" if "\r" in self.text else r"\n"  # one letter is found far faster
        return [0, *(match.end() for match in re.finditer(line_end, self.text))]

    def place(self, offset: int) -> dict[str, int]:
        """The line and column of an offset, both counted from 1."""
        line = bisect_right(self._line_starts, offset)
        return {"line": line, "column": offset - self._line_starts[line - 1] + 1}

    def problem(self, offset: int, cause: str) -> str:
        place = self.place(offset)
        return f"{self.name}:{place['line']}:{place['column']}: {cause}"
