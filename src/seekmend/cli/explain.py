"""`seekmend explain`"""

from difflib import get_close_matches

import click

from seekmend.core.catalog import CODES, code_for_error
from seekmend.core.errors import InputError
from seekmend.core.lookup import as_sent, codes_mentioned, codes_named, codes_quoted
from seekmend.files import read_text
from seekmend.reports.explain import render_code, render_list

_OTHER_COMMANDS = {"INV": "inventory", "REC": "inventory", "PROBE": "probe"}


@click.command("explain", context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar='[CODE | "ERROR" | -]')
def command(words: tuple[str, ...]) -> None:
    """Explain a finding's code, or give the cause and the cure of a DeepSeek error.

    Codes of deepseek-protocol-doctor and deepseek-compat-kit work too, in any case. An error may
    be pasted with whatever your client wrapped around it, or piped in with -. With no argument,
    every code is listed.

    \b
    Example:
      seekmend explain REASONING_CONTENT_MISSING
      seekmend explain 'Thinking mode does not support this tool_choice'
      python app.py 2>&1 | seekmend explain -
    """
    if not words:
        click.echo(render_list(CODES.values()), nl=False)
        return
    text = as_sent(read_text("-") if words == ("-",) else " ".join(words))
    codes = (
        codes_named(text, CODES)
        or codes_mentioned(text, CODES)
        or code_for_error(text)
        or codes_quoted(text, CODES)
    )
    if not codes:
        raise InputError(_advice(text))
    click.echo("\n".join(map(render_code, codes)), nl=False)


def _advice(text: str) -> str:
    if len(text.split()) != 1:
        return "no rule knows this error; save the request and run `seekmend check` on it"
    family = text.upper().removeprefix("DSK_").partition("_")[0]
    if family in _OTHER_COMMANDS:
        return f"this is no rule; `seekmend {_OTHER_COMMANDS[family]}` reports and explains it"
    close = get_close_matches(text.strip().upper()[:80], CODES)
    suggestion = f"did you mean {' or '.join(close)}?" if close else "`seekmend explain` lists them"
    return f"no such code; {suggestion}"
