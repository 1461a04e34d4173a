"""What commands print and write."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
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
    if name != "-":
        note(f"wrote {name}")


def refuse_overwriting(
    inputs: Iterable[str], outputs: Iterable[str | None], advice: str = "name another file"
) -> None:
    for name, out in product(inputs, filter(None, outputs)):
        with suppress(OSError):  # a file that is not there cannot be overwritten
            if Path(out).samefile(name):
                raise click.UsageError(f"writing {out} would overwrite the input; {advice}")
