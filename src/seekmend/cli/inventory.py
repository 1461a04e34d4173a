"""`seekmend inventory`"""

import json
from pathlib import Path

import click

from seekmend.cli.flags import either, max_files_flag
from seekmend.cli.output import save
from seekmend.project.inventory import take_inventory
from seekmend.reports.project import inventory_markdown


@click.command("inventory")
@click.argument("where", metavar="[PATH]", required=False)
@click.option("--path", "-p", metavar="PATH", help="A folder or a file.  [default: .]")
@max_files_flag
@click.option("--out", metavar="FILE", help="Write the JSON here, and not to standard output.")
@click.option("--markdown", "--out-md", metavar="FILE", help="Write a Markdown report too.")
def command(
    where: str | None, path: str | None, max_files: int, out: str | None, markdown: str | None
) -> None:
    """Find a project's DeepSeek settings: clients, base URLs, models and secrets.

    Reads only PATH, respects .gitignore (but reads .env files), edits nothing, and never prints
    a secret.

    \b
    Example:
      seekmend inventory . --out inventory.json --markdown inventory.md
    """
    inventory = take_inventory(Path(either(where, path, "--path") or "."), max_files)
    text = json.dumps(inventory, indent=2) + "\n"
    if markdown:
        save(markdown, inventory_markdown(inventory))
    if out:
        save(out, text)
    else:
        click.echo(text, nl=False)
