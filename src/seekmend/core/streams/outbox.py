"""Events that wait: for the DSML scanner to pass their text, or for the turn to end."""

from collections import deque
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from msgspec import Struct

from seekmend.core.streams import codes
from seekmend.core.streams.notes import MAX_BYTES, Notes, UnreadableError
from seekmend.core.streams.text import Text

#: Past this, deltas that wait are joined, since an event is up to a hundred times its delta.
JOIN_AFTER_BYTES = 4 * 2**20
_AS_IT_CAME = attrgetter("raw")


class Span:
    """The stretch of a channel's text that one event carries."""

    __slots__ = ("end", "place", "start", "text")

    def __init__(self, text: Text, size: int, place: Any) -> None:
        self.text, self.start, self.end = text, text.size - size, text.size
        #: Where the event has it, in the dialect's own terms.
        self.place = place

    @property
    def passed(self) -> int:
        """How far into the span the scanner has let the text go."""
        return min(self.text.size - self.text.held, self.end)

    def read(self) -> str:
        return self.text.between(self.start, self.end)


class Event(Struct, eq=False, gc=False):
    raw: bytes
    name: str = ""
    spans: tuple[Span, ...] = ()
    #: It is part of a call.
    call: bool = False
    #: It is part of a call or a finish, so it waits for the turn to end.
    waits: bool = False
    #: It carries one delta and nothing else that matters.
    plain: bool = False
    #: Its bytes no longer say what it is to say.
    edited: bool = False


class Outbox:
    """Keeps the upstream's order, and its bytes wherever it can."""

    def __init__(self, notes: Notes, rewrite: Callable[[Event], bytes], *, numbered: bool) -> None:
        self.ready: list[bytes] = []
        self.waiting: deque[Event] = deque()
        self.last: Event | None = None
        #: Deltas of a call were dropped, so the calls must be written anew.
        self.lost_calls = False
        #: A numbered event went out in two parts, so each later one needs a new number.
        self.renumbers = False
        self._notes, self._rewrite, self._numbered = notes, rewrite, numbered
        self._size = self._spans = 0
        #: The first of the waiting events, if part of its text has just gone out.
        self._rest: Event | None = None
        self._looked_at: tuple[Span, int] | None = None

    def put(self, event: Event, *, may_overtake: bool = False) -> None:
        self.last = event
        may_wait = event.waits or event.spans or self.waiting or self.renumbers
        if not (may_wait and self._notes.mends):
            self.ready.append(event.raw)
            return
        if self._rest:
            self._carry_over(self._rest, event)
        if not event.waits:
            in_turn = not self.waiting or (may_overtake and not self._spans)
            if in_turn and _has_passed(event):
                self.ready.append(self._written(event))
                return
        if not (self._size > JOIN_AFTER_BYTES and event.plain and self._join(event)):
            self.waiting.append(event)
            self._size += len(event.raw)
            self._spans += len(event.spans)
            if self._size > MAX_BYTES:
                raise UnreadableError
        if event.spans:
            self._advance()

    def release(self, write: Callable[[list[Event]], bytes] | None = None) -> None:
        """Let go of all that waits: as it is, or as `write` would have it."""
        if write:
            self.ready.append(write(list(self.waiting)))
        else:
            self.ready += map(self._written, self.waiting)
        self._clear()

    def take(self) -> bytes:
        data = b"".join(self.ready)
        self.ready.clear()
        return data

    def detach(self) -> None:
        """Breaks the only cycle, so that a reply's memory goes back without the collector."""
        self._clear()
        self._rewrite = _AS_IT_CAME

    def _clear(self) -> None:
        self.waiting.clear()
        self._size, self._spans, self._rest = 0, 0, None

    def _written(self, event: Event) -> bytes:
        return self._rewrite(event) if event.edited or self.renumbers else event.raw

    def _carry_over(self, rest: Event, event: Event) -> None:
        """The next delta takes what is left of a split one, so that no event is added."""
        self._rest = None
        if len(self.waiting) == 1 and _is_continued(rest, event):
            event.spans[0].start, event.edited = rest.spans[0].start, True
            self._clear()
        else:
            self.renumbers = self._numbered

    def _join(self, event: Event) -> bool:
        last = self.waiting[-1]
        if event.call:
            self.lost_calls = True
        elif _is_continued(last, event):
            last.spans[0].end, last.edited = event.spans[0].end, True
        else:
            return False
        self._notes.report(codes.DELTAS_JOINED, mend="joined the deltas")
        return True

    def _advance(self) -> None:
        waiting = self.waiting
        while waiting and not waiting[0].waits and _has_passed(waiting[0]):
            event = waiting.popleft()
            self._size -= len(event.raw)
            self._spans -= len(event.spans)
            self.ready.append(self._written(event))
        if waiting and waiting[0].plain and waiting[0].spans:
            self._send_prose(waiting[0])

    def _send_prose(self, event: Event) -> None:
        """Words do not wait for the `<` after them. A token such as ` <` is left in one piece."""
        [span] = event.spans
        end, passed = span.end, span.passed
        if passed <= span.start or self._looked_at == (span, passed):
            return
        self._looked_at = span, passed
        if any(map(str.isalnum, span.text.between(span.start, passed))):
            event.edited, self._rest = True, event
            self.renumbers |= self._numbered and len(self.waiting) > 1
            span.end = passed
            self.ready.append(self._rewrite(event))
            span.start, span.end = passed, end


def _is_continued(event: Event, later: Event) -> bool:
    if not (event.plain and event.spans and later.plain and later.spans):
        return False
    return bool(event.spans[0].place == later.spans[0].place)


def _has_passed(event: Event) -> bool:
    return all(span.passed == span.end for span in event.spans)
