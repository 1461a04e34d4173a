"""The two tools that the plugin gives the model. DSH does not validate their arguments."""

import json
from typing import Any, Literal

import msgspec

from seekmend.core.errors import InputError
from seekmend.core.offline import examine
from seekmend.core.report import Report
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.saved import inspect_stream

MAX_BYTES = 4 * 2**20


class _RequestArguments(msgspec.Struct):
    payload: dict[str, Any] | list[Any] | str
    thinking: Literal["auto", "enabled", "disabled"] | None = None


class _StreamArguments(msgspec.Struct):
    stream: str


def run_tool(name: str, arguments: Any) -> str:
    """The report, as JSON text."""
    check = _check_request if name == "deepseek_protocol_check" else _check_stream
    report = json.dumps(check(arguments).to_dict(), sort_keys=True, ensure_ascii=False)
    _within_limit(report, "report")
    return report


def _check_request(arguments: Any) -> Report:
    given = msgspec.convert(arguments, _RequestArguments)
    text = given.payload
    if not isinstance(text, str):
        text = json.dumps(text, ensure_ascii=False)
    body = _within_limit(text, "payload")
    return examine(body, source="payload", thinking=given.thinking or "auto").report


def _check_stream(arguments: Any) -> Report:
    text = msgspec.convert(arguments, _StreamArguments).stream
    _within_limit(text, "stream")
    return inspect_stream(text, source="stream", expected=Expected(), show_text=True)[0]


def _within_limit(text: str, what: str) -> bytes:
    data = text.encode("utf-8", "backslashreplace")
    if len(data) > MAX_BYTES:
        raise InputError(f"the {what} is larger than {MAX_BYTES >> 20} MiB; use the command line")
    return data
