"""What the commands on saved traffic share."""

import atexit
import gc
from collections.abc import Callable
from typing import get_args

import click

from seekmend.cli.output import show, show_problems
from seekmend.cli.rule_flags import Command, with_flags
from seekmend.core.errors import InputError
from seekmend.core.options import DialectName
from seekmend.core.report import Located
from seekmend.saved.contents import Saved, checked_url
from seekmend.saved.reading import read

base_url_flag = click.option(
    "--base-url",
    metavar="URL",
    callback=lambda _context, _flag, url: None if url is None else checked_url(url),
    help="Where the request goes, whatever the file says. Nothing is sent.",
)
dialect_flag = click.option(
    "--dialect",
    type=click.Choice(get_args(DialectName)),
    help="The request's format, where neither its URL nor its fields show it.",
)
_REPORT_FLAGS = (
    click.argument("files", nargs=-1, required=True, metavar="FILE..."),
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", "sarif"]),
        default="text",
        show_default=True,
        help="JSON is one report for one file, and an array for several.",
    ),
    click.option("--fail-on-warning", is_flag=True, help="Exit 1 on a warning too."),
)


def report_flags(function: Command) -> Command:
    return with_flags(function, _REPORT_FLAGS)


def spare_the_collector() -> None:
    """It would take a quarter of an offline command's time, on objects that all stay alive."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def report(
    files: tuple[str, ...],
    check: Callable[[Saved], Located],
    output_format: str,
    fail_on_warning: bool,
) -> int:
    """Check every file, print the reports, and give the exit code."""
    spare_the_collector()
    results: list[Located] = []
    problems: list[str] = []
    for name in dict.fromkeys(files):
        try:
            saved = read(name)
            results.append(check(saved))
            problems += saved.problems
        except InputError as error:
            problems.append(str(error))
    show(_render(results, problems, output_format, as_list=len(files) > 1))
    show_problems(problems)
    failed = any(result.errors or (fail_on_warning and result.warnings) for result, _ in results)
    return 2 if problems else int(failed)


def _render(results: list[Located], problems: list[str], output_format: str, as_list: bool) -> str:
    if output_format == "json":
        from seekmend.reports.json import render_json

        return render_json(results, as_list=as_list)
    if output_format == "sarif":
        from seekmend.core.catalog import CODES
        from seekmend.reports.sarif import render_sarif

        return render_sarif(results, problems, CODES)
    from seekmend.reports.text import render_text

    return render_text(results)
