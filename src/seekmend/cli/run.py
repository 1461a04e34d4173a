"""`seekmend run`"""

import os
import sys
from contextlib import suppress

import click

from seekmend.cli.output import note, show
from seekmend.cli.proxy_flags import proxy_flags
from seekmend.core.errors import InputError
from seekmend.core.keys import DEFAULT_KEY_VARIABLE
from seekmend.core.profiles import CURRENT_MODELS
from seekmend.proxy.settings import ProxySettings


def _check_key(settings: ProxySettings) -> None:
    """Say it now: later it would be a 401 inside the agent, which blames its own vendor."""
    variable = settings.key_variable
    official = settings.profile_in_force.official
    if variable is None:
        note(
            f"no key is sent: {DEFAULT_KEY_VARIABLE} goes only to DeepSeek and loopback. "
            "If this host needs one, name its variable with --upstream-api-key-env."
        )
    elif (official or settings.api_key_env) and not os.environ.get(variable, "").strip():
        raise InputError(f"{variable} is not set; export the upstream's key in it")


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1)
@click.option(
    "--model",
    metavar="NAME",
    default=CURRENT_MODELS[0],
    show_default=True,
    help="The model for the agents that it knows. Other programs name their own.",
)
@proxy_flags
def command(words: tuple[str, ...], model: str, settings: ProxySettings) -> None:
    """Run a command with the proxy around it, and say at the end what was mended.

    It knows claude, codex, opencode, cline and dsh, and points any other program at the proxy with
    OPENAI_BASE_URL and the like. No file of yours is edited, and only the proxy's own key goes
    upstream. The command keeps the terminal, and its exit code is passed on.

    \b
    Example:
      seekmend run -- claude
      seekmend run --model deepseek-v4-pro -- codex exec "fix the failing test"
      seekmend run -- python app.py
    """
    if not words:
        raise click.UsageError("name a command, as in: seekmend run -- claude")
    _check_key(settings)

    from seekmend.launch.around import run_with_proxy
    from seekmend.launch.child import CannotStart
    from seekmend.launch.summary import Summary
    from seekmend.proxy.loop import run_loop

    summary = Summary(settings)
    try:
        code = run_loop(run_with_proxy(words, settings, model, summary))
    except CannotStart as error:
        note(str(error))
        sys.exit(error.exit_code)
    # The terminal may be gone, as after SIGHUP.
    with suppress(OSError):
        show(summary.text(), err=True)
    sys.exit(code)
