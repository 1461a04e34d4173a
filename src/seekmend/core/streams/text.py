"""One channel of a turn: its reasoning, or its answer."""

from msgspec import Struct

from seekmend.core.streams.notes import MAX_BYTES, UnreadableError

#: A token as a string of its own costs fifteen times its text, so this many are joined.
_LOOSE_PIECES = 256


class Text(Struct, eq=False, gc=False):
    size: int = 0
    #: How much the DSML scanner has read.
    scanned: int = 0
    #: How much of the end may be markup, and must not go out yet.
    held: int = 0
    _pieces: list[str] = []
    _packed: int = 0

    def add(self, text: str) -> None:
        pieces = self._pieces
        pieces.append(text)
        self.size += len(text)
        if self.size > MAX_BYTES:
            raise UnreadableError
        if len(pieces) > self._packed + _LOOSE_PIECES:
            pieces[self._packed :] = ["".join(pieces[self._packed :])]
            self._packed += 1

    def whole(self) -> str:
        return "".join(self._pieces)

    def between(self, start: int, end: int) -> str:
        """Costs what lies after `start`, not what lies before."""
        pieces, at = self._pieces, self.size
        first = len(pieces)
        while at > start:
            first -= 1
            at -= len(pieces[first])
        if first == len(pieces):
            return ""
        pieces[first:] = ["".join(pieces[first:])]
        self._packed = min(self._packed, len(pieces))
        return pieces[-1][start - at : end - at]

    def replace_held(self, text: str) -> bool:
        """Put this in the place of what is held. Whether that changed anything."""
        start, self.held = self.size - self.held, 0
        if text == self.between(start, self.size):
            return False
        self._pieces, self._packed = [self.whole()[:start] + text], 0
        self.size = start + len(text)
        return True
