"""What the page's script is given."""

from collections.abc import Iterable

from msgspec import Struct

from seekmend.core.options import DialectName
from seekmend.core.redact import printable
from seekmend.reports.ledger import MAX_CHART_TURNS, Group, Groups, Ledger
from seekmend.reports.tally import Tally, Turn

_SEVERITIES = ("error", "warning", "info")


class Summary(Struct):
    id: str
    dialect: DialectName
    model: str
    started: float
    latest: float
    tally: Tally


class Detail(Struct):
    turns: list[Turn]
    groups: list[Group]


class ModelRow(Struct):
    model: str
    dialect: DialectName
    tally: Tally


class View(Struct):
    covers: str
    currency: str
    caveat: str
    total: Tally
    #: Pairs of a status and a count, the commonest first.
    failures: list[tuple[int, int]]
    models: list[ModelRow]
    groups: list[Group]
    #: The latest first.
    conversations: list[Summary]
    forgot: bool
    details: dict[str, Detail]


def view_of(ledger: Ledger, covers: str, opened: Iterable[str]) -> View:
    """The whole ledger in brief, and the `opened` conversations turn by turn."""
    totals, kept = ledger.totals(), ledger.conversations
    return View(
        covers=printable(covers),
        currency=ledger.prices.currency,
        caveat=ledger.prices.caveat,
        total=ledger.total(),
        failures=totals.failures.most_common(),
        models=[ModelRow(*key, tally) for key, tally in sorted(totals.by_model.items())],
        groups=ranked(ledger.groups),
        conversations=[
            Summary(name, each.dialect, each.model, each.started, each.turns[-1].time, each.tally())
            for name, each in reversed(kept.items())
        ],
        forgot=ledger.forgot,
        details={
            name: Detail(kept[name].turns[-MAX_CHART_TURNS:], ranked(kept[name].groups))
            for name in opened
            if name in kept
        },
    )


def ranked(groups: Groups) -> list[Group]:
    """What is left for the user to put right comes first."""

    def rank(group: Group) -> tuple[bool, bool, int, str]:
        finding = group.cases[-1].finding
        severity = _SEVERITIES.index(finding.severity)
        return finding.severity == "info", group.mended, severity, finding.code

    return sorted(groups.values(), key=rank)
