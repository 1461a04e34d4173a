"""Turns that this process has just stored, so that the next request need not ask the store."""

import time

from seekmend.core.reasoning.memory import Memory
from seekmend.core.reasoning.thread import Keys, PastTurn

MAX_BYTES = 2 * 2**20
_ENTRY_BYTES = 400


class Lately:
    """Holds only turns with random ids, and finds one only by its ids and its whole history."""

    def __init__(self, seconds: float) -> None:
        #: For so long an answer is reused, and its time of last use in the store not renewed.
        self.seconds = seconds
        self._kept: dict[Keys, tuple[Memory, float]] = {}
        self._bytes = 0
        self._edition: object = None
        self._stale_until = 0.0

    def now(self, edition: object) -> float:
        """The time by which to judge freshness. A new edition of the store ages all answers."""
        now = time.monotonic()
        if edition != self._edition:
            self._edition, self._stale_until = edition, now + self.seconds
        return now if now > self._stale_until else self._stale_until

    def fresh_until(self) -> float:
        return time.monotonic() + self.seconds

    def keep(self, keys: Keys, memory: Memory) -> None:
        size = _ENTRY_BYTES + len(memory.text or "")
        if self._bytes + size > MAX_BYTES:
            self.forget()
        if keys.unique and size <= MAX_BYTES:
            self._bytes += size
            # Only the store knows whether a repeat has made the turn ambiguous.
            self._kept[keys] = (memory, 0.0 if keys in self._kept else self.fresh_until())

    def recall(self, turn: PastTurn, now: float) -> bool:
        """Whether the answer is fresh. An older one still serves a new turn in an outage."""
        kept = self._kept.get(turn.keys)
        if kept is None:
            return False
        if kept[1] > now or turn.sent_for is None:
            turn.memory, turn.fresh_until = kept
        return kept[1] > now

    def forget(self) -> None:
        self._kept, self._bytes = {}, 0
