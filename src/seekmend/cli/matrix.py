"""`seekmend matrix`"""

import json
import sys

import click

from seekmend.cli.output import note, refuse_overwriting, save
from seekmend.probe.catalog import select_checks
from seekmend.probe.matrix import build_matrix, collect_reports, failed_gates
from seekmend.reports.matrix import matrix_markdown, print_matrix


@click.command("matrix")
@click.argument("names", metavar="FILE|DIR...", nargs=-1, required=True)
@click.option("--out", metavar="FILE", help="Write the matrix as JSON.")
@click.option("--markdown", "--out-md", metavar="FILE", help="Write the matrix as Markdown.")
@click.option(
    "--require",
    "--require-capabilities",
    "required",
    multiple=True,
    metavar="LIST",
    help="Exit 1 unless every report passes these checks, named as for `probe --checks`. "
    "all is basic, agent and whatever else a report tested.",
)
@click.option("--fail-on-fail", is_flag=True, help="Exit 1 if a report is FAIL.")
@click.option("--fail-on-warn", is_flag=True, help="Exit 1 if a report is WARN or FAIL.")
@click.option("--fail-on-regression", is_flag=True, help="Exit 1 if one fell below its baseline.")
def command(
    names: tuple[str, ...],
    out: str | None,
    markdown: str | None,
    required: tuple[str, ...],
    **gates: bool,
) -> None:
    """Compare probe reports, ours or deepseek-compat-kit's.

    A folder gives the reports in it. Unless a file is named, the matrix goes to standard output:
    a table on a terminal, and Markdown in a pipe.

    \b
    Example:
      seekmend matrix reports/ --require agent --fail-on-regression
    """
    refuse_overwriting(names, [out, markdown])
    # The kit's reports hold only basic and agent, and must still be able to pass `all`.
    words = [word.strip().lower() for text in required for word in text.split(",")]
    chosen = select_checks("basic,agent" if word == "all" else word for word in words)
    checks = [check.name for check in chosen]
    matrix = build_matrix(collect_reports(names), checks, require_tested="all" in words, **gates)
    if out:
        save(out, json.dumps(matrix, indent=2) + "\n")
    if markdown:
        save(markdown, matrix_markdown(matrix))
    if not (out or markdown):
        if sys.stdout.isatty():
            print_matrix(matrix)
        else:
            click.echo(matrix_markdown(matrix), nl=False)
    if failed := failed_gates(matrix):
        note(f"failed {', '.join(failed)}")
        sys.exit(1)
