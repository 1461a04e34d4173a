"""One channel of a reply: what may pass on now, and what must be held.

A lane is in one of three states:

- Passing: nothing is held but, for a few characters, a `<` that may start markup.
- In a `tail`: blocks, stray tags and blanks that would be last if the channel ended here.
  Prose makes them text, and they are released.
- Behind a firm block, which counts even though prose follows. From there on, all is `kept`
  until the finish, when a native call or a differing block may still overrule it.
"""

from typing import Literal

from msgspec import Struct

from seekmend.core.dsml.blocks import Block, BlockReader
from seekmend.core.dsml.calls import Request
from seekmend.core.dsml.enclosure import enclosed_until
from seekmend.core.dsml.quotation import Quotation
from seekmend.core.dsml.tags import PATTERNS, Tag, ends_in_closing_line
from seekmend.core.dsml.tape import HoldExceededError, Reading, Tape

Role = Literal["answer", "reasoning", "think span"]


class Piece(Struct, frozen=True, gc=False):
    """Held text: a block, a stray tag, or with neither, what stays text whatever happens."""

    text: str
    block: Block | None = None
    stray: Tag | None = None
    begins_line: bool = False
    #: No blank comes before it.
    glued: bool = False
    #: A closed block in the answer, whose marked root stands alone on its line.
    stands_alone: bool = False


