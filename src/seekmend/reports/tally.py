"""A request in numbers, and the sums of many."""

from bisect import bisect_left
from collections import Counter
from functools import partial
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from seekmend.core.prices import Rate
from seekmend.core.tracking.event import Event

#: The upper edges of the time histograms, in seconds.
BUCKETS = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0)

Outcome = Literal["untouched", "mended", "failed", "cancelled"]


class Turn(Struct, gc=False):
    conversation: str
    turn: int
    time: float
    status: int
    outcome: Outcome
    seconds: float
    first_token: float | None
    restored: int
    #: Of the findings that came about on this turn.
    codes: tuple[str, ...] = ()
    hit: int = 0
    miss: int = 0
    #: Prompt tokens of which the host did not say whether they were cached. Priced as misses.
    unknown: int = 0
    output: int = 0
    lost: int = 0
    #: None without a price or without usage.
    cost: float | None = None
    #: What the `lost` tokens cost beyond the price of a hit.
    wasted: float = 0.0


class Tally(Struct, frozen=True, gc=False):
    requests: int = 0
    mended: int = 0
    failed: int = 0
    cancelled: int = 0
    restored: int = 0
    hit: int = 0
    miss: int = 0
    unknown: int = 0
    output: int = 0
    lost: int = 0
    cost: float = 0.0
    wasted: float = 0.0
    #: How many of the requests that used tokens had a price, and how many had none.
    priced: int = 0
    unpriced: int = 0


class Histogram(Struct):
    #: By the place of their edge in `BUCKETS`. What lies beyond has the place after the last.
    counts: Counter[int]
    total: float = 0.0

    def add(self, times: list[float]) -> None:
        self.counts.update(map(partial(bisect_left, BUCKETS), times))
        self.total += sum(times)


def turn_of(event: Event, rate: Rate | None) -> Turn:
    turn = Turn(
        event.conversation,
        event.turn,
        event.time,
        event.status,
        _outcome(event),
        event.seconds,
        event.first_token,
        event.restored,
    )
    if usage := event.usage:
        hit = turn.hit = usage.cache_hit or 0
        # A relay may count more hits than prompt tokens.
        rest = usage.prompt - hit if usage.prompt > hit else 0
        if usage.cache_hit is None:
            turn.unknown = rest
        else:
            turn.miss = rest
        turn.output, turn.lost = usage.output, event.lost
        if rate:
            turn.cost = hit * rate.hit + rest * rate.miss + usage.output * rate.output
            if event.lost:
                turn.wasted = event.lost * (rate.miss - rate.hit)
    return turn


def tally_of(turns: list[Turn]) -> Tally:
    outcomes = Counter(map(attrgetter("outcome"), turns))
    costs = [turn.cost for turn in turns if turn.cost is not None]
    costless = [turn for turn in turns if turn.cost is None]
    columns = ("restored", "hit", "miss", "unknown", "output", "lost", "wasted")
    return Tally(
        requests=len(turns),
        mended=outcomes["mended"],
        failed=outcomes["failed"],
        cancelled=outcomes["cancelled"],
        cost=sum(costs),
        priced=len(costs),
        unpriced=sum(turn.hit + turn.miss + turn.unknown + turn.output > 0 for turn in costless),
        **{name: sum(map(attrgetter(name), turns)) for name in columns},
    )


def summed(*tallies: Tally) -> Tally:
    return Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))


def _outcome(event: Event) -> Outcome:
    if event.status >= 400 or event.broken:
        return "failed" if event.failed() else "cancelled"
    if event.restored:
        return "mended"
    for finding in event.findings:
        if finding.mend:
            return "mended"
    return "untouched"
