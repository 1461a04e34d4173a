"""Installing and removing the DSH plugin and the Agent Skill, as changes that can be shown."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.redact import printable
from seekmend.files import read_bytes, read_text, write_text
from seekmend.integrations.dsh.patch import row_of, with_row, without_row

PLUGIN = Path(__file__).with_name("dsh_plugin")
SKILL = PLUGIN / "skills" / "seekmend"


class Change(Struct, frozen=True):
    path: Path
    #: None where there is no file.
    before: str | None
    after: str | None
    #: The folder of ours that holds the file.
    folder: Path | None = None

    def describe(self) -> list[str]:
        verb = "create" if self.before is None else "remove" if self.after is None else "change"
        old, new = (row_of(text or "").splitlines() for text in (self.before, self.after))
        lines = [
            f"{verb} {self.path}",
            *(f"  - {line}" for line in old if line not in new),
            *(f"  + {line}" for line in new if line not in old),
        ]
        return [printable(line) for line in lines]

    def apply(self) -> None:
        if self.after is not None:
            write_text(self.path, self.after)
            return
        try:
            self.path.unlink()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        for folder in self.path.parents:
            if self.folder and folder.is_relative_to(self.folder):
                with suppress(OSError):  # One that still holds files stays.
                    folder.rmdir()


def plan_dsh(home: Path | None, *, install: bool) -> list[Change]:
    """DSH must never find the row without the files, so the row comes last and goes first."""
    home = (home or Path(os.environ.get("DSH_HOME") or "~/.dsh")).expanduser().absolute()
    folder, patch = home / "seekmend-plugin", home / "cordis.patch.yml"
    before = _content(patch)
    copies = list(_copies(PLUGIN, folder, install=install))
    if not install:
        after = before and (without_row(before) or ("" if patch.is_symlink() else None))
        return _real([Change(patch, before, after), *copies])
    try:
        after = with_row(before or "", str(folder / "index.js"), sys.executable)
    except InputError as error:
        raise InputError(f"{patch}: {error}") from None
    return _real([*copies, Change(patch, before, after)])


def plan_skill(folder: Path | None, *, project: bool, install: bool) -> list[Change]:
    base = Path.cwd() if project else Path.home()
    folders = [base / ".agents" / "skills"]
    if (base / ".claude").is_dir():  # Claude Code reads only its own folder.
        folders.append(base / ".claude" / "skills")
    return _real(
        [
            change
            for each in ([folder.expanduser().absolute()] if folder else folders)
            for change in _copies(SKILL, each / SKILL.name, install=install)
        ]
    )


def _copies(source: Path, target: Path, *, install: bool) -> Iterator[Change]:
    for file in sorted(filter(Path.is_file, source.rglob("*"))):
        copy = target / file.relative_to(source)
        yield Change(copy, _content(copy), read_text(file) if install else None, target)


def _content(path: Path) -> str | None:
    """Exactly as it is, with any byte order mark, so that it can be written back the same."""
    try:
        return read_bytes(path).decode() if path.exists() else None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _real(changes: list[Change]) -> list[Change]:
    return [change for change in changes if change.before != change.after]
