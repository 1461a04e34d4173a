"""`seekmend state`"""

import json
from contextlib import closing

import click

from seekmend.core.errors import InputError
from seekmend.core.redact import printable
from seekmend.store import Stats, StoreError, open_store


@click.command("state")
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
@click.option(
    "--state",
    "location",
    metavar="PATH|URL",
    help="A file or a redis:// URL. Default: SEEKMEND_STATE, else your state folder.",
)
@click.option("--clear", is_flag=True, help="The same as the action clear.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
def command(action: str, location: str | None, clear: bool, form: str, as_json: bool) -> None:
    """Show or clear the reasoning store. Both are safe while a proxy uses it.

    \b
    Example:
      seekmend state
      seekmend state clear --state ./state.db
    """
    clear = clear or action == "clear"
    try:
        with closing(open_store(location)) as store:
            if clear:
                store.clear()
            stats = store.stats()
    except StoreError as error:
        raise InputError(str(error)) from None
    if stats.location == "memory":
        click.echo("A memory store lives inside its proxy, and ends with it.", err=True)
    elif clear:
        click.echo(f"Cleared {printable(stats.location)}", err=True)
    click.echo(json.dumps(stats._asdict(), indent=2) if as_json or form == "json" else _text(stats))


def _text(stats: Stats) -> str:
    limit = f"limit {stats.max_bytes / 2**20:,.0f} MiB" if stats.max_bytes else "no limit"
    return (
        f"location  {printable(stats.location)}\n"
        f"format    {stats.format}\n"
        f"entries   {stats.entries:,}\n"
        f"size      {stats.bytes / 2**20:,.2f} MiB ({limit})\n"
        f"kept for  {stats.ttl / 86400:g} days after last use, unless the proxy is told otherwise"
    )
