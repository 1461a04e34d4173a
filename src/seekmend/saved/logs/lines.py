"""The lines of a file of any size."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

from seekmend.core.errors import InputError

#: A longer line is skipped, as it would not fit in the memory that reading a log may take.
MAX_LINE_CHARS = 16 * 2**20
_PROGRESS_CHARS = 2**20

#: Told how many bytes are read, or characters where the input is a pipe.
Progress = Callable[[int], None]


def lines(name: str | Path, progress: Progress | None = None) -> Iterator[str | None]:
    """Each line of a file, or of standard input for `-`. None for one that is too long."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as source:
            encoding = json.detect_encoding(cast(io.BufferedReader, source).peek(4)[:4])
            text = io.TextIOWrapper(source, encoding, errors="replace")
            done = told = 0
            while line := text.readline(MAX_LINE_CHARS):
                done += len(line)
                if progress and done - told > _PROGRESS_CHARS:
                    told = done
                    progress(source.tell() if source.seekable() else done)
                if len(line) < MAX_LINE_CHARS:
                    yield line
                    continue
                while line and not line.endswith("\n"):
                    line = text.readline(_PROGRESS_CHARS)
                yield None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
