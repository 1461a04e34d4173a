"""What whole and streamed Chat replies have in common."""

from typing import Any

from seekmend.core.streams import codes
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.draft import Draft
from seekmend.core.streams.notes import UnreadableError
from seekmend.core.streams.reply import Call, Usage
from seekmend.core.streams.sse import number_in, object_in, text_in, write_json
from seekmend.core.wire import Json

ANNOUNCEMENT = "tool_calls"
REASONING_FIELDS = ("reasoning_content", "reasoning")
_OTHER_ANSWERS = ("refusal", "function_call", "server_tool_calls", "audio", "images")
_USUAL_FIELDS = {"role", "content", "tool_calls", *REASONING_FIELDS}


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
    if type(message.get("content")) is list or (
        not _USUAL_FIELDS.issuperset(message) and any(map(message.get, _OTHER_ANSWERS))
    ):
        draft.has_other = True
    return message


def reasoning_field(message: Json, draft: Draft) -> str | None:
    """The field that has this message's reasoning. An empty one is noted too."""
    turn = draft.turn
    for field in REASONING_FIELDS:
        if type(text := message.get(field)) is str:
            if turn.reasoning is None or (text and not draft.reasoning.size):
                turn.reasoning, turn.reasoning_field = "", field
            if text:
                return field
    return None


def calls_in(message: Json) -> list[Json]:
    calls = message.get("tool_calls")
    if not calls:
        return []
    if type(calls) is not list:
        raise UnreadableError(codes.TOOL_DELTAS_INVALID)
    for call in calls:
        if type(call) is not dict or type(call.get("function") or {}) is not dict:
            raise UnreadableError(codes.TOOL_DELTA_INVALID)
    return calls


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
