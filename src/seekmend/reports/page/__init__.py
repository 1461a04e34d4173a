"""The page: one document, whose script draws a `View` of the ledger.

The proxy's copy asks for its view; the standalone copy carries it. Style and script are inline and
pinned by hash, so nothing else can load or run, and the document needs no second request.
"""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.resources import files
from string import Template

import msgspec

from seekmend.core.prices import Prices
from seekmend.core.tracking.event import Event
from seekmend.reports.ledger import Ledger
from seekmend.reports.page.bug_report import bug_report
from seekmend.reports.page.view import view_of

_SCRIPTS = ("format.js", "chart.js", "sections.js", "main.js")


def standalone(events: Iterable[Event], *, prices: Prices | None = None, covers: str = "") -> str:
    """The page as one file that needs no server."""
    ledger = Ledger(prices or Prices.built_in())
    for event in events:
        ledger.add(event)
    view = view_of(ledger, covers, ledger.conversations)
    saved = msgspec.json.encode({"view": view, "report": bug_report(ledger)}).decode()
    # With no `<` in it, the data cannot end its element.
    return _document(_policy(connect="'none'"), saved.replace("<", "\\u003c"))


@cache
def live() -> tuple[bytes, str]:
    """The proxy's page, which holds no figures, and the policy to send with it."""
    policy = _policy(connect="'self'")
    return _document(policy, "null").encode(), f"{policy}; frame-ancestors 'none'"


def _document(policy: str, saved: str) -> str:
    return Template(_asset("page.html")).substitute(
        policy=policy, style=_asset("page.css"), script=_asset(*_SCRIPTS), saved=saved
    )


def _policy(connect: str) -> str:
    return (
        f"default-src 'none'; script-src {_pinned(_asset(*_SCRIPTS))}; "
        f"style-src {_pinned(_asset('page.css'))}; img-src data:; connect-src {connect}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _pinned(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _asset(*names: str) -> str:
    return "\n".join(files(__name__).joinpath(name).read_text("utf-8") for name in names)
