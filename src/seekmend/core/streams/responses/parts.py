"""What whole and streamed Responses replies have in common."""

from collections.abc import Iterator
from typing import Any

from seekmend.core.dsml import Channel
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.draft import STOPS, Draft
from seekmend.core.streams.reply import Call, Usage
from seekmend.core.streams.sse import number_in, object_in, text_in, write_json
from seekmend.core.wire import Json, objects

#: A response with calls ends as any other does.
ANNOUNCEMENT = "completed"
CALL_TYPES = ("function_call", "custom_tool_call")
CHANNELS: dict[str, Channel] = {"output_text": "content", "reasoning_text": "reasoning"}


def is_call(item: Json) -> bool:
    return item.get("type") in CALL_TYPES


def texts_in(item: Json, draft: Draft) -> Iterator[tuple[int, Channel, Json]]:
    """The parts of an item other than a call that hold text, each with its position."""
    kind = item.get("type")
    if kind == "reasoning":
        draft.turn.reasoning_tag = draft.turn.reasoning_tag or text_in(item.get("id"))
    elif kind != "message":
        draft.has_other = True
        return
    for position, part in enumerate(objects(item.get("content"))):
        channel = CHANNELS.get(text_in(part.get("type")))
        if channel == "reasoning":
            draft.turn.reasoning = draft.turn.reasoning or ""
        if channel:
            yield position, channel, part
        elif kind == "message":
            draft.has_other = True


def new_call(item: Json, draft: Draft) -> Fragments:
    id, name, namespace = (text_in(item.get(key)) for key in ("call_id", "name", "namespace"))
    custom = item.get("type") == "custom_tool_call"
    return draft.open_call(Fragments(id, name, item, namespace or None, custom))


def state_call(call: Fragments, item: Json, draft: Draft) -> None:
    """Take in a finished item."""
    value = item.get(arguments_key(call))
    if value is not None and type(value) is not str:
        draft.note_garbled("A call's arguments are a JSON value where its text belongs.")
        value = write_json(value).decode()
    call.stated = value or call.stated
    call.cut = item.get("status") == "incomplete"


def arguments_key(call: Fragments) -> str:
    return "input" if call.custom else "arguments"


def call_item(call: Call, fragments: Fragments) -> Json:
    item = fragments.source | {
        "type": CALL_TYPES[fragments.custom],
        "id": fragments.source.get("id") or f"{'ctc' if fragments.custom else 'fc'}_{call.id}",
        "status": "completed",
        "call_id": call.id,
        "name": call.name,
        "namespace": call.namespace,
        arguments_key(fragments): call.arguments,
    }
    if call.namespace is None:
        del item["namespace"]
    return item


def finish_of(response: Json, status: str) -> str:
    if status != "incomplete":
        return status
    reason = text_in(object_in(response.get("incomplete_details")).get("reason"))
    return reason if STOPS.get(reason) in ("length", "filter", "aborted") else status


def mark_completed(response: Json) -> None:
    response.update(status=ANNOUNCEMENT, incomplete_details=None)


def usage_in(usage: Any) -> Usage | None:
    if type(usage) is not dict:
        return None
    hits = object_in(usage.get("input_tokens_details")).get("cached_tokens")
    prompt, output = usage.get("input_tokens"), usage.get("output_tokens")
    return Usage(number_in(prompt), hits if type(hits) is int else None, number_in(output))
