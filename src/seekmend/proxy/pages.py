"""What the proxy serves of its own: the page, its figures, the report and the metrics."""

import time
from collections.abc import Mapping
from pathlib import Path

import msgspec

from seekmend.reports import page
from seekmend.reports.ledger import Ledger, load_prices
from seekmend.reports.page.bug_report import bug_report
from seekmend.reports.page.view import view_of

_PRIVATE = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Pages:
    """The server checks who is asking; this only answers."""

    def __init__(self, prices_path: Path | None, covers: str = "Since the proxy started") -> None:
        self._ledger = Ledger(load_prices(prices_path))
        self._covers = covers
        self._started = time.time_ns()
        self.add = self._ledger.add

    def get(self, path: str, query: Mapping[str, str]) -> tuple[bytes, dict[str, str]] | None:
        """The body and the response headers, or None for a path that is not ours."""
        match path:
            case "/":
                body, policy = page.live()
                headers = _headers("text/html; charset=utf-8")
                return body, headers | {"Content-Security-Policy": policy}
            case "/seekmend/view.json":
                return self._view(query), _headers("application/json")
            case "/seekmend/report.md":
                return bug_report(self._ledger).encode(), _headers("text/markdown; charset=utf-8")
            case "/metrics":
                # Most proxies are never scraped, and need not hold the library in memory.
                from seekmend.reports import metrics

                return metrics.exposition(self._ledger), _headers(metrics.CONTENT_TYPE)
        return None

    def _view(self, query: Mapping[str, str]) -> bytes:
        opened = query.get("conversation", "")
        version = f"{self._started}.{self._ledger.requests}"
        unchanged = query.get("since") == version
        view = None if unchanged else view_of(self._ledger, self._covers, [opened])
        return msgspec.json.encode({"version": version, "view": view})


def _headers(content_type: str) -> dict[str, str]:
    return {"Content-Type": content_type, **_PRIVATE}
