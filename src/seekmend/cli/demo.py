"""seekmend demo"""

import asyncio

import click


@click.command("demo")
def command() -> int:
    """Show a failing tool loop and its mend. It needs no key and no network.

    \b
    Example:
      seekmend demo
    """
    from seekmend.launch.demo import demo

    if not asyncio.run(demo(click.echo)):
        click.echo("\nThe mend failed.", err=True)
        return 1
    click.echo("\nIt works. For your own agent: seekmend proxy, or seekmend run -- COMMAND")
    return 0
