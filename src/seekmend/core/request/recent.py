"""Histories read lately, so that a conversation's next request is parsed only where it is new.

A history is recognised by the hash of its bytes, which are not kept. It is cut out of the body
before parsing, and a random token in its place proves that the cut was at the real history.
"""

import re
import secrets
from collections.abc import Hashable
from threading import Lock

from msgspec import Raw, Struct
from xxhash import xxh3_128_digest

from seekmend.core.reasoning.thread import Thread
from seekmend.core.request.audit import Setting
from seekmend.core.request.entry import Entry

MAX_HISTORIES = 512
MAX_BYTES = 32 * 2**20
#: Shorter histories are read again sooner than they are found.
MIN_ELEMENTS = 6
TOKEN = f'"{secrets.token_hex(16)}"'.encode()

_SEED = secrets.randbits(64)
_ENTRY_BYTES = 700
_PROBE = 48
_OPENING = {key: re.compile(rb'"%b"\s*:\s*\[' % key.encode()) for key in ("messages", "input")}
_GAP = re.compile(rb"[\s,]*")


class Known(Struct, eq=False):
    """The start of a history. Offsets count from its opening bracket."""

    owner: Hashable
    setting: Setting
    spans: list[tuple[int, int]]
    length: int
    #: The hash of its last few bytes, which rules out most strangers at once.
    probe: bytes
    digest: bytes
    entries: list[Entry]
    thread: Thread
    weight: int


class Found(Struct):
    known: Known
    elements: list[Raw]
    #: The body with the token in place of the known elements.
    rest: bytes


def _hash(view: memoryview) -> bytes:
    return xxh3_128_digest(view, _SEED)


class RecentHistories:
    def __init__(self) -> None:
        self._known: dict[Known, None] = {}
        self._weight = 0
        self._lock = Lock()

    def find(self, owner: Hashable, key: str, body: bytes) -> Found | None:
        opening = _OPENING[key].search(body) if self._known else None
        if opening is None:
            return None
        start = opening.end()
        view = memoryview(body)[start:]
        size = len(view)
        with self._lock:
            candidates = [each for each in self._known if each.length < size]
        for known in reversed(candidates):
            end = known.length
            if (
                body[start + end - 1] == ord("}")
                and known.owner == owner
                and _hash(view[end - _PROBE : end]) == known.probe
                and _hash(view[:end]) == known.digest
            ):
                elements = [Raw(view[first:last]) for first, last in known.spans]
                return Found(known, elements, b"".join((body[:start], TOKEN, view[end:])))
        return None

    def keep(
        self,
        owner: Hashable,
        setting: Setting,
        body: bytes,
        elements: list[Raw],
        entries: list[Entry],
        thread: Thread,
        before: Known | None,
    ) -> None:
        """Remember this history in place of the shorter one that it continues."""
        count = len(entries)
        count = next((at for at in range(max(count - 4, 0), count) if entries[at].marked), count)
        opening = _OPENING[setting.dialect.history].search(body) if count >= MIN_ELEMENTS else None
        if opening is None:
            return
        start = opening.end()
        spans = before.spans[:count] if before else []
        end = start + (spans[-1][1] if spans else 0)
        for element in elements[len(spans) : count]:
            gap = _GAP.match(body, end)
            if gap is None or not body.startswith(element, gap.end()):
                return
            end = gap.end() + len(element)
            spans.append((gap.end() - start, end - start))
        view = memoryview(body)[start:end]
        rewritten = sum([len(entry.rewritten) for entry in entries if entry.rewritten])
        weight = count * _ENTRY_BYTES + rewritten + thread.weight()
        probe, whole = _hash(view[-_PROBE:]), _hash(view)
        known = Known(
            owner, setting, spans, len(view), probe, whole, entries[:count], thread, weight
        )
        with self._lock:
            if before in self._known:
                self._forget(before)
            self._known[known] = None
            self._weight += weight
            while len(self._known) > MAX_HISTORIES or self._weight > MAX_BYTES:
                self._forget(next(iter(self._known)))

    def _forget(self, known: Known) -> None:
        del self._known[known]
        self._weight -= known.weight
