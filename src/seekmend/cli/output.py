"""What commands print and write."""

import os
from contextlib import suppress
from pathlib import Path

import click

from seekmend.core.redact import printable
from seekmend.files import write_text


def show(text: str, *, err: bool = False) -> None:
    click.echo(text, nl=False, err=err, color=False if os.environ.get("NO_COLOR") else None)


def note(text: str) -> None:
    click.echo(f"seekmend: {printable(text)}", err=True)


def show_problems(problems: list[str]) -> None:
    for problem in problems:
        note(problem)


def save(name: str, text: str) -> None:
    write_text(name, text)
    note(f"wrote {name}")


def refuse_same_file(file: str, out: str | None, advice: str) -> None:
    with suppress(OSError):  # a file that is not there cannot be overwritten
        if out and Path(out).samefile(file):
            raise click.UsageError(f"--out is the input itself; {advice}")
