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

from collections.abc import Sequence

from msgspec import Struct

from seekmend.core.reasoning.call_ids import is_random
from seekmend.core.reasoning.memory import Memory, store_key
from seekmend.core.request.entry import ASSISTANT_SIDE, CallFacts, Entry
from seekmend.core.wire import digest

_TURN_BYTES = 900
#: How many of its last turns a thread may give up in order to be continued.
_REWIND = 4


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
    whole = digest(b"%bT%b/%b" % (trail.whole, said, content))
    if unique:
        anchored = digest(ids)
    elif trail.anchored and not calls:
        anchored = digest(b"%bT%b" % (trail.anchored, said))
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

    def weight(self) -> int:
        texts = [turn.memory.text or "" for turn in self.turns if turn.memory]
        return sum([turn.weight for turn in self.turns]) + sum(map(len, texts))


def follow(
    scope: bytes, system: str, entries: list[Entry], spans: bool, earlier: Thread | None
) -> Thread:
    """Find the turns, taking over those that an earlier request's thread shares."""
    start = Trail(digest(system))
    turns, position, trail = _shared(earlier, start, entries)
    waiting = 0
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
            moves = trail.anchored and entry.role == "user"
            anchored = digest(trail.anchored + step) if moves else trail.anchored
            trail = Trail(digest(trail.whole + step), anchored)
            waiting += len(entry.calls) - len(entry.results)
        position += 1
    last_user = len(entries) - 1
    while last_user >= 0 and entries[last_user].role != "user":
        last_user -= 1
    closed = len(turns)
    while closed and turns[closed - 1].start > last_user:
        closed -= 1
    return Thread(scope, start, entries, turns, closed, trail)


def _shared(
    earlier: Thread | None, start: Trail, entries: list[Entry]
) -> tuple[list[PastTurn], int, Trail]:
    if earlier and earlier.start == start:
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
