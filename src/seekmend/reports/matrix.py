"""A matrix of probe reports for the terminal and as Markdown."""

from collections.abc import Iterator
from typing import Any

from seekmend.core.redact import printable
from seekmend.reports.markdown import code, table
from seekmend.reports.probe import STATUS_COLOURS

_CHECK_WIDTH, _REPORT_WIDTH = 28, 13


def matrix_markdown(matrix: dict[str, Any]) -> str:
    return "\n\n".join(_sections(matrix)) + "\n"


def print_matrix(matrix: dict[str, Any]) -> None:
    """A column for each report, since a terminal has no room for a column for each check."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def cells(title: str, statuses: list[str]) -> list[Text]:
        coloured = [Text(printable(each), STATUS_COLOURS.get(each, "dim")) for each in statuses]
        return [Text(printable(title)), *coloured]

    console, names = Console(), _capabilities(matrix)
    abreast = max(1, (console.width - _CHECK_WIDTH) // _REPORT_WIDTH)
    for start in range(0, len(matrix["reports"]), abreast):
        reports = matrix["reports"][start : start + abreast]
        titles = [Column(Text(printable(report["name"])), overflow="fold") for report in reports]
        grid = Table(Column("check", no_wrap=True), *titles, box=SIMPLE_HEAD)
        for name in names:
            grid.add_row(*cells(name, [r["capabilities"].get(name, "MISSING") for r in reports]))
        grid.add_section()
        grid.add_row(*cells("overall", [report["status"] for report in reports]))
        grid.add_row(*cells("baseline", [report["baseline_status"] for report in reports]))
        console.print(grid)
    console.print(Text(_counts(matrix)))


def _capabilities(matrix: dict[str, Any]) -> list[str]:
    tested = [name for report in matrix["reports"] for name in report["capabilities"]]
    return list(dict.fromkeys(tested + matrix["gate"]["required_capabilities"]))


def _counts(matrix: dict[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')}: {n}" for name, n in matrix["summary"].items())


def _sections(matrix: dict[str, Any]) -> Iterator[str]:
    reports, names = matrix["reports"], _capabilities(matrix)
    yield "# Endpoint matrix"
    yield f"{_counts(matrix).capitalize()}. Generated {matrix['generated_at']}."
    yield table(
        ["Name", "Endpoint", "Profile", "Model", "Overall", *names, "Baseline"],
        [
            [
                report["name"],
                code(report["endpoint"] or ""),
                report["profile"] or "",
                code(report["model"] or ""),
                report["status"],
                *(report["capabilities"].get(name, "MISSING") for name in names),
                report["baseline_status"],
            ]
            for report in reports
        ],
    )
    yield "MISSING: that run left the check out. SKIP: it could not be tested."
    if matrix["summary"]["required_failures"]:
        yield "## Required, and not passed"
        yield table(
            ["Name", "Check", "Status"],
            [
                [report["name"], code(failure["capability"]), failure["status"]]
                for report in reports
                for failure in report["required_failures"]
            ],
        )
