"""What the proxy did while a command ran, told once at its end."""

from collections import Counter

from click import style

from seekmend.core.findings import Finding
from seekmend.core.record import HUNG_UP
from seekmend.core.redact import printable
from seekmend.core.tracking.event import Event
from seekmend.core.wording import counted
from seekmend.proxy.observer import OwnBoard
from seekmend.proxy.settings import ProxySettings

NO_REQUEST = (
    "seekmend: no request came through the proxy. An address in a program's own code or settings "
    "outranks the environment; `seekmend recipes` shows what to change.\n"
)


class Summary(OwnBoard):
    """Counts as it goes, so a session of any length costs the same memory."""

    def __init__(self, settings: ProxySettings) -> None:
        super().__init__(settings)
        self._requests = self._restored = self._prompt_tokens = self._cached_tokens = 0
        self._failures: Counter[int] = Counter()
        #: By code and whether it was mended: its first case, and how many requests had one.
        self._first: dict[tuple[str, bool], Finding] = {}
        self._counts: Counter[tuple[str, bool]] = Counter()

    def add(self, event: Event) -> None:
        super().add(event)
        self._requests += 1
        self._restored += bool(event.restored)
        if event.status >= 400 and event.status != HUNG_UP:
            self._failures[event.status] += 1
        if event.usage and event.usage.cache_hit is not None:
            self._prompt_tokens += event.usage.prompt
            self._cached_tokens += event.usage.cache_hit
        told = {(f.code, bool(f.mend)): f for f in event.findings if f.mend or f.severity != "info"}
        self._first = told | self._first
        self._counts.update(told.keys())

    def text(self) -> str:
        if not self._requests:
            return NO_REQUEST
        lines = [f"seekmend: {', '.join(self._totals())}."]
        for (code, mended), count in self._counts.most_common():
            finding = self._first[code, mended]
            label = style("mended", "green") if mended else style(finding.severity, "yellow")
            detail = finding.mend or f"{finding.message} {finding.hint}"
            lines.append(f"  {label} {code} in {counted(count, 'request')}: {printable(detail)}")
        if self._counts:
            lines.append("  `seekmend explain CODE` says more.")
        return "\n".join(lines) + "\n"

    def _totals(self) -> list[str]:
        totals = [counted(self._requests, "request")]
        totals += [f"{count} failed with {status}" for status, count in self._failures.items()]
        if self._restored:
            totals.append(f"reasoning restored in {self._restored}")
        elif not any(mended for _, mended in self._counts):
            totals.append("nothing mended")
        if self._prompt_tokens:
            totals.append(f"{self._cached_tokens / self._prompt_tokens:.0%} of the prompt cached")
        return totals
