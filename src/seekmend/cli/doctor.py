"""`seekmend doctor`"""

from pathlib import Path

import click

from seekmend.cli.flags import either, max_files_flag
from seekmend.cli.output import save
from seekmend.project.inventory import take_inventory
from seekmend.project.pages import recipe_page
from seekmend.project.recipes import find_recipe
from seekmend.reports.project import doctor_markdown


@click.command("doctor")
@click.argument("name", metavar="[TARGET]", required=False)
@click.option("--target", metavar="TARGET", help="A recipe's name, or auto for the clients found.")
@click.option("--path", "-p", metavar="PATH", help="The folder or file to scan. auto needs it.")
@max_files_flag
@click.option("--markdown", "--out-md", metavar="FILE", help="Write the report here instead.")
@click.option("--print", "also_print", is_flag=True, help="With --markdown, print it as well.")
def command(
    name: str | None,
    target: str | None,
    path: str | None,
    max_files: int,
    markdown: str | None,
    also_print: bool,
) -> None:
    """Say what is wrong in a project's settings, and how to connect its clients. Edits nothing.

    \b
    Example:
      seekmend doctor auto --path .
      seekmend doctor opencode --markdown doctor.md
    """
    target = either(name, target, "--target")
    if not target:
        raise click.UsageError("name a recipe, or find the clients with: doctor auto --path .")
    detect = target.lower() in ("auto", "detect")
    if detect and not path:
        raise click.UsageError("auto needs the folder to scan, such as --path .")
    chosen = [] if detect else [find_recipe(target)]
    inventory = take_inventory(Path(path), max_files) if path else None
    if detect and inventory:
        chosen = [find_recipe(found) for found in inventory["summary"]["detected_targets"]]
    report = doctor_markdown(inventory, [recipe_page(recipe, level=2) for recipe in chosen])
    if markdown:
        save(markdown, report)
    if also_print or not markdown:
        click.echo(report, nl=False)
