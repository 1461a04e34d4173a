"""Replaying a saved reply through the DSML scanner, for `seekmend dsml`."""

import json
import re
from typing import Any

import msgspec
from msgspec import Struct, structs

from seekmend.core.dsml import Outcome, Scanner, ToolCall
from seekmend.core.errors import InputError
from seekmend.core.offline import examine
from seekmend.core.options import Options
from seekmend.core.profiles import OFFICIAL
from seekmend.core.request.expected import expected_of
from seekmend.core.streams.draft import STOPS
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.saved import inspect_stream
from seekmend.saved.contents import Exchange, Saved, is_reply
from seekmend.saved.excerpts import Source
from seekmend.saved.locator import parsed
from seekmend.saved.reading import parse, read
from seekmend.saved.replies import answered_in

_MARKUP_LINE = re.compile(r"^[ \t]*</? ?[｜|‖]", re.MULTILINE)
_TEXT_FIELDS = ("content", "reasoning", "reasoning_content")
_TEXT_FIELD = re.compile(rf'"(?:{"|".join(_TEXT_FIELDS)})"\s*:')


class Message(Struct):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    finish_reason: str | None = "stop"
    tool_calls: list[dict[str, Any]] | None = None
    tools: list[dict[str, Any]] | None = None


def replay(
    file: str, tools: str | None, *, as_reasoning: bool, finish: str | None, limit: int
) -> Outcome:
    """The outcome, with all the text that is left in its `reasoning` and `content`."""
    saved = read(file)
    message, exchange = _message_in(saved, as_reasoning)
    if tools:
        exchange = answered_in(read(tools))
    elif message.tools is not None:
        exchange = answered_in(parse(Source(file, json.dumps(message.tools))))
    expected = _expected(exchange, tools or file)
    scanner = Scanner(
        {name: tool.schema for name, tool in (expected.tools or {}).items()},
        allowed=expected.allowed,
        is_echo=expected.is_echo,
        max_buffer_chars=limit,
    )
    reasoning = scanner.feed("reasoning", message.reasoning or message.reasoning_content or "")
    content = scanner.feed("content", message.content or "")
    reason = finish or message.finish_reason or ""
    outcome = scanner.finish(STOPS.get(reason), list(map(_native, message.tool_calls or ())))
    return structs.replace(
        outcome, reasoning=reasoning + outcome.reasoning, content=content + outcome.content
    )


def to_json(outcome: Outcome) -> str:
    calls = [{"name": call.name, "arguments": json.loads(call.arguments)} for call in outcome.calls]
    result = {
        "calls": calls,
        "error": outcome.error and outcome.error.message,
        "reasoning": outcome.reasoning,
        "content": outcome.content,
        "findings": [finding.code for finding in outcome.findings],
    }
    return json.dumps(result, indent=2, ensure_ascii=False)


def _expected(exchange: Exchange, name: str) -> Expected:
    if not exchange.request:
        raise InputError(f"{name}: holds no tool list; name the tools or the request with --tools")
    # The user asks for DeepSeek's reading, whatever the host and the model were called.
    reading = examine(exchange.request.encode(), url=exchange.url, profile=OFFICIAL).reading
    if not reading or not reading.request.tools.declared:
        raise InputError(f"{name}: declares no function tool with a name, so nothing can be a call")
    return expected_of(reading, Options())


def _message_in(saved: Saved, as_reasoning: bool) -> tuple[Message, Exchange]:
    """The last reply in a file, and the exchange that it belongs to."""
    name, text = saved.source.name, saved.source.text
    if "\n" not in text:  # Beside line feeds, a lone CR may be part of an argument.
        text = text.replace("\r", "\n")
    if not text.strip():
        raise InputError(f"{name}: the file is empty")
    value = parsed(text)
    if isinstance(value, dict) and not is_reply(value) and value.keys() & _TEXT_FIELDS:
        try:
            return msgspec.convert(value, Message), Exchange()
        except msgspec.ValidationError as error:
            raise InputError(f"{name}: {error}") from None
    # In saved traffic the markup is inside JSON strings, so it never begins a line.
    if not _MARKUP_LINE.search(text):
        for exchange in reversed(saved.exchanges):
            if exchange.reply and exchange.reply.text:
                return _message_of(exchange.reply.text, name), exchange
        if isinstance(value, dict | list) or _TEXT_FIELD.search(text):
            cause = f"{name}: no reply in it; expected its text alone, or as it was received"
            raise InputError(next(iter(saved.problems), cause))
    return Message(reasoning=text) if as_reasoning else Message(content=text), Exchange()


def _message_of(reply: str, name: str) -> Message:
    # Without tools, the stream rules leave all markup as it came.
    facts = inspect_stream(reply, source=name, expected=Expected(tools={}), show_text=True)[0].facts
    if len(facts["finish_reasons"]) > 1:
        raise InputError(f"{name}: the reply has several choices; give the text of one")
    return Message(
        content=facts["content"],
        reasoning=facts["reasoning_content"],
        finish_reason=next(iter(facts["finish_reasons"]), None),
        tool_calls=facts["tool_calls"],
    )


def _native(call: dict[str, Any]) -> ToolCall:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = function.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolCall(str(function.get("name")), text)
