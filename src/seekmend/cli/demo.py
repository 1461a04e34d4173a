"""`seekmend demo`"""

import asyncio
from contextlib import suppress

import click


@click.command("demo")
@click.option("--serve", is_flag=True, help="Fill the live page with a scripted run, and serve it.")
@click.option(
    "--port",
    metavar="PORT",
    type=click.IntRange(0, 65535),
    help="The port for --serve. By default, a free one.",
)
def command(serve: bool, port: int | None) -> int:
    """Show a failing tool loop and its mend. It needs no key and no network.

    \b
    Examples:
      seekmend demo
      seekmend demo --serve
    """
    if serve:
        return _serve(port or 0)
    if port is not None:
        raise click.UsageError("--port needs --serve")

    from seekmend.launch.demo import demo

    if not asyncio.run(demo(click.echo)):
        click.echo("\nThe mend failed.", err=True)
        return 1
    click.echo("\nIt works. For your own agent: seekmend proxy, or seekmend run -- COMMAND")
    return 0


def _serve(port: int) -> int:
    from seekmend.launch.showcase import serve

    def announce(url: str) -> None:
        click.echo("Scripted agents and a fake DeepSeek. Open this page; Ctrl+C stops.", err=True)
        click.echo(url)

    with suppress(KeyboardInterrupt):
        asyncio.run(serve(port, announce))
    return 0
