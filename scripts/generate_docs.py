"""Write the pages of the manual that are made from the program: python scripts/generate_docs.py"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from seekmend.cli import cli
from seekmend.core.catalog import CODES
from seekmend.core.findings import Code
from seekmend.files import write_text
from seekmend.project.pages import clients_page
from seekmend.reports.explain import traits
from seekmend.reports.markdown import fenced

DOCS = Path(__file__).resolve().parent.parent / "docs"
NOTICE = "<!-- Made by `python scripts/generate_docs.py`. Edit the source, not this page. -->\n\n"
HELP_WIDTH = 96

RULES_INTRO = """\
# Rules

The proxy, the SDK transport, `check`, `stream` and `fix` share these rules. \
`seekmend explain CODE` prints one, and `--ignore CODE` turns one off.

An **error** means that the host refuses the request or that the reply is unusable. \
A **warning** means that the traffic goes through, but not as the client may believe. \
An **info** needs no action. A rule may give one case another severity than its usual one.
"""


def rules_page() -> str:
    return "\n".join([RULES_INTRO, *(_rule(CODES[name]) for name in sorted(CODES))])


def _rule(code: Code) -> str:
    paragraphs = [
        f"**{code.summary}** ({traits(code)})",
        code.explanation,
        f"What to do: {code.hint}",
    ]
    # Outside code spans, `<` would open a tag.
    body = re.sub("(`[^`]*`)|<", lambda part: part[1] or "&lt;", "\n\n".join(paragraphs))
    return f"## {code.name}\n\n{body}\n"


def help_texts(context: click.Context) -> Iterator[tuple[str, str]]:
    """The name and the help of a command, and of every command below it."""
    yield context.command_path, context.get_help()
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            command = group.get_command(context, name)
            assert command
            yield from help_texts(click.Context(command, context, name))


def every_help() -> dict[str, str]:
    top = click.Context(cli, None, "seekmend", terminal_width=HELP_WIDTH, **cli.context_settings)
    return dict(help_texts(top))


def commands_page() -> str:
    intro = (
        "# Commands\n\nData goes to standard output and notes to standard error. A command exits "
        "0 when all is well, 1 when a check or gate fails, and 2 on bad usage or bad input.\n"
    )
    sections = (f"## {name}\n\n{fenced(text, 'text')}\n" for name, text in every_help().items())
    return "\n".join([intro, *sections])


PAGES: dict[str, Callable[[], str]] = {
    "rules.md": rules_page,
    "clients.md": clients_page,
    "commands.md": commands_page,
}


def page(name: str) -> str:
    return NOTICE + PAGES[name]()


if __name__ == "__main__":
    for name in PAGES:
        write_text(DOCS / name, page(name))
