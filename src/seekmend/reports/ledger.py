"""The figures behind the page and the metrics.

Totals cover every request. Detail is kept for recent conversations only, so memory is bounded.
`Ledger.add` runs once a request in the proxy, so it only files a turn. Turns are added up many at a
time: when somebody asks, or before they would pile up.
"""

from collections import Counter, OrderedDict, deque
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from seekmend.core.findings import Finding
from seekmend.core.options import DialectName
from seekmend.core.prices import Prices, Rate
from seekmend.core.redact import printable
from seekmend.core.tracking.event import Event, spoils_reply
from seekmend.core.tracking.public import OTHER_MODEL
from seekmend.files import read_text
from seekmend.reports.tally import Histogram, Tally, Turn, summed, tally_of, turn_of

MAX_CONVERSATIONS = 200
#: In all conversations, and in one.
MAX_TURNS, MAX_CHART_TURNS = 10_000, 500
MAX_NOTABLE_TURNS = 50
MAX_CASES = 5
#: Clients choose model names, so those without a price share a few places.
MAX_UNPRICED_MODELS = 20
MAX_NAME_CHARS = 120
_SETTLE_EVERY = 512


def load_prices(path: Path | None) -> Prices:
    """The user's table, or the built-in one."""
    return Prices.built_in() if path is None else Prices.parse(read_text(path), path)


class Case(Struct, gc=False):
    conversation: str
    turn: int
    finding: Finding


class Group(Struct, gc=False):
    """The findings of one code that were mended, or those that were not."""

    mended: bool
    count: int
    #: The latest, oldest first.
    cases: list[Case]


Groups = dict[tuple[str, bool], Group]


class Conversation(Struct, gc=False):
    dialect: DialectName
    started: float
    model: str = ""
    groups: Groups = {}
    #: The latest, and never none.
    turns: list[Turn] = []
    #: The sums of the turns that were dropped, and of the first `_counted` of those kept.
    _tally: Tally = Tally()
    _counted: int = 0

    def tally(self) -> Tally:
        if uncounted := self.turns[self._counted :]:
            self._tally, self._counted = summed(self._tally, tally_of(uncounted)), len(self.turns)
        return self._tally

    def shorten(self, count: int) -> None:
        self.tally()
        del self.turns[:-count]
        self._counted = count


class Totals(Struct):
    by_model: dict[tuple[str, DialectName], Tally]
    #: By status.
    failures: Counter[int]
    seconds: Histogram
    first_token: Histogram

    def add(self, model: tuple[str, DialectName], turns: list[Turn]) -> None:
        self.by_model[model] = summed(self.by_model.get(model, Tally()), tally_of(turns))
        self.failures.update([turn.status for turn in turns if turn.outcome == "failed"])
        self.seconds.add([turn.seconds for turn in turns])
        self.first_token.add([turn.first_token for turn in turns if turn.first_token is not None])


class _Bill(Struct, gc=False):
    """The turns of one model in one dialect and hour that are not in the totals yet."""

    model: str
    billed_as: tuple[str, DialectName]
    rate: Rate | None
    turns: list[Turn] = []


class Ledger:
    def __init__(self, prices: Prices) -> None:
        self.prices = prices
        self.requests = 0
        self.groups: Groups = {}
        #: The least recently active first.
        self.conversations: OrderedDict[str, Conversation] = OrderedDict()
        #: The latest turns with a finding or a failure.
        self.notable: deque[Turn] = deque(maxlen=MAX_NOTABLE_TURNS)
        #: Whether a conversation has had to make room.
        self.forgot = False
        self._totals = Totals({}, Counter(), Histogram(Counter()), Histogram(Counter()))
        self._bills: dict[tuple[str, DialectName, float], _Bill] = {}
        self._unpriced_models: set[str] = set()

    def add(self, event: Event) -> None:
        key = (event.model[: MAX_NAME_CHARS + 1], event.dialect, event.time // 3600)
        bill = self._bills.get(key) or self._new_bill(key)
        conversation = self.conversations.get(event.conversation) or self._new_conversation(event)
        self.conversations.move_to_end(event.conversation)
        turn = turn_of(event, bill.rate)
        bill.turns.append(turn)
        conversation.turns.append(turn)
        conversation.model = bill.model
        if event.happened or turn.outcome == "failed":
            self._note(turn, event.happened, conversation)
        self.requests += 1
        if not self.requests % _SETTLE_EVERY:
            self.totals()
            self._drop_old_turns()

    def totals(self) -> Totals:
        for bill in self._bills.values():
            self._totals.add(bill.billed_as, bill.turns)
        self._bills.clear()
        return self._totals

    def total(self) -> Tally:
        return summed(*self.totals().by_model.values())

    def _note(self, turn: Turn, findings: list[Finding], conversation: Conversation) -> None:
        self.notable.append(turn)
        for finding in findings:
            if finding.code not in turn.codes:
                turn.codes += (finding.code,)
            # To end a spoilt reply with an error is an edit, but no cure.
            mended = bool(finding.mend) and not (turn.outcome == "failed" and spoils_reply(finding))
            case, kind = (
                Case(turn.conversation, turn.turn, _bounded(finding)),
                (finding.code, mended),
            )
            for groups in (self.groups, conversation.groups):
                if group := groups.get(kind):
                    group.count += 1
                    group.cases.append(case)
                    del group.cases[:-MAX_CASES]
                else:
                    groups[kind] = Group(mended, 1, [case])

    def _drop_old_turns(self) -> None:
        """The conversations have equal shares of the room, and long ones take what others leave."""
        longest_first = sorted(self.conversations.values(), key=lambda each: -len(each.turns))
        room = MAX_TURNS
        while longest_first:
            share = min(room // len(longest_first), MAX_CHART_TURNS)
            conversation = longest_first.pop()
            if len(conversation.turns) > share:
                conversation.shorten(share)
            room -= len(conversation.turns)

    def _new_conversation(self, event: Event) -> Conversation:
        if len(self.conversations) >= MAX_CONVERSATIONS:
            self.conversations.popitem(last=False)
            self.forgot = True
        conversation = Conversation(event.dialect, event.time)
        self.conversations[event.conversation] = conversation
        return conversation

    def _new_bill(self, key: tuple[str, DialectName, float]) -> _Bill:
        model, dialect, hour = key
        shown = _clipped(model)
        name = self.prices.billed_as(model)
        if name is None:
            if len(self._unpriced_models) < MAX_UNPRICED_MODELS:
                self._unpriced_models.add(shown)
            name = shown if shown in self._unpriced_models else OTHER_MODEL
        bill = self._bills[key] = _Bill(
            shown, (name, dialect), self.prices.rate(model, hour * 3600)
        )
        return bill


def _bounded(finding: Finding) -> Finding:
    subject, path = _clipped(finding.subject), _clipped(finding.path)
    if subject is finding.subject and path is finding.path:
        return finding
    return replace(finding, subject=subject, path=path)


def _clipped(name: str) -> str:
    """A name from the traffic, short and with nothing invisible in it."""
    return printable(name if len(name) <= MAX_NAME_CHARS else f"{name[:MAX_NAME_CHARS]}…")
