"""What whole and streamed Chat replies have in common."""

from typing import Any

from seekmend.core.streams import codes
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.chat.chunks import Delta
from seekmend.core.streams.draft import Draft
from seekmend.core.streams.notes import UnreadableError
from seekmend.core.streams.reply import Call, Usage
from seekmend.core.streams.sse import number_in, object_in, text_in, write_json
from seekmend.core.wire import Json

ANNOUNCEMENT = "tool_calls"
REASONING_FIELDS = ("reasoning_content", "reasoning")
_OTHER_ANSWERS = ("refusal", "server_tool_calls", "audio", "images")


def choices_in(payload: Json) -> list[Json]:
    choices = payload.get("choices")
    if type(choices) is not list:
        if choices is None:
            return []
        raise UnreadableError(codes.CHOICES_INVALID)
    for choice in choices:
        if type(choice) is not dict:
            raise UnreadableError(codes.CHOICE_INVALID)
    return choices


def message_in(choice: Json, key: str, draft: Draft) -> Json:
    message = choice.get(key)
    if type(message) is not dict:
        if message is None:
            return {}
        raise UnreadableError(codes.DELTA_INVALID)
    if type(message.get("content")) is list or any(map(message.get, _OTHER_ANSWERS)):
        draft.has_other = True
    return message


def delta_of(message: Json) -> Delta:
    """A text of another type counts as none."""
    content, first, second = (
        text if type(text) is str else None
        for text in map(message.get, ("content", *REASONING_FIELDS))
    )
    return Delta(content, first, second, message.get("tool_calls"))


def reasoning_in(delta: Delta, draft: Draft) -> tuple[str, str | None]:
    """The field that has the reasoning, and its text. An empty one is noted too."""
    field, text = "reasoning_content", delta.reasoning_content
    if text is None or (delta.reasoning and not text):
        field, text = "reasoning", delta.reasoning
    turn = draft.turn
    if text is not None and (turn.reasoning is None or (text and not draft.reasoning.size)):
        turn.reasoning, turn.reasoning_field = "", field
    return field, text


def calls_in(delta: Delta) -> list[Json]:
    calls = delta.tool_calls or []
    if type(calls) is not list:
        raise UnreadableError(codes.TOOL_DELTAS_INVALID)
    for call in calls:
        if type(call) is not dict or type(call.get("function") or {}) is not dict:
            raise UnreadableError(codes.TOOL_DELTA_INVALID)
    return calls


def add_old_call(message: Json, draft: Draft) -> bool:
    """Whether there is any of one. Some relays put a blank `function_call` in every delta."""
    function = object_in(message.get("function_call"))
    name, value = text_in(function.get("name")), function.get("arguments") or ""
    if not (name or value):
        return False
    call = draft.old_call = draft.old_call or Fragments("", "", function)
    call.name = call.name or name
    call.pieces += draft.notes.spend([value if type(value) is str else write_json(value).decode()])
    return True


def new_call(node: Json, draft: Draft) -> Fragments:
    custom = node.get("type") == "custom"
    function = object_in(node.get("custom" if custom else "function"))
    name = text_in(function.get("name"))
    if not node.get("type"):
        draft.note_garbled("A call has no type.")
    return draft.open_call(Fragments(text_in(node.get("id")), name, node, custom=custom))


def arguments_in(node: Json, draft: Draft) -> str:
    value: Any = (node.get("function") or {}).get("arguments")
    if type(value) is str:
        return value
    if value is None:
        return text_in(object_in(node.get("custom")).get("input"))
    draft.note_garbled("A call's arguments are a JSON value where its text belongs.")
    return write_json(value).decode()


def call_object(call: Call, fragments: Fragments) -> Json:
    kind, key = ("custom", "input") if fragments.custom else ("function", "arguments")
    body = object_in(fragments.source.get(kind)) | {"name": call.name, key: call.arguments}
    return fragments.source | {"id": call.id, "type": kind, kind: body}


def usage_in(usage: Any) -> Usage | None:
    if type(usage) is not dict:
        return None
    hits = usage.get("prompt_cache_hit_tokens")
    if hits is None:
        hits = object_in(usage.get("prompt_tokens_details")).get("cached_tokens")
    prompt, output = usage.get("prompt_tokens"), usage.get("completion_tokens")
    return Usage(number_in(prompt), hits if type(hits) is int else None, number_in(output))
