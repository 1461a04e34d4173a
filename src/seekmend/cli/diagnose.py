"""`seekmend diagnose`"""

import json
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import click

from seekmend.cli.flags import prices_flag
from seekmend.cli.output import note, refuse_overwriting, save, show
from seekmend.core.tracking.event import Event
from seekmend.core.wording import counted
from seekmend.reports.diagnosis import diagnosis_markdown, diagnosis_text, usage_of
from seekmend.reports.ledger import Ledger, load_prices
from seekmend.saved.logs import Log
from seekmend.saved.logs.diagnosis import Diagnosis


class _Progress:
    """One line that a terminal redraws. Anywhere else, a new line now and then."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._redraws = sys.stderr.isatty()
        self._next = time.monotonic() + 1
        self._drawn = False

    def __call__(self, done: int) -> None:
        if (now := time.monotonic()) < self._next:
            return
        self._next, self._drawn = now + (0.2 if self._redraws else 10), self._redraws
        size = 0 if self._name == "-" else Path(self._name).stat().st_size
        text = f"seekmend: read {done >> 20:,} MiB" + (f" ({done / size:.0%})" if size else "")
        click.echo(f"\r{text}" if self._redraws else text, nl=not self._redraws, err=True)

    def clear(self) -> None:
        if self._drawn:
            click.echo(f"\r{' ' * 40}\r", nl=False, err=True)


@click.command("diagnose")
@click.argument("file")
@click.option("--out", metavar="FILE", help="Write the report as JSON.")
@click.option("--markdown", "--out-md", metavar="FILE", help="Write the report as Markdown.")
@click.option("--html", metavar="FILE", help="Write the proxy's page for this log, as one file.")
@click.option("--fail-on-warn", is_flag=True, help="Exit 1 on a warning too.")
@prices_flag
def command(
    file: str,
    out: str | None,
    markdown: str | None,
    html: str | None,
    fail_on_warn: bool,
    prices: Path | None,
) -> int:
    """Find the first cause of failure in each conversation of a log, and what broke the cache.

    FILE is a log of `seekmend proxy --diagnostics-log` or of deepseek-compat-kit, or plain request
    and response lines. Use - for standard input. Exits 1 on an error, and 2 if FILE is no log.

    \b
    Example:
      seekmend diagnose proxy.jsonl --html run.html
    """
    refuse_overwriting([file], [out, markdown, html])
    ledger, progress = Ledger(load_prices(prices)), _Progress(file)
    log = Log(file, progress)
    diagnosis = Diagnosis(log)

    def events() -> Iterator[Event]:
        try:
            for step in log.steps():
                diagnosis.add(step)
                ledger.add(step.event)
                yield step.event
        finally:
            progress.clear()

    if html:
        from seekmend.reports.page import standalone

        save(html, standalone(events(), prices=ledger.prices, covers=Path(log.name).name))
    else:
        deque(events(), maxlen=0)
    report = diagnosis.report(fail_on_warn=fail_on_warn) | {"usage": usage_of(ledger)}
    if out:
        save(out, json.dumps(report, indent=2) + "\n")
    if markdown:
        save(markdown, diagnosis_markdown(report, ledger))
    show(diagnosis_text(report, ledger), err="-" in (out, markdown, html))
    if log.skipped:
        skipped = f"skipped {counted(log.skipped, 'unreadable line')}"
        note(f"{log.name}: {skipped}, first {log.first_skipped}")
    return int(report["gate"]["failed"])
