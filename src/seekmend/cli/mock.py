"""`seekmend mock`"""

import os
import signal
import time

import click

from seekmend.core.errors import InputError
from seekmend.core.redact import printable
from seekmend.testing.faults import FAULTS


class _Command(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Faults"):
            formatter.write_dl(list(FAULTS.items()))


@click.command("mock", cls=_Command)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8788, help="8788; 0 takes a free one."
)
@click.option(
    "--fault", "faults", multiple=True, metavar="NAME[,NAME]", help="Repeatable; see below."
)
@click.option("--script", "script_file", metavar="FILE", help="A JSON list of replies, in order.")
@click.option("--by-step", "stepwise", is_flag=True, help="Pick the reply by the history's length.")
@click.option("--api-key", metavar="KEY", help="Accept only this made-up key. By default, any.")
@click.option("--recall", is_flag=True, help="Find missing reasoning by call id, as when warm.")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Serve this name too.")
@click.option("--pace-ms", type=click.IntRange(0), default=0, help="Pause before each event.")
def command(
    port: int,
    faults: tuple[str, ...],
    script_file: str | None,
    stepwise: bool,
    api_key: str | None,
    recall: bool,
    models: tuple[str, ...],
    pace_ms: int,
) -> None:
    """Serve a fake DeepSeek on loopback, until Ctrl-C.

    It speaks Chat Completions, Messages and Responses, and refuses what DeepSeek refuses. Its URL
    goes to standard output, and a line a request to standard error.

    \b
    Example:
      seekmend mock --port 8788 --fault dsml
      seekmend proxy --upstream http://127.0.0.1:8788
    """
    from seekmend.testing.script import Request, by_step, load_script
    from seekmend.testing.server import FakeDeepSeek

    def show(request: Request) -> None:
        line = f"{request.status} {request.method} {request.path} {request.error or ''}"
        click.echo(printable(line.rstrip()), err=True)
        fake.requests.clear()

    if stepwise and not script_file:
        raise InputError("--by-step needs --script")
    replies = load_script(script_file) if script_file else []
    fake = FakeDeepSeek(
        by_step(replies) if stepwise else replies,
        faults=[name.strip() for names in faults for name in names.split(",")],
        api_key=api_key,
        recall=recall,
        extra_models=models,
        pace=pace_ms / 1000,
        port=port,
        on_answered=show,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with fake:
            click.echo(fake.url)
            click.echo(f"Fake DeepSeek. Messages clients use {fake.url}/anthropic", err=True)
            while True:
                time.sleep(3600)
    except KeyboardInterrupt:
        pass
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
