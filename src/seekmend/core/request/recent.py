"""Histories read lately, so that a conversation's next request is parsed only where it is new.

A history is recognised by the hash of its bytes, which are not kept. It is cut out of the body
before parsing, and a random token in its place proves that the cut was at the real history.
The conversation's tool list is passed over in the same way.
"""

import os
import re
from bisect import bisect_left
from operator import attrgetter
from threading import Lock

from msgspec import Raw, Struct
from xxhash import xxh3_128, xxh3_128_digest

from seekmend.core.reasoning.thread import Thread
from seekmend.core.request.audit import Setting
from seekmend.core.request.entry import Entry
from seekmend.core.request.steps import Settled
from seekmend.core.request.view import Request
from seekmend.core.rules.surrogates import without_lone_surrogates
from seekmend.core.wire import digest

MAX_HISTORIES = 512
MAX_BYTES = 32 * 2**20
#: Shorter histories are read again sooner than they are found.
MIN_ELEMENTS = 6
TOKEN = f'"{os.urandom(16).hex()}"'.encode()

_SEED = int.from_bytes(os.urandom(8))
_ENTRY_BYTES = 700
_PROBE = 64
_MIN_TOOLS_BYTES = 4096
#: Clients put their cache marks on the last few elements, and move them on every turn.
_MARKED_TAIL = 4
_OPENING = {key: re.compile(rb'"%b"\s*:\s*\[' % key.encode()) for key in ("messages", "input")}
_GAP = re.compile(rb"[\s,]*")

#: The scope, and the hash of a history's first few bytes.
_Shelf = tuple[bytes, bytes]


class ToolsPlace(Struct, frozen=True):
    #: Counted from the body's end if negative: the history before it grows.
    start: int
    length: int
    digest: bytes


class Known(Struct, eq=False):
    """The start of a history. Offsets count from its opening bracket."""

    shelf: _Shelf
    setting: Setting
    spans: list[slice]
    length: int
    #: The hash of its last few bytes, which rules out most strangers at once.
    probe: bytes
    digest: bytes
    tools: ToolsPlace | None
    entries: list[Entry]
    notable: list[Entry]
    settled: Settled
    thread: Thread
    weight: int = 0


class Found(Struct):
    known: Known
    #: Where the history's first element starts.
    start: int
    #: Has been fed the known elements.
    hasher: xxh3_128
    #: The body with the token in place of the known elements, and of `tools`.
    rest: bytes
    #: The tool list, if it stands unchanged where it stood.
    tools: Raw | None


def _hash(data: bytes | memoryview) -> bytes:
    return xxh3_128_digest(data, _SEED)


def lasting(entries: list[Entry]) -> int:
    """How many of these elements are worth keeping for the next request."""
    count = len(entries)
    if count < MIN_ELEMENTS:
        return 0
    count = next((at for at in range(count - _MARKED_TAIL, count) if entries[at].marked), count)
    return count if count >= MIN_ELEMENTS else 0


def _edited_bytes(entries: list[Entry]) -> int:
    """An edited element is held as the item rules left it, and again as it was sent."""
    return 2 * sum(map(len, filter(None, map(attrgetter("rewritten"), entries))))


def _place(body: bytes, start: int, end: int, tools: Raw | None) -> ToolsPlace | None:
    """Where the tools stand in a body whose known history runs from `start` to `end`."""
    if tools is None or len(tools) < _MIN_TOOLS_BYTES:
        return None
    if (at := body.find(tools, 0, start)) >= 0:
        return ToolsPlace(at, len(tools), digest(tools))
    at = body.find(tools, end)
    return ToolsPlace(at - len(body), len(tools), digest(tools)) if at >= 0 else None


def _cut(body: bytes, start: int, end: int, place: ToolsPlace | None) -> tuple[bytes, Raw | None]:
    view = memoryview(body)
    if place:
        first = place.start if place.start >= 0 else len(body) + place.start
        last = first + place.length
        apart = first >= 0 and (last <= start or end <= first)
        if apart and digest(tools := view[first:last]) == place.digest:
            (a, b), (c, d) = sorted([(start, end), (first, last)])
            return TOKEN.join((view[:a], view[b:c], view[d:])), Raw(tools)
    return TOKEN.join((view[:start], view[end:])), None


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
            hasher = xxh3_128(memoryview(body)[start:end], _SEED)
            if hasher.digest() == known.digest:
                return Found(known, start, hasher, *_cut(body, start, end, known.tools))
        return None

    def keep(
        self,
        body: bytes,
        found: Found | None,
        tools: Raw | None,
        request: Request,
        settled: Settled,
        thread: Thread,
    ) -> Known | None:
        """Remember this history in place of the shorter one that it continues."""
        count = lasting(request.as_given)
        opening = _OPENING[request.dialect.history].search(body)
        if opening is None:
            return None
        start, before = opening.end(), found.known if found else None
        spans = before.spans.copy() if before else []
        end = hashed = start + (before.length if before else 0)
        for element in request.elements.new[: max(count - len(spans), 0)]:
            gap = _GAP.match(body, end)
            first = gap.end() if gap else end
            end = first + len(element)
            if not (
                body.startswith(element, first)
                or without_lone_surrogates(body[first:end]) == bytes(element)
            ):
                return None
            spans.append(slice(first - start, end - start))
        hasher = found.hasher if found else xxh3_128(seed=_SEED)
        hasher.update(memoryview(body)[hashed:end])
        count, notable = len(spans), request.notable
        known = Known(
            shelf=(thread.scope, _hash(body[start : start + _PROBE])),
            setting=request.setting,
            spans=spans,
            length=end - start,
            probe=_hash(body[end - _PROBE : end]),
            digest=hasher.digest(),
            tools=found.known.tools if found and found.tools else _place(body, start, end, tools),
            entries=request.as_given[:count],
            notable=notable[: bisect_left(notable, count, key=attrgetter("index"))],
            settled=settled,
            thread=thread,
        )
        new = request.as_given[len(before.entries) if before else 0 :]
        weight = (before.weight if before else 0) + len(new) * _ENTRY_BYTES + _edited_bytes(new)
        with self._lock:
            if before and before in self._oldest_first:
                self._forget(before)
            self._oldest_first[known] = None
            self._shelves[known.shelf] = (known, *self._shelves.get(known.shelf, ()))
            self._set_weight(known, weight)
        return known

    def weigh(self, known: Known, sent: list[Entry]) -> None:
        """Count what a history holds. It grows when reasoning is restored and tools are renamed."""
        weight = len(known.entries) * _ENTRY_BYTES + _edited_bytes(sent) + known.thread.weight()
        with self._lock:
            if known in self._oldest_first:
                self._set_weight(known, weight)

    def _set_weight(self, known: Known, weight: int) -> None:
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
