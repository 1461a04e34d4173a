"""`seekmend sanitize`."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TextIO

import click

from seekmend.cli.check import read_file, refuse_same_file, show_problems
from seekmend.files import replacing
from seekmend.saved.sanitize.traffic import clean_traffic, differences


@click.command("sanitize")
@click.argument("file")
@click.option("-o", "--out", metavar="FILE", help="Write the copy here, not to standard output.")
def command(file: str, out: str | None) -> int:
    """Make a copy of a log, request, stream or HAR file that is fit to post in public.

    A known list of structure is kept. Prompts, reasoning, arguments, results, names and ids become
    stand-ins that cannot be guessed back, and headers are dropped. `check`, `stream` and
    `diagnose` find in the copy what they find in FILE.

    \b
    Example:
      seekmend sanitize capture.har --out public.har
      seekmend sanitize proxy.jsonl --out public.jsonl
    """
    refuse_same_file(file, out, "name another file, to keep the original")
    saved = read_file(file)
    text = clean_traffic(saved)
    with _writing(out) as target:
        target.write(text)
    problems = [f"{problem}; left out" for problem in saved.problems]
    show_problems(problems + differences(saved, text))
    return 2 if problems else 0


def _writing(out: str | None) -> AbstractContextManager[TextIO]:
    return replacing(out) if out and out != "-" else nullcontext(sys.stdout)
