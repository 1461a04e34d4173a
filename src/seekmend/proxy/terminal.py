"""What the proxy prints: a line a request, and each finding once a conversation."""

import os
import sys
import time

from click import style

from seekmend.core.findings import Finding
from seekmend.core.redact import printable, without_keys
from seekmend.core.tracking import Event
from seekmend.proxy.printer import Printer
from seekmend.reports.live import finding_line

MAX_FINDINGS = 12
_MAX_NAME = 60
_COLOURS = {"error": "red", "warning": "yellow", "info": "cyan", "mended": "green"}


class Terminal:
    def __init__(self) -> None:
        coloured = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
        self._labels = {
            word: style(word, colour) if coloured else word for word, colour in _COLOURS.items()
        }
        self._printer = Printer()
        self._lines: list[str] = []
        self._hinted: set[str] = set()
        self._second, self._clock = 0, ""

    def say(self, line: str) -> None:
        """Any thread may call this."""
        self._printer.write(f"{line}\n")

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        if lines:
            self._printer.write("\n".join(lines) + "\n")

    def show(self, event: Event) -> None:
        """It is written by the next `flush`."""
        line = (
            f"{self._time()} {event.status} {event.dialect} {printable(event.model[:_MAX_NAME])} "
            f"{event.seconds:.2f}s [{event.conversation} #{event.turn}]"
        )
        if event.restored:
            line += f" restored {event.restored}"
        usage = event.usage
        if usage and usage.prompt and usage.cache_hit is not None:
            line += f" cache {usage.cache_hit * 100 // usage.prompt}%"
        if event.attempts > 1:
            line += f" tries {event.attempts}"
        self._lines.append(line)
        for finding in event.fresh[:MAX_FINDINGS]:
            self._show_finding(finding)
        if len(event.fresh) > MAX_FINDINGS:
            self._lines.append(
                f"  and {len(event.fresh) - MAX_FINDINGS} more, which the page lists"
            )

    def show_passed(self, method: str, path: str, status: int, note: str) -> None:
        shown = without_keys(path)[:_MAX_NAME]
        self.say(printable(f"{self._time()} {status} {method} {shown} {note}".rstrip()))

    def _show_finding(self, finding: Finding) -> None:
        label = self._labels["mended" if finding.mend else finding.severity]
        self._lines.append(f"  {label} {finding_line(finding)}")
        if finding.code not in self._hinted:
            self._hinted.add(finding.code)
            self._lines.append(f"    at fault: {finding.party}. What to do: {finding.hint}")

    def _time(self) -> str:
        second = int(time.time())
        if second != self._second:
            self._second, self._clock = second, time.strftime("%H:%M:%S")
        return self._clock
