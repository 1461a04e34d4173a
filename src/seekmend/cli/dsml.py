"""`seekmend dsml`"""

import signal
import sys

import click

from seekmend.core.options import MAX_BUFFER_CHARS


def serve_dsh(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from seekmend.integrations.dsh.bridge import Bridge

        # Ctrl-C reaches the whole process group, and DSH ends its own children.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        Bridge(sys.stdout.buffer).serve(sys.stdin.buffer)
        ctx.exit()


@click.command("dsml")
@click.argument("file", default="-")
@click.option(
    "--tools",
    "--request",
    metavar="FILE",
    help="The tool list, or the request that was answered, in any dialect.",
)
@click.option("--reasoning", is_flag=True, help="Read plain text as reasoning, not as content.")
@click.option(
    "--finish",
    type=click.Choice(["stop", "tool_calls", "length", "content_filter"]),
    help="How the reply ended.  [default: as the file says, or stop]",
)
@click.option(
    "--max-buffer-chars",
    type=click.IntRange(min=1),
    default=MAX_BUFFER_CHARS,
    show_default=True,
    help="How much suspected markup may be held.",
)
@click.option("--dsh-bridge", is_flag=True, hidden=True, expose_value=False, callback=serve_dsh)
def command(
    file: str, tools: str | None, reasoning: bool, finish: str | None, max_buffer_chars: int
) -> int:
    """Print, as JSON, the tool calls that a reply leaked as DSML text. Nothing is run.

    FILE, or standard input, holds the reply's text, a saved reply or stream in any dialect, or an
    object with "content", "reasoning" and "tools". Exits 1 if the reply ends in a call that is
    broken, invalid or cut.

    \b
    Example:
      seekmend dsml reply.txt --tools tools.json
      seekmend dsml --tools request.json < reply.sse
    """
    from seekmend.core.dsml import codes
    from seekmend.integrations.replay import replay, to_json

    if file == "-" and (tools == "-" or sys.stdin.isatty()):
        raise click.UsageError("name the file that holds the reply, or pipe it in")
    outcome = replay(file, tools, as_reasoning=reasoning, finish=finish, limit=max_buffer_chars)
    click.echo(to_json(outcome))
    notes = [codes.headline(finding) for finding in outcome.findings]
    click.echo("\n".join(notes) or "No tool call is leaked in this reply.", err=True)
    return int(any(each.code in (codes.INVALID.name, codes.CUT.name) for each in outcome.findings))
