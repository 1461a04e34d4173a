"""The fast path for a whole Chat reply about which no rule has anything to say.

It only recognises such a reply. Whatever it does not recognise goes to the rules.
"""

from typing import Literal

import msgspec
from msgspec import Struct

from seekmend.core.streams.arguments import WRAPPERS
from seekmend.core.streams.chat.parts import usage_in
from seekmend.core.streams.draft import markup_start
from seekmend.core.streams.reply import Call, Expected, Reply, Turn
from seekmend.core.wire import Json, decode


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
        [choice] = completion.choices
        message, tools = choice.message, expected.tools or {}
        calls = []
        for each in message.tool_calls:
            name, arguments = each.function.name, each.function.arguments
            tool, value = tools.get(name), decode(arguments)
            if tool is None or tool.name != name or tool.restore or tool.namespace or not each.id:
                return None
            if type(value) is not dict or not value.keys().isdisjoint(WRAPPERS):
                return None
            calls.append(Call(each.id, name, arguments))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    text, reasoning, finish = message.content or "", message.reasoning_content, choice.finish_reason
    if calls:
        is_sound = finish == "tool_calls" and len({call.id for call in calls}) == len(calls)
    else:
        is_sound = finish == "stop" and bool(text.strip())
    if not is_sound or markup_start(text) >= 0 or markup_start(reasoning or "") >= 0:
        return None
    field = "" if reasoning is None else "reasoning_content"
    turn = Turn(text, reasoning, field, "", calls, finish)
    return Reply([turn], usage_in(completion.usage), [], complete=True)
