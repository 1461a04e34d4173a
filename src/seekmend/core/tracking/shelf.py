"""What keeps the tracker's memory bounded."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from operator import itemgetter
from typing import Generic, TypeVar

T = TypeVar("T")


class Shelf(Generic[T]):
    """A mapping that drops what was put in longest ago, but never its only value."""

    __slots__ = ("_held", "_max_count", "_max_weight", "_weight")

    def __init__(self, max_count: int, max_weight: int = 0) -> None:
        self._held: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._max_count = max_count
        self._max_weight = max_weight
        self._weight = 0

    def get(self, key: Hashable) -> T | None:
        held = self._held.get(key)
        return held[0] if held else None

    def put(self, key: Hashable, value: T, weight: int = 0) -> T | None:
        """Returns the value that it takes the place of."""
        held = self._held
        if old := held.pop(key, None):
            self._weight -= old[1]
        held[key] = value, weight
        self._weight += weight
        while len(held) > self._max_count or (self._weight > self._max_weight and len(held) > 1):
            self._weight -= held.popitem(False)[1][1]
        return old[0] if old else None

    def drop(self, key: Hashable, only: T | None = None) -> None:
        """With `only`, the key is left alone if it has gone to another value."""
        if (old := self._held.get(key)) and (only is None or old[0] is only):
            del self._held[key]
            self._weight -= old[1]

    def newest_first(self) -> Iterator[T]:
        # The dict's own view has the same order, and does not hash each key again.
        return map(itemgetter(0), reversed(dict.values(self._held)))
