"""Reading and writing the user's files, for every command."""

import json
import os
import shutil
import sys
from codecs import getincrementaldecoder
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from seekmend.core.errors import InputError

MAX_FILE_BYTES = 256 * 2**20


def read_bytes(name: str | Path) -> bytes:
    """The content of a file, or of standard input for `-`."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as source:
            data = source.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return data


def decode(data: bytes, name: str | Path) -> str:
    """Text from UTF-8, UTF-16 or UTF-32. A capture that is cut may end inside a character."""
    try:
        return getincrementaldecoder(json.detect_encoding(data))("surrogatepass").decode(data)
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: byte {error.start} is not UTF-8; save it as UTF-8") from None


def read_text(name: str | Path) -> str:
    return decode(read_bytes(name), name)


def read_json(name: str | Path) -> Any:
    text = read_text(name)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except ValueError:  # Python refuses to convert thousands of digits.
        raise InputError(f"{name}: a number in the JSON is too long") from None
    except RecursionError:
        raise InputError(f"{name}: the JSON is nested too deeply") from None


def shareable(path: Path) -> str:
    """A name for a report, without the folders above the current one, which may name the user."""
    whole, here = path.resolve(), Path.cwd().resolve()
    return whole.relative_to(here).as_posix() if whole.is_relative_to(here) else whole.name


@contextmanager
def replacing(name: str | Path) -> Iterator[TextIO]:
    """Write a file whole or not at all, and create its folder. `-` is standard output."""
    if name == "-":
        yield sys.stdout
        return
    path = Path(name)
    try:
        # A device or a pipe, such as /dev/stdout, can be written to but not replaced.
        with _open(path) if path.exists() and not path.is_file() else _draft_of(path) as out:
            yield out
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None


@contextmanager
def _draft_of(link: Path) -> Iterator[TextIO]:
    path = link.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _open(draft) as out:
            if path.exists():
                shutil.copymode(path, draft)
            yield out
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _open(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def write_text(name: str | Path, text: str) -> None:
    with replacing(name) as out:
        out.write(text)
