"""How an assistant turn is recognised when it comes back.

A turn has two keys, and either one finds its reasoning:

- The exact key covers the whole history before the turn and what the turn said, but no ids. It
  survives a client that rewrites ids.
- The anchored key covers the turn's calls alone if their ids are long and random. A turn without
  such ids is anchored to the last one that had them, by the messages between. It survives pruned
  results and compaction. With nothing to anchor to, it is the exact key plus the ids.

Both cover all calls of the turn with their parsed arguments, so a partial or mixed turn has
other keys. These recipes are part of the store's format.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct
from xxhash import xxh3_128_digest as hashed

from seekmend.core.reasoning.call_ids import is_random
from seekmend.core.reasoning.memory import Memory, store_key
from seekmend.core.request.entry import ASSISTANT_SIDE, CallFacts, Entry

_TURN_BYTES = 900
#: How many of its last turns a thread may give up in order to be continued.
_REWIND = 4
_start_of = attrgetter("start")


class Trail(Struct, frozen=True, gc=False):
    """The history so far."""

    whole: bytes
    #: Since the last turn with random ids; empty if there was none.
    anchored: bytes = b""


class Keys(Struct, frozen=True, gc=False):
    anchored: bytes
    exact: bytes
    #: No later reply can share the anchored key.
    unique: bool


class PastTurn(Struct, eq=False):
    start: int
    end: int
    before: Trail
    keys: Keys
    note_key: bytes
    calls: list[CallFacts]
    #: The host sees an assistant message here, and not only husks of reasoning.
    spoken: bool
    #: The digest of the reasoning that the client sent.
    reasoning: bytes | None
    references: list[Entry]

    # What the store said, and what was made of it. Later requests reuse these.
    memory: Memory | None = None
    note: bytes = b""
    fresh_until: float = 0.0
    #: The entries to send in its place; None where it goes as it came.
    sent: list[Entry] | None = None
    sent_for: object = None
    restored: bool = False
    weight: int = _TURN_BYTES

    def size(self) -> int:
        return self.weight + len(self.memory.text or "" if self.memory else "")


class Done(Struct):
    """The first turns of a history as they were last sent. The store was certain of each."""

    turns: int = 0
    #: How many of the history's entries these stand for.
    position: int = 0
    entries: list[Entry] = []
    restored: list[PastTurn] = []
    fresh_until: float = math.inf
    weight: int = 0


NOTHING_DONE = Done()


def identify(
    scope: bytes, trail: Trail, said: bytes, calls: Sequence[CallFacts]
) -> tuple[Keys, Trail]:
    """The keys of a turn that follows this trail, and the trail after it."""
    digests, named, unique = [], [], bool(calls)
    for call in calls:
        digests.append(call.digest)
        named.append(b"%b%b\0" % (call.digest, (call.id or "").encode()))
        unique = unique and is_random(call)
    content, ids = b"".join(sorted(digests)), b"".join(sorted(named))
    whole = hashed(b"%bT%b/%b" % (trail.whole, said, content))
    if unique:
        anchored = hashed(ids)
    elif trail.anchored and not calls:
        anchored = hashed(b"%bT%b" % (trail.anchored, said))
    else:
        anchored = b""
    specific = b"a" + anchored if anchored else b"i" + whole + ids
    keys = Keys(store_key(scope, specific), store_key(scope, b"e" + whole), unique)
    return keys, Trail(whole, anchored)


class Thread(Struct, eq=False):
    """The assistant turns of a history."""

    scope: bytes
    start: Trail
    entries: list[Entry]
    turns: list[PastTurn]
    #: How many turns come before the last user message.
    closed: int
    #: The trail that the reply will follow.
    end: Trail
    #: The position of the last user message; -1 if there is none.
    last_user: int
    #: How many calls of the last turn have no result.
    waiting: int
    done: Done

    def weight(self) -> int:
        return self.done.weight + sum(map(PastTurn.size, self.turns[self.done.turns :]))


def follow(
    scope: bytes, system: str, entries: list[Entry], spans: bool, earlier: Thread | None
) -> Thread:
    """Find the turns, taking over those that an earlier request's thread shares."""
    start = Trail(hashed(system.encode()))
    turns, position, trail = _shared(earlier, start, entries)
    shared, waiting = len(turns), 0
    last_user = _last_user(entries, position, earlier) if position else -1
    while position < len(entries):
        entry = entries[position]
        if entry.role in ASSISTANT_SIDE and not (spans and waiting > 0 and entry.calls):
            end = _turn_end(entries, position) if spans else position + 1
            turn, trail = _turn(scope, trail, entries, position, end)
            turns.append(turn)
            position, waiting = end, len(turn.calls)
            continue
        if entry.role != "other":
            step = entry.role.encode() + entry.digest
            anchored = trail.anchored
            if entry.role == "user":
                last_user, anchored = position, anchored and hashed(anchored + step)
            trail = Trail(hashed(trail.whole + step), anchored)
            waiting += len(entry.calls) - len(entry.results)
        position += 1
    closed = bisect_right(turns, last_user, key=_start_of)
    done = earlier.done if earlier and earlier.done.turns <= shared else NOTHING_DONE
    return Thread(scope, start, entries, turns, closed, trail, last_user, waiting, done)


def _last_user(entries: list[Entry], before: int, earlier: Thread | None) -> int:
    if earlier and earlier.last_user < before:
        return earlier.last_user
    return next((at for at in range(before - 1, -1, -1) if entries[at].role == "user"), -1)


def _shared(
    earlier: Thread | None, start: Trail, entries: list[Entry]
) -> tuple[list[PastTurn], int, Trail]:
    if earlier and earlier.start == start:
        known = earlier.entries
        is_closed = known and known[-1].role in ("user", "result") and not earlier.waiting
        if is_closed and entries[: len(known)] == known:
            return earlier.turns.copy(), len(known), earlier.end
        for count in range(len(earlier.turns) - 1, max(len(earlier.turns) - _REWIND, 0), -1):
            turn = earlier.turns[count]
            if entries[: turn.start + 1] == earlier.entries[: turn.start + 1]:
                return earlier.turns[:count], turn.start, turn.before
    return [], 0, start


def _turn_end(entries: list[Entry], position: int) -> int:
    """A run of assistant items is one turn, until reasoning follows text."""
    said = False
    while position < len(entries):
        entry = entries[position]
        if entry.role not in (*ASSISTANT_SIDE, "other") or (said and entry.reasoning):
            break
        said = said or bool(entry.said)
        position += 1
    return position


def _turn(
    scope: bytes, trail: Trail, entries: list[Entry], start: int, end: int
) -> tuple[PastTurn, Trail]:
    said, reasoning, spoken = b"", None, False
    calls: list[CallFacts] = []
    references = []
    for entry in entries[start:end]:
        said += entry.said
        calls += entry.calls
        spoken = spoken or entry.role == "assistant"
        if entry.reasoning is not None:
            reasoning = (reasoning or b"") + entry.reasoning
        if entry.reference:
            references.append(entry)
    keys, after = identify(scope, trail, said, calls)
    note_key = store_key(scope, b"n" + keys.anchored)
    return PastTurn(start, end, trail, keys, note_key, calls, spoken, reasoning, references), after
