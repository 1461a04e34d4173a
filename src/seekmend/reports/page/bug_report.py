"""The ledger as Markdown that is safe to post: numbers, codes and our own words, and no names."""

import platform

from seekmend import __version__
from seekmend.core.prices import Prices
from seekmend.core.tracking import public
from seekmend.reports.ledger import MAX_NOTABLE_TURNS, Ledger
from seekmend.reports.markdown import code, escape, table
from seekmend.reports.page.view import ranked
from seekmend.reports.tally import Tally

_SUMS = ("Requests", "Mended", "Failed", "Hit", "Miss", "Output", "Lost", "Cost", "Cost lost")


def bug_report(ledger: Ledger) -> str:
    python = f"Python {platform.python_version()} on {platform.system()}"
    parts = [
        "# seekmend report",
        f"seekmend {__version__}, {python}. {escape(ledger.prices.caveat)} Prompts, results, "
        "reasoning, keys, addresses and names of your own are left out.",
        "## Totals",
        _totals(ledger),
        "## Findings",
        _findings(ledger) if ledger.groups else "None.",
        f"## The latest requests with a finding or a failure (at most {MAX_NOTABLE_TURNS})",
        _turns(ledger),
    ]
    return "\n\n".join(parts) + "\n"


def _totals(ledger: Ledger) -> str:
    rows = [
        [public.model_name(model), dialect, *_sums(tally, ledger.prices)]
        for (model, dialect), tally in ledger.totals().by_model.items()
    ]
    rows.append(["All", "", *_sums(ledger.total(), ledger.prices)])
    return table(["Model", "Dialect", *_SUMS], rows)


def _sums(tally: Tally, prices: Prices) -> list[object]:
    tokens = (tally.hit, tally.miss + tally.unknown, tally.output, tally.lost)
    money = (prices.money(each) if tally.priced else "" for each in (tally.cost, tally.wasted))
    return [tally.requests, tally.mended, tally.failed, *tokens, *money]


def _findings(ledger: Ledger) -> str:
    rows = []
    for group in ranked(ledger.groups):
        last = group.cases[-1].finding
        place = code(public.json_path(last.path))
        rows.append([code(last.code), group.count, last.party, place, last.message, last.mend])
    return table(["Code", "Times", "At fault", "Last seen at", "What happened", "Mend"], rows)


def _turns(ledger: Ledger) -> str:
    rows = [
        [
            *(turn.conversation, turn.turn, turn.status, turn.outcome),
            *(turn.hit, turn.miss + turn.unknown, turn.lost, ", ".join(turn.codes)),
        ]
        for turn in ledger.notable
    ]
    header = ["Conversation", "Turn", "Status", "Outcome", "Hit", "Miss", "Lost", "Findings"]
    return table(header, rows) if rows else "None."
