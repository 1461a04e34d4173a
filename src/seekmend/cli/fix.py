"""`seekmend fix`"""

from typing import Any

import click

from seekmend.cli.offline import base_url_flag, dialect_flag, spare_the_collector
from seekmend.cli.output import refuse_overwriting, show, show_problems
from seekmend.cli.rule_flags import rule_flags
from seekmend.core.errors import InputError
from seekmend.files import write_text
from seekmend.reports.text import render_changes
from seekmend.saved.reading import read
from seekmend.saved.requests import mend_requests
from seekmend.saved.settings import Settings


@click.command("fix")
@click.argument("file")
@click.option("-o", "--out", metavar="FILE", help="Write the mended request here.")
@click.option("--in-place", is_flag=True, help="Replace FILE, if it holds a request and no more.")
@click.option(
    "--entry",
    type=click.IntRange(min=1),
    metavar="N",
    help="Mend only this entry of a HAR file or log, as `check` numbers them.",
)
@dialect_flag
@base_url_flag
@rule_flags
def command(file: str, out: str | None, in_place: bool, entry: int | None, **settings: Any) -> int:
    """Print a saved request, mended, and list the changes on standard error.

    FILE is anything that `check` reads; several requests come out one a line. No reasoning,
    arguments or results are made up. Exits 1 if errors remain.

    \b
    Example:
      seekmend fix request.json > mended.json
      seekmend fix capture.har --entry 3 -o mended.json
    """
    if in_place and (out or file == "-"):
        raise click.UsageError("--in-place needs a file, and cannot go with --out")
    refuse_overwriting([file], [out], "use --in-place to replace it")
    spare_the_collector()
    saved = read(file)
    mended = mend_requests(saved, Settings(**settings), entry)
    if in_place and saved.form != "json":
        raise InputError(f"{file}: --in-place would lose all but the request; use --out")
    if in_place:
        if mended.changed:
            write_text(file, mended.text)
    elif out and out != "-":
        write_text(out, mended.text)
    else:
        click.echo(mended.text.encode(), nl=False)
    show(render_changes(mended.changes, mended.remaining), err=True)
    show_problems(saved.problems)
    return 2 if saved.problems else int(not mended.remaining[0].ok)
