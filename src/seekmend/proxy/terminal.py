"""What the proxy prints: a line a request, and each finding once a conversation."""

import os
import sys
import time

from click import style

from seekmend.core.findings import Finding
from seekmend.core.redact import printable, without_keys
from seekmend.core.tracking import Event
from seekmend.proxy.printer import Printer
from seekmend.reports.line import COLOURS
from seekmend.reports.live import finding_line

MAX_FINDINGS = 12
_MAX_NAME = 60
_CLOCK = "%H:%M:%S"
_COLOURS = COLOURS | {"mended": "green"}


class Terminal:
    def __init__(self) -> None:
        coloured = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
        self._labels = {
            word: style(word, colour) if coloured else word for word, colour in _COLOURS.items()
        }
        self._printer = Printer()
        self._lines: list[str] = []
        self._hinted: set[str] = set()

    def say(self, line: str) -> None:
        """Any thread may call this."""
        self._printer.write(f"{line}\n")

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        if lines:
            self._printer.write("\n".join(lines) + "\n")

    def show(self, events: list[Event]) -> None:
        """They are written by the next `flush`."""
        clock, lines = time.strftime(_CLOCK), self._lines
        for event in events:
            line = (
                f"{clock} {event.status} {event.dialect} {printable(event.model[:_MAX_NAME])} "
                f"{event.seconds:.2f}s [{event.conversation} #{event.turn}]"
            )
            if event.restored:
                line += f" restored {event.restored}"
            usage = event.usage
            if usage and usage.cache_hit is not None and usage.prompt:
                line += f" cache {usage.cache_hit * 100 // usage.prompt}%"
            if event.attempts > 1:
                line += f" tries {event.attempts}"
            lines.append(line)
            if event.fresh:
                self._show_findings(event.fresh)

    def show_passed(self, method: str, path: str, status: int, note: str) -> None:
        shown = without_keys(path)[:_MAX_NAME]
        self.say(printable(f"{time.strftime(_CLOCK)} {status} {method} {shown} {note}".rstrip()))

    def _show_findings(self, findings: list[Finding]) -> None:
        lines = self._lines
        for finding in findings[:MAX_FINDINGS]:
            label = self._labels["mended" if finding.mend else finding.severity]
            lines.append(f"  {label} {finding_line(finding)}")
            if finding.code not in self._hinted:
                self._hinted.add(finding.code)
                lines.append(f"    at fault: {finding.party}. What to do: {finding.hint}")
        if len(findings) > MAX_FINDINGS:
            lines.append(f"  and {len(findings) - MAX_FINDINGS} more, which the page lists")
