"""What whole and streamed Messages replies have in common."""

from seekmend.core.dsml import Channel
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.draft import Draft
from seekmend.core.streams.reply import Call, Usage
from seekmend.core.streams.sse import number_in, text_in, write_json
from seekmend.core.wire import Json

ANNOUNCEMENT = "tool_use"
#: A block of one of these types has its text under the key of the same name.
CHANNELS: dict[str, Channel] = {"text": "content", "thinking": "reasoning"}
_PROMPT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def note_block(block: Json, draft: Draft) -> str:
    """The block's type."""
    kind = text_in(block.get("type"))
    if kind == "thinking":
        draft.turn.reasoning = draft.turn.reasoning or ""
        draft.turn.reasoning_tag = text_in(block.get("signature"))
    elif kind not in ("text", "tool_use", "redacted_thinking"):
        draft.has_other = True
    return kind


def new_call(block: Json, draft: Draft) -> Fragments:
    return draft.open_call(Fragments(text_in(block.get("id")), text_in(block.get("name")), block))


def input_text(block: Json) -> str:
    return write_json(block.get("input")).decode()


def call_block(call: Call, fragments: Fragments, value: object) -> Json:
    return fragments.source | {"type": "tool_use", "id": call.id, "name": call.name, "input": value}


def usage_in(usage: Json) -> Usage | None:
    if not usage:
        return None
    hits = usage.get("cache_read_input_tokens")
    prompt = sum(map(number_in, map(usage.get, _PROMPT_COUNTS)))
    return Usage(prompt, hits if type(hits) is int else None, number_in(usage.get("output_tokens")))
