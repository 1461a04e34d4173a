"""`seekmend sanitize`"""

import io
from collections.abc import Iterable
from pathlib import Path

import click

from seekmend.cli.offline import spare_the_collector
from seekmend.cli.output import note, refuse_overwriting, show_problems
from seekmend.core.wording import counted
from seekmend.files import replacing
from seekmend.saved.logs.lines import lines
from seekmend.saved.reading import load, parse
from seekmend.saved.sanitize.logs import FIRST_LINES, clean_log, is_log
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
    refuse_overwriting([file], [out])
    # A log may be too large to load, but only a plain file can be read twice.
    if Path(file).is_file() and is_log(lines(file)):
        return _log(file, lines(file), out)
    source = load(file)
    if is_log(source.text.split("\n", FIRST_LINES)):
        return _log(source.name, io.StringIO(source.text), out)
    spare_the_collector()
    saved = parse(source)
    text = clean_traffic(saved)
    with replacing(out or "-") as target:
        target.write(text)
    problems = [f"{problem}; left out" for problem in saved.problems]
    show_problems(problems + differences(saved, text))
    return 2 if problems else 0


def _log(name: str, log: Iterable[str | None], out: str | None) -> int:
    with replacing(out or "-") as target:
        unread = clean_log(log, target)
    if unread:
        note(f"{name}: {counted(unread, 'line')} could not be read; left blank")
    return 0
