"""The sums behind the page and the metrics.

Totals cover every request. Detail is kept for recent turns and conversations only, so memory is
bounded. `Ledger.add` runs once a request in the proxy: whatever can wait is left to the reader.
"""

from bisect import bisect_left
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple, replace

from seekmend.core.findings import Finding
from seekmend.core.options import DialectName
from seekmend.core.prices import Prices, Rate
from seekmend.core.redact import printable
from seekmend.core.tracking.event import Event, believable, spoils_reply
from seekmend.core.tracking.public import OTHER_MODEL
from seekmend.files import read_text

MAX_CONVERSATIONS = 200
MAX_TURNS = 10_000
MAX_CASES = 5
#: Clients choose model names, so those without a price share a few places.
MAX_UNPRICED_MODELS = 20
MAX_NAME_CHARS = 120
MAX_TARIFFS = 256
#: The upper edges of the time histograms, in seconds.
BUCKETS = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0)

Outcome = Literal["untouched", "mended", "failed", "cancelled"]


def load_prices(path: Path | None) -> Prices:
    """The user's table, or the built-in one."""
    return Prices.built_in() if path is None else Prices.parse(read_text(path), path)


class Turn(Struct, gc=False):
    """One request, in numbers."""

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


class Tally(Struct, gc=False):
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

    def add(self, turn: Turn) -> None:
        self.requests += 1
        if turn.outcome == "mended":
            self.mended += 1
        elif turn.outcome == "failed":
            self.failed += 1
        elif turn.outcome == "cancelled":
            self.cancelled += 1
        self.restored += turn.restored
        self.hit += turn.hit
        self.miss += turn.miss
        self.output += turn.output
        if turn.unknown:
            self.unknown += turn.unknown
        if turn.lost:
            self.lost += turn.lost
            self.wasted += turn.wasted
        if turn.cost is not None:
            self.cost += turn.cost
            self.priced += 1
        elif turn.hit or turn.miss or turn.unknown or turn.output:
            self.unpriced += 1


def summed(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))


class Case(Struct, gc=False):
    conversation: str
    turn: int
    finding: Finding


class Group(Struct):
    """The findings of one code that were mended, or those that were not."""

    mended: bool
    count: int = 0
    #: The latest, oldest first.
    cases: list[Case] = []


Groups = dict[tuple[str, bool], Group]


class Conversation(Struct):
    dialect: DialectName
    started: float
    tally: Tally
    model: str = ""
    latest: float = 0.0
    groups: Groups = {}


class Histogram(Struct):
    #: One for each of `BUCKETS`, and one for what lies beyond.
    counts: list[int]
    total: float = 0.0


class _Tariff(Struct, gc=False):
    """What is the same for all requests to one model in one dialect and hour."""

    model: str
    rate: Rate | None
    tally: Tally


class Ledger:
    def __init__(self, prices: Prices) -> None:
        self.prices = prices
        self.requests = 0
        self.by_model: dict[tuple[str, DialectName], Tally] = {}
        self.failures: Counter[int] = Counter()
        self.groups: Groups = {}
        self.seconds = Histogram([0] * (len(BUCKETS) + 1))
        self.first_token = Histogram([0] * (len(BUCKETS) + 1))
        #: The least recently active first.
        self.conversations: OrderedDict[str, Conversation] = OrderedDict()
        self.turns: deque[Turn] = deque(maxlen=MAX_TURNS)
        #: Whether a conversation has had to make room.
        self.forgot = False
        self._unpriced_models: set[str] = set()
        self._tariffs: dict[tuple[str, DialectName, float], _Tariff] = {}

    def total(self) -> Tally:
        return summed(self.by_model.values())

    def add(self, event: Event) -> None:
        key = (event.model[: MAX_NAME_CHARS + 1], event.dialect, event.time // 3600)
        tariff = self._tariffs.get(key) or self._new_tariff(key)
        turn = _turn(event, tariff.rate)
        conversation = self.conversations.get(event.conversation) or self._new_conversation(event)
        self.conversations.move_to_end(event.conversation)
        conversation.model = tariff.model
        conversation.latest = event.time
        conversation.tally.add(turn)
        tariff.tally.add(turn)
        self.turns.append(turn)
        self.requests += 1
        if turn.outcome == "failed":
            self.failures[event.status] += 1
        self.seconds.counts[bisect_left(BUCKETS, event.seconds)] += 1
        self.seconds.total += event.seconds
        if event.first_token is not None:
            self.first_token.counts[bisect_left(BUCKETS, event.first_token)] += 1
            self.first_token.total += event.first_token
        if event.happened:
            turn.codes = tuple(dict.fromkeys([finding.code for finding in event.happened]))
            for finding in event.happened:
                case = Case(event.conversation, event.turn, _bounded(finding))
                # To end a spoilt reply with an error is an edit, but no cure.
                cured = turn.outcome != "failed" or not spoils_reply(finding)
                kind = (finding.code, cured and bool(finding.mend))
                _file(case, kind, self.groups)
                _file(case, kind, conversation.groups)

    def _new_conversation(self, event: Event) -> Conversation:
        if len(self.conversations) >= MAX_CONVERSATIONS:
            self.conversations.popitem(last=False)
            self.forgot = True
        conversation = Conversation(event.dialect, event.time, Tally())
        self.conversations[event.conversation] = conversation
        return conversation

    def _new_tariff(self, key: tuple[str, DialectName, float]) -> _Tariff:
        model, dialect, hour = key
        shown = _clipped(model)
        name = self.prices.billed_as(model)
        if name is None:
            if len(self._unpriced_models) < MAX_UNPRICED_MODELS:
                self._unpriced_models.add(shown)
            name = shown if shown in self._unpriced_models else OTHER_MODEL
        if len(self._tariffs) >= MAX_TARIFFS:
            self._tariffs.clear()
        tally = self.by_model.setdefault((name, dialect), Tally())
        tariff = self._tariffs[key] = _Tariff(shown, self.prices.rate(model, hour * 3600), tally)
        return tariff


def _turn(event: Event, rate: Rate | None) -> Turn:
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
    if usage := believable(event.usage):
        turn.lost = event.lost
        hit = turn.hit = usage.cache_hit or 0
        # A relay may count more hits than prompt tokens.
        rest = usage.prompt - hit if usage.prompt > hit else 0
        if usage.cache_hit is None:
            turn.unknown = rest
        else:
            turn.miss = rest
        turn.output = usage.output
        if rate:
            turn.cost = hit * rate.hit + rest * rate.miss + usage.output * rate.output
            if event.lost:
                turn.wasted = event.lost * (rate.miss - rate.hit)
    return turn


def _outcome(event: Event) -> Outcome:
    if event.status >= 400 or event.broken:
        return "failed" if event.failed() else "cancelled"
    if event.restored:
        return "mended"
    for finding in event.findings:
        if finding.mend:
            return "mended"
    return "untouched"


def _file(case: Case, kind: tuple[str, bool], groups: Groups) -> None:
    group = groups.get(kind) or groups.setdefault(kind, Group(mended=kind[1]))
    group.count += 1
    group.cases.append(case)
    del group.cases[:-MAX_CASES]


def _bounded(finding: Finding) -> Finding:
    subject, path = _clipped(finding.subject), _clipped(finding.path)
    if subject is finding.subject and path is finding.path:
        return finding
    return replace(finding, subject=subject, path=path)


def _clipped(name: str) -> str:
    """A name from the traffic, short and with nothing invisible in it."""
    return printable(name if len(name) <= MAX_NAME_CHARS else f"{name[:MAX_NAME_CHARS]}…")
