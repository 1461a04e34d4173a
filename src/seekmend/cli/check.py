"""`seekmend check`, and the flags and output that `stream` and `fix` share with it."""

import atexit
import gc
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from seekmend.cli.rule_flags import rule_flags
from seekmend.core.errors import InputError
from seekmend.core.options import DialectName
from seekmend.core.redact import printable
from seekmend.core.report import Located
from seekmend.saved.contents import Saved, checked_url
from seekmend.saved.reading import read
from seekmend.saved.requests import check_requests
from seekmend.saved.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])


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


def report_flags(function: Function) -> Function:
    for flag in (
        click.option("--fail-on-warning", is_flag=True, help="Exit 1 on a warning too."),
        click.option(
            "--format",
            "output_format",
            type=click.Choice(["text", "json", "sarif"]),
            default="text",
            show_default=True,
            help="JSON is one report for one file, and an array for several.",
        ),
        click.argument("files", nargs=-1, required=True, metavar="FILE..."),
    ):
        function = flag(function)
    return function


def spare_the_collector() -> None:
    """It would take a quarter of an offline command's time, on objects that all stay alive."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def show(text: str, *, err: bool = False) -> None:
    click.echo(text, nl=False, err=err, color=False if os.environ.get("NO_COLOR") else None)


def show_problems(problems: list[str]) -> None:
    for problem in problems:
        click.echo(f"seekmend: {printable(problem)}", err=True)


def refuse_same_file(file: str, out: str | None, advice: str) -> None:
    with suppress(OSError):  # a file that is not there cannot be overwritten
        if out and Path(out).samefile(file):
            raise click.UsageError(f"--out is the input itself; {advice}")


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


@click.command("check")
@report_flags
@click.option(
    "--thinking",
    type=click.Choice(["auto", "enabled", "disabled"]),
    default="auto",
    show_default=True,
    help="Judge as if thinking were on or off, whatever the request says.",
)
@dialect_flag
@base_url_flag
@rule_flags
def command(
    files: tuple[str, ...], output_format: str, fail_on_warning: bool, **settings: Any
) -> int:
    """Explain what is wrong with saved requests. Offline, and with no key.

    A FILE holds a Chat, Messages or Responses request, a bare messages array, a HAR export, a
    curl command, a log with requests in it, or a conversation of DeepSeek Harness. Use - for
    standard input. Exits 1 on an error, and 2 if a file cannot be read.

    \b
    Example:
      seekmend check request.json
      seekmend check --format sarif captures/*.har > seekmend.sarif
    """
    chosen = Settings(**settings)
    return report(
        files, lambda saved: check_requests(saved, chosen), output_format, fail_on_warning
    )
