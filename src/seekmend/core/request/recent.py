"""Histories read lately, so that a conversation's next request is parsed only where it is new.

A history is recognised by the hash of its bytes, which are not kept. It is cut out of the body
before parsing, and a random token in its place proves that the cut was at the real history.
"""

import os
import re
from threading import Lock

from msgspec import Struct
from xxhash import xxh3_128_digest

from seekmend.core.reasoning.thread import Thread
from seekmend.core.request.audit import Setting
from seekmend.core.request.entry import Entry
from seekmend.core.request.steps import Settled
from seekmend.core.request.view import Request
from seekmend.core.rules.surrogates import without_lone_surrogates
from seekmend.core.wire import Piece

MAX_HISTORIES = 512
MAX_BYTES = 32 * 2**20
#: Shorter histories are read again sooner than they are found.
MIN_ELEMENTS = 6
TOKEN = f'"{os.urandom(16).hex()}"'.encode()

_SEED = int.from_bytes(os.urandom(8))
_ENTRY_BYTES = 700
_PROBE = 64
#: Clients put their cache marks on the last few elements, and move them on every turn.
_MARKED_TAIL = 4
_OPENING = {key: re.compile(rb'"%b"\s*:\s*\[' % key.encode()) for key in ("messages", "input")}
_GAP = re.compile(rb"[\s,]*")

#: The scope, and the hash of a history's first few bytes.
_Shelf = tuple[bytes, bytes]


class Known(Struct, eq=False):
    """The start of a history. Offsets count from its opening bracket."""

    shelf: _Shelf
    setting: Setting
    spans: list[slice]
    length: int
    #: The hash of its last few bytes, which rules out most strangers at once.
    probe: bytes
    digest: bytes
    entries: list[Entry]
    settled: Settled
    thread: Thread
    weight: int = 0


class Found(Struct):
    known: Known
    elements: list[Piece]
    #: The body with the token in place of the known elements.
    rest: bytes


def _hash(data: bytes | memoryview) -> bytes:
    return xxh3_128_digest(data, _SEED)


def lasting(entries: list[Entry]) -> int:
    """How many of these elements are worth keeping for the next request."""
    count = len(entries)
    if count < MIN_ELEMENTS:
        return 0
    count = next((at for at in range(count - _MARKED_TAIL, count) if entries[at].marked), count)
    return count if count >= MIN_ELEMENTS else 0


class RecentHistories:
    def __init__(self) -> None:
        self.weight = 0
        self._oldest_first: dict[Known, None] = {}
        self._shelves: dict[_Shelf, tuple[Known, ...]] = {}
        self._lock = Lock()

    def find(self, scope: bytes, key: str, body: bytes) -> Found | None:
        opening = _OPENING[key].search(body) if self._shelves else None
        if opening is None:
            return None
        start = opening.end()
        for known in self._shelves.get((scope, _hash(body[start : start + _PROBE])), ()):
            end = start + known.length
            if _hash(body[end - _PROBE : end]) != known.probe:
                continue
            view = memoryview(body)[start:end]
            if _hash(view) == known.digest:
                elements: list[Piece] = [view[span] for span in known.spans]
                return Found(known, elements, b"".join((body[:start], TOKEN, body[end:])))
        return None

    def keep(
        self, body: bytes, request: Request, settled: Settled, thread: Thread, before: Known | None
    ) -> Known | None:
        """Remember this history in place of the shorter one that it continues."""
        count = lasting(request.as_given)
        opening = _OPENING[request.dialect.history].search(body) if count else None
        if opening is None:
            return None
        start = opening.end()
        spans = before.spans[:count] if before else []
        end = start + (spans[-1].stop if spans else 0)
        for element in request.elements[len(spans) : count]:
            gap = _GAP.match(body, end)
            first = gap.end() if gap else end
            end = first + len(element)
            if not (
                body.startswith(element, first)
                or without_lone_surrogates(body[first:end]) == bytes(element)
            ):
                return None
            spans.append(slice(first - start, end - start))
        view = memoryview(body)[start:end]
        shelf, probe = (thread.scope, _hash(view[:_PROBE])), _hash(view[-_PROBE:])
        entries = request.as_given[:count]
        known = Known(
            shelf, request.setting, spans, len(view), probe, _hash(view), entries, settled, thread
        )
        with self._lock:
            if before and before in self._oldest_first:
                self._forget(before)
            self._oldest_first[known] = None
            self._shelves[shelf] = (known, *self._shelves.get(shelf, ()))
        self.weigh(known, request.entries)
        return known

    def weigh(self, known: Known, sent: list[Entry]) -> None:
        """Count what a history holds. It grows when reasoning is restored and tools are renamed."""
        # An edited element is held as the item rules left it, and again as it was sent.
        edited = 2 * sum([len(entry.rewritten) for entry in sent if entry.rewritten])
        weight = len(known.entries) * _ENTRY_BYTES + edited + known.thread.weight()
        with self._lock:
            if known in self._oldest_first:
                self.weight += weight - known.weight
                known.weight = weight
            while len(self._oldest_first) > MAX_HISTORIES or self.weight > MAX_BYTES:
                self._forget(next(iter(self._oldest_first)))

    def _forget(self, known: Known) -> None:
        del self._oldest_first[known]
        self.weight -= known.weight
        if others := tuple(each for each in self._shelves[known.shelf] if each is not known):
            self._shelves[known.shelf] = others
        else:
            del self._shelves[known.shelf]
