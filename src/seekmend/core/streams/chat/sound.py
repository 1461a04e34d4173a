"""The fast path for a whole Chat reply about which no rule has anything to say.

It only recognises such a reply. Whatever it does not recognise goes to the rules.
"""

from typing import Literal

import msgspec
from msgspec import Struct

from seekmend.core.streams.calls import are_sound
from seekmend.core.streams.channels import markup_start
from seekmend.core.streams.chat.parts import usage_in
from seekmend.core.streams.reply import Call, Expected, Reply, Turn
from seekmend.core.streams.sse import FAULTS
from seekmend.core.wire import Json


class _Function(Struct, gc=False):
    name: str
    arguments: str


class _Call(Struct, gc=False):
    id: str
    type: Literal["function"]
    function: _Function


class _Message(Struct, gc=False, forbid_unknown_fields=True):
    role: str = ""
    content: str | None = None
    reasoning_content: str | None = None
    tool_calls: tuple[_Call, ...] = ()


class _Choice(Struct, gc=False):
    message: _Message
    finish_reason: Literal["stop", "tool_calls"]


class _Completion(Struct, gc=False):
    choices: tuple[_Choice]
    object: Literal["chat.completion"]
    usage: Json | None = None
    error: None = None
    type: None = None


_decode_completion = msgspec.json.Decoder(_Completion).decode


def sound_reply(body: bytes, expected: Expected) -> Reply | None:
    try:
        completion = _decode_completion(body)
    except FAULTS:
        return None
    [choice] = completion.choices
    message, finish = choice.message, choice.finish_reason
    text, reasoning = message.content or "", message.reasoning_content
    calls = [
        Call(each.id, each.function.name, each.function.arguments) for each in message.tool_calls
    ]
    if calls:
        is_sound = finish == "tool_calls" and are_sound(calls, expected)
    else:
        is_sound = finish == "stop" and bool(text.strip())
    if not is_sound or _may_hold_markup(text) or _may_hold_markup(reasoning or ""):
        return None
    field = "" if reasoning is None else "reasoning_content"
    turn = Turn(text, reasoning, field, "", calls, finish)
    return Reply([turn], usage_in(completion.usage), [], complete=True)


def _may_hold_markup(text: str) -> bool:
    """The text is whole, so a `<` at its end starts nothing."""
    return "<" in text and markup_start(text.rstrip("</ ")) >= 0
