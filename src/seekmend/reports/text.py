"""Reports for a terminal. Each finding starts with `file:line:column:`, as a compiler's does."""

import json
from collections.abc import Iterator
from typing import Any

from click import style

from seekmend.core.findings import Finding
from seekmend.core.redact import printable
from seekmend.core.report import Located, Place, Report
from seekmend.core.wording import counted
from seekmend.reports.line import COLOURS, headline

OFFICIAL_ONLY = "holds only on the official host"


def render_text(results: list[Located]) -> str:
    """Coloured text; `click.echo` takes the colours out where they are not wanted."""
    return "\n".join("".join(f"{line}\n" for line in _report(*result)) for result in results)


def render_changes(result: Located, remaining: Located) -> str:
    """What `fix` changed, and then the errors that it could not mend."""
    (report, places), (unmended, _) = result, remaining
    lines = [
        _placed(report.source, place, style("mended", "green", bold=True), finding, finding.mend)
        for finding, place in zip(report.findings, places, strict=True)
    ]
    changes = counted(len(lines), "change")
    lines += _findings(*remaining)
    errors = counted(len(unmended.findings), "error")
    return "\n".join([*lines, f"{printable(report.source)}: {changes}, {errors} left\n"])


def _report(report: Report, places: list[Place]) -> Iterator[str]:
    yield from _findings(report, places)
    severities: list[str] = [finding.severity for finding in report.findings]
    counts = ", ".join(counted(severities.count(severity), severity) for severity in COLOURS)
    verdict = style("PASS", "green", bold=True) if report.ok else style("FAIL", "red", bold=True)
    yield f"{verdict} {printable(report.source)} ({report.kind}): {counts}"
    for facts in report.facts.get("entries", [report.facts]):
        yield "  " + printable(" ".join(f"{name}={_fact(value)}" for name, value in facts.items()))


def _findings(report: Report, places: list[Place]) -> Iterator[str]:
    labels = {name: style(name, colour, bold=True) for name, colour in COLOURS.items()}
    said: set[tuple[str, str]] = set()
    for finding, place in zip(report.findings, places, strict=True):
        yield _placed(report.source, place, labels[finding.severity], finding, finding.message)
        notes = [
            f"at fault: {finding.party}" + (f"; {OFFICIAL_ONLY}" if finding.official_only else ""),
            f"hint: {finding.hint}",
            finding.mend and f"seekmend's mend: {finding.mend}",
        ]
        for note in notes:
            # A fault that recurs on every turn is explained once.
            if note and (finding.code, note) not in said:
                said.add((finding.code, note))
                yield f"  {printable(note)}"


def _placed(source: str, place: Place, label: str, finding: Finding, text: str) -> str:
    entry = f" (entry {place['entry']})" if "entry" in place else ""
    rest = headline(finding, text) + entry
    return f"{printable(source)}:{place['line']}:{place['column']}: {label} {printable(rest)}"


def _fact(value: Any) -> str:
    if isinstance(value, str) and value and " " not in value:
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
