"""`seekmend recipes`"""

import click

from seekmend.cli.flags import either
from seekmend.core.options import DEFAULT_PORT
from seekmend.project.pages import recipe_list, recipe_page
from seekmend.project.recipes import find_recipe


@click.command("recipes")
@click.argument("name", required=False)
@click.option("--target", metavar="NAME", help="The same as NAME.")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="The proxy's port, as the recipe should name it.",
)
def command(name: str | None, target: str | None, port: int) -> None:
    """Print the set-up for a client, or list the clients.

    The list says whether each recipe was run with the real client, or only read in its
    documentation.

    \b
    Example:
      seekmend recipes
      seekmend recipes opencode
    """
    name = either(name, target, "--target")
    click.echo(recipe_page(find_recipe(name), port) if name else recipe_list(), nl=False)
