"""A history's elements, undecoded."""

from collections.abc import Sequence

from msgspec import Struct

from seekmend.core.request.entry import Entry
from seekmend.core.wire import Piece


class Elements(Struct):
    #: Those that were parsed for this request. They follow the known ones.
    new: Sequence[Piece]
    #: Where the known ones stand in `view`. They are cut out only when they are needed.
    spans: Sequence[slice] = ()
    view: memoryview = memoryview(b"")

    def __len__(self) -> int:
        return len(self.spans) + len(self.new)

    def __getitem__(self, index: int) -> Piece:
        known = len(self.spans)
        return self.view[self.spans[index]] if index < known else self.new[index - known]

    def of(self, entries: list[Entry]) -> list[Piece]:
        """What is sent for each of these entries."""
        view, spans, new, known = self.view, self.spans, self.new, len(self.spans)
        return [
            entry.rewritten
            or (view[spans[entry.index]] if entry.index < known else new[entry.index - known])
            for entry in entries
        ]
