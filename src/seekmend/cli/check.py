"""`seekmend check`"""

from typing import Any

import click

from seekmend.cli.offline import base_url_flag, dialect_flag, report, report_flags
from seekmend.cli.rule_flags import rule_flags
from seekmend.saved.requests import check_requests
from seekmend.saved.settings import Settings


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
