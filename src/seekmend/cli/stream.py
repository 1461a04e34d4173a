"""`seekmend stream`"""

from functools import partial
from typing import Any

import click

from seekmend.cli.offline import base_url_flag, report, report_flags
from seekmend.cli.rule_flags import rule_flags
from seekmend.saved.reading import read
from seekmend.saved.replies import answered_in, check_replies
from seekmend.saved.settings import Settings


@click.command("stream")
@report_flags
@click.option(
    "--request",
    "--tools",
    metavar="FILE",
    help="The request that was answered, or its tool list, so that calls are checked against it.",
)
@click.option("--show-text", is_flag=True, help="Put the reply's text and arguments in the report.")
@base_url_flag
@rule_flags
def command(
    files: tuple[str, ...],
    output_format: str,
    fail_on_warning: bool,
    request: str | None,
    show_text: bool,
    **settings: Any,
) -> int:
    """Explain what is wrong with saved streams. Offline, and with no key.

    A FILE holds server-sent events, one JSON chunk a line, or a whole JSON reply, in any dialect;
    also as curl -i or -v printed it, or inside a HAR export. Use - for standard input. Exits 1 on
    an error, and 2 if a file cannot be read.

    \b
    Example:
      seekmend stream reply.sse
      seekmend stream reply.sse --request request.json --show-text
    """
    if request == "-" and "-" in files:
        raise click.UsageError("standard input cannot hold both the reply and --request")
    answered = answered_in(read(request)) if request else None
    check = partial(
        check_replies, settings=Settings(**settings), answered=answered, show_text=show_text
    )
    return report(files, check, output_format, fail_on_warning)
