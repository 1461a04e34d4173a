"""Sanitizing a log, a line at a time: ours, deepseek-compat-kit's, or a plain one."""

import re
import secrets
from collections.abc import Iterable
from itertools import islice
from typing import Any, TextIO

from seekmend.saved.contents import member
from seekmend.saved.locator import parsed
from seekmend.saved.logs import own
from seekmend.saved.sanitize.bodies import Bodies, one_line

FIRST_LINES = 20
_KINDS = ("request", "response")
#: A crash leaves half a line, which the next run's first line then continues.
_LAST_RECORD = re.compile(rf'.*(\{{"(?:{own.MARK}"|type":"(?:request|response)").*)', re.S)


def is_log(lines: Iterable[str | None]) -> bool:
    records = (parsed(line or "") for line in islice(lines, FIRST_LINES))
    return any(member(each, own.MARK) or member(each, "type") in _KINDS for each in records)


def clean_log(lines: Iterable[str | None], out: TextIO) -> int:
    """Write a line for each line, so that numbers hold. Returns how many could not be read."""
    bodies, key, unread = Bodies(), secrets.token_bytes(32), 0
    for line in lines:
        if line is not None and not line.strip():
            out.write("\n")
            continue
        record = _cleaned(_record(line or ""), bodies, key)
        unread += record is None
        out.write("\n" if record is None else one_line(record) + "\n")
    return unread


def _record(line: str) -> Any:
    value = parsed(line)
    if value is None and (last := _LAST_RECORD.match(line)):
        return parsed(last[1])
    return value


def _cleaned(record: Any, bodies: Bodies, key: bytes) -> Any:
    if not isinstance(record, dict):
        return None
    if own.MARK in record:
        return own.sanitized(record, key)
    try:
        return bodies.clean(record) if record.get("type") in _KINDS else {}
    except RecursionError:
        return None