class Lane:
    def __init__(self, request: Request, limit: int, role: Role) -> None:
        self.request = request
        self.kept: list[Piece] = []
        self.tail: list[Piece] = []
        #: A marked block outgrew the limit. The rest of the channel passes unread.
        self.overflowed = False
        #: What was released from the first marked block on: its values may not have ended.
        self.dropped: list[str] = []
        #: A block that became text left its root open, so a rootless one may be its other half.
        self.root_is_open = False
        #: Some text is held.
        self.busy = False
        self._role = role
        self._quotation = Quotation()
        self._passed = self._quotation.unread
        self._tape = Tape(limit)
        self._limit = limit
        self._reader: BlockReader | None = None
        self._released: list[str] = []
        self._steps: Reading[None] | None = None
        #: How many pieces of prose came before the first firm block.
        self._before_kept = 0

    def feed(self, text: str) -> str:
        if self.overflowed:
            return text
        if not (self.busy or self.dropped or PATTERNS.start.search(text)):
            self._passed.append(text)
            return text
        self._tape.add(text)
        released = self._advance()
        return text if released == text else released

    def end(self) -> str:
        """Read what is left. Afterwards, all that is held is in `kept` and `tail`."""
        self._tape.ended = True
        return self._advance() if self.busy else ""

    def give_up(self) -> str:
        """End the lane with everything as text."""
        return self.end() + self._take_all()

    def settle(self, pieces: list[Piece]) -> None:
        """Prose follows these pieces, so they are text, but for a firm block and its strays."""
        after_firm = False
        for piece in pieces:
            if piece.block:
                after_firm = piece.stands_alone and isinstance(
                    self.request.judge(piece.block), tuple
                )
                if piece.block.rooted or piece.block.closed:
                    self.root_is_open = piece.block.marked and not piece.block.closed
            if after_firm or self.kept:
                self.kept.append(piece if after_firm else Piece(piece.text))
            else:
                self._release(piece.text, is_marked_block=bool(piece.block and piece.block.marked))
                self._tape.room += len(piece.text)

    def drop_enclosed(self) -> None:
        """A firm block is text after all if what follows closes a quotation around it."""
        if not self.kept:
            return
        before = "".join(self._quotation.read[: self._before_kept])
        left = enclosed_until(before, "".join(each.text for each in self.kept if not each.block))
        for index, piece in enumerate(self.kept):
            if piece.block and left <= 0:
                break
            left -= 0 if piece.block else len(piece.text)
            self.kept[index] = Piece(piece.text)

    def take_released(self) -> str:
        released = "".join(self._released)
        self._released.clear()
        return released

    def _release(self, text: str, *, is_marked_block: bool = False) -> None:
        self._released.append(text)
        if self.dropped or is_marked_block:
            self.dropped.append(text)

    def _take_all(self) -> str:
        held = "".join(piece.text for piece in self.kept + self.tail) + self._tape.collect()
        self.kept, self.tail, self._tape.room = [], [], self._limit
        return held

    def _advance(self) -> str:
        tape = self._tape
        while not self.overflowed:
            try:
                self._steps = self._steps or self._read()
                next(self._steps, None)
                break
            except HoldExceededError:
                self._overflow()
        self.busy = bool(self._reader or self.kept or self.tail or tape.at < len(tape.text))
        return self.take_released()

    def _overflow(self) -> None:
        blocks = [piece.block for piece in self.kept + self.tail]
        blocks.append(self._reader.block if self._reader else None)
        self.overflowed = any(block and block.marked for block in blocks)
        self._released.append(self._take_all())
        self._quotation.is_quoted()
        self._quotation.skip_block()
        self._reader = self._steps = None
        if self.overflowed:
            self._released.append(self._tape.skip(len(self._tape.text) - self._tape.at))

    def _read(self) -> Reading[None]:
        tape = self._tape
        while True:
            if self.tail:
                yield from tape.blanks()
                self._hold_blanks(tape.collect())
            else:
                start = PATTERNS.start.search(tape.text, tape.at)
                self._pass((start.start() if start else len(tape.text)) - tape.at)
            if tape.at == len(tape.text):
                if tape.ended:
                    return
                yield
            elif tape.peek() != "<" or not (yield from self._read_markup()):
                if self.tail:
                    self.settle(self.tail)
                    self.tail = []
                self._pass(1)

    def _pass(self, size: int) -> None:
        if not size:
            return
        if self.kept:
            self._tape.take(size)
            self.kept.append(Piece(text := self._tape.collect()))
        else:
            self._release(text := self._tape.skip(size))
        self._passed.append(text)

    def _hold_blanks(self, text: str) -> None:
        if text:
            self.tail.append(Piece(text))
            self._passed.append(text)

    def _read_markup(self) -> Reading[bool]:
        """At a `<`: add what starts here to the tail, unless it is prose."""
        tape, quotation = self._tape, self._quotation
        quoted = quotation.is_quoted()
        if not self.tail:
            start = PATTERNS.start if quotation.begins_line else PATTERNS.marked_start
            while not quoted and (found := start.match(tape.text, tape.at)):
                if found.end() < len(tape.text) or tape.ended:
                    break
                yield
            else:
                return False
        tag = yield from tape.tag()
        if tag is None:
            return False
        if tag.closing:
            # A tail goes on over indented closers, and over those that lost their marker.
            if not tag.marked and (not self.tail or tag.kind == "other"):
                return False
            self._hold_stray(tag)
        elif quoted:
            return False
        elif tag.marked and tag.kind == "root" and not tag.whole:
            self._hold_stray(tag)
        elif quotation.begins_line or self._follows_block():
            if not _opens_block(tag):
                return False
            yield from self._hold_block(tag, after_prose=False)
        elif tag.marked and tag.kind in ("root", "other") and not tag.attributes:
            yield from self._hold_block(tag, after_prose=True)
        else:
            return False
        return True

    def _follows_block(self) -> bool:
        return any(piece.block for piece in self.tail[-2:])

    def _hold_stray(self, tag: Tag) -> None:
        self._tape.take(tag.size)
        text, quotation = self._tape.collect(), self._quotation
        stray = None if tag.kind == "think" and self._role == "think span" else tag
        self.tail.append(Piece(text, None, stray, quotation.begins_line, quotation.glued))
        self._passed.append(text)

    def _hold_block(self, tag: Tag, *, after_prose: bool) -> Reading[None]:
        quotation = self._quotation
        begins_line, glued = quotation.begins_line, quotation.glued
        self._reader = BlockReader(self._tape)
        gap = yield from self._reader.read(tag, after_prose=after_prose)
        block, self._reader = self._reader.block, None
        # Inline code is known only by its closer. After an open span a block must be last, which
        # a closing backtick prevents, unless a broken block has swallowed it.
        swallowed = bool(block.problem) and quotation.closes_span(block.text)
        swallowed = swallowed and not ends_in_closing_line(block.text)
        if swallowed or not (block.marked or block.invokes):
            self.settle([*self.tail, Piece(block.text), Piece(gap)])
            self.tail = []
            self._passed += (block.text, gap)
            return
        if block.invokes or block.problem:
            alone = begins_line and block.opener_ends_line and not quotation.open_span
            alone &= self._role == "answer" and tag.marked and tag.kind == "root" and block.closed
            self.tail.append(Piece(block.text, block, stands_alone=alone))
            if not self.kept:
                self._before_kept = len(quotation.read)
        else:
            announced = begins_line or glued or block.opener_ends_line
            self.tail.append(Piece(block.text, None, tag, announced, glued))
        quotation.skip_block()
        self._hold_blanks(gap)


def _opens_block(tag: Tag) -> bool:
    if tag.marked:
        return tag.kind in ("root", "invoke") or not tag.attributes
    return tag.kind == "root" and not tag.attributes
