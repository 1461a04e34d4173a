"""Flags that several commands take, and that import nothing."""

from pathlib import Path

import click

prices_flag = click.option(
    "--prices",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Your own prices, for the estimates.",
)
max_files_flag = click.option(
    "--max-files",
    type=click.IntRange(min=1),
    default=500,
    show_default=True,
    help="Stop after reading this many files.",
)


def either(argument: str | None, option: str | None, flag: str) -> str | None:
    """A value that may be given as an argument or with a flag."""
    if argument and option and argument != option:
        raise click.UsageError(f"the argument and {flag} disagree; give only one of them")
    return argument or option
