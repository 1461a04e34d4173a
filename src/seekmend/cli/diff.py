"""`seekmend diff`"""

from pathlib import Path
from typing import Any

import click

from seekmend.cli.flags import prices_flag
from seekmend.cli.offline import base_url_flag, dialect_flag
from seekmend.cli.output import show, show_problems
from seekmend.cli.rule_flags import rule_flags
from seekmend.reports.diff import diff_json, diff_text
from seekmend.reports.ledger import load_prices
from seekmend.saved.comparison import compare, side_of
from seekmend.saved.reading import read
from seekmend.saved.settings import Settings


@click.command("diff")
@click.argument("earlier", metavar="A")
@click.argument("later", metavar="B")
@click.option(
    "--entries",
    nargs=2,
    type=click.IntRange(min=1),
    metavar="M N",
    help="Which request of A and of B, as `check` numbers them.  [default: the last of each]",
)
@click.option("--no-text", is_flag=True, help="Leave out the text that differs.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
)
@prices_flag
@dialect_flag
@base_url_flag
@rule_flags
def command(
    earlier: str,
    later: str,
    entries: tuple[int, int] | None,
    no_text: bool,
    output_format: str,
    prices: Path | None,
    **settings: Any,
) -> int:
    """Say where the prompt of request B stops extending that of A, and the likely cause.

    A and B are anything that `check` reads. Only what reaches the prompt counts. Exits 1 if the
    prompts differ, and 0 if one extends the other.

    \b
    Example:
      seekmend diff turn-1.json turn-2.json
      seekmend diff capture.har capture.har --entries 3 4
    """
    table, chosen = load_prices(prices), Settings(**settings)
    files = {name: read(name) for name in dict.fromkeys((earlier, later))}
    if len(files) == 1 and not entries and len(files[earlier].exchanges) > 1:
        raise click.UsageError("A and B are one file; pick two of its requests with --entries")
    first, second = entries or (None, None)
    result = compare(side_of(files[earlier], chosen, first), side_of(files[later], chosen, second))
    render = diff_json if output_format == "json" else diff_text
    show(render(result, table, show_text=not no_text))
    problems = [problem for saved in files.values() for problem in saved.problems]
    show_problems(problems)
    return 2 if problems else int(result.finding is not None)
