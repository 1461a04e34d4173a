"""Flags and exit codes. Each command is the `command` of its own module, loaded when it runs."""

import io
import sys
from importlib import import_module

import click

from seekmend import __version__
from seekmend.core.errors import InputError
from seekmend.core.redact import printable

COMMANDS = {
    "proxy": "Mend live traffic between an agent and DeepSeek.",
    "run": "Run a command with the proxy around it.",
    "demo": "Show a failing tool loop and its mend, with no key.",
    "check": "Explain what is wrong with saved requests.",
    "stream": "Explain what is wrong with saved streams.",
    "fix": "Print a saved request, mended.",
    "explain": "Explain a finding's code or a DeepSeek error.",
    "dsml": "Print the tool calls that a reply leaked as text.",
    "diff": "Say where two requests stop sharing the cache.",
    "diagnose": "Find the first cause of failure in a log.",
    "sanitize": "Make a log, request, stream or HAR file fit to post.",
    "lint-schema": "Say what DeepSeek refuses or changes in tool schemas.",
    "compile-schema": "Compile tool schemas for strict mode.",
    "probe": "Test whether an endpoint can carry an agent.",
    "matrix": "Compare probe reports.",
    "inventory": "Find a project's DeepSeek settings.",
    "doctor": "Say how to connect a project's clients.",
    "recipes": "Print the set-up for a client.",
    "install": "Install the DeepSeek Harness plugin or the Agent Skill.",
    "uninstall": "Remove what install added.",
    "state": "Show or clear the reasoning store.",
    "mock": "Serve a fake DeepSeek on loopback.",
}
ALIASES = {"replay": "diagnose"}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        if name not in COMMANDS:
            return super().get_command(ctx, name)
        command: click.Command = import_module(f"{__name__}.{name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    invoke_without_command=True,
)
@click.version_option(__version__, "--version", "-v", message="seekmend %(version)s")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """Make any agent work on DeepSeek, and see exactly what was changed.

    \b
    Example:
      seekmend demo
      seekmend run -- python app.py
    """
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


@cli.command("help")
@click.argument("words", nargs=-1)
def help_command(words: tuple[str, ...]) -> None:
    """Show a command's help. Example: seekmend help proxy"""
    cli.main([*words, "--help"], "seekmend", standalone_mode=False)


@cli.command("version")
def version_command() -> None:
    """Print the version. Example: seekmend version"""
    click.echo(f"seekmend {__version__}")


def main() -> None:
    """Exit 0 when fine, 1 when a gate failed, 2 on bad usage or unreadable input."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        sys.exit(cli.main(prog_name="seekmend", standalone_mode=False))
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        message = error.format_message()
    except InputError as error:
        message = str(error)
    click.echo(f"seekmend: {printable(' '.join(message.split()))}", err=True)
    sys.exit(2)
