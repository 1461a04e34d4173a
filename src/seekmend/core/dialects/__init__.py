"""A view of each of DeepSeek's three request formats, so that a rule is written once."""

from typing import Any

from seekmend.core.dialects.base import Dialect
from seekmend.core.dialects.chat import Chat
from seekmend.core.dialects.messages import Messages
from seekmend.core.dialects.responses import Responses
from seekmend.core.options import DialectName
from seekmend.core.wire import objects

CHAT, MESSAGES, RESPONSES = Chat(), Messages(), Responses()
DIALECTS: dict[DialectName, Dialect] = {"chat": CHAT, "messages": MESSAGES, "responses": RESPONSES}

_MESSAGES_FIELDS = {"system", "stop_sequences", "output_config", "anthropic_version"}
_CHAT_FIELDS = {"response_format", "stream_options", "reasoning_effort", "stop", "n"}
_CHAT_PARTS = ("image_url", "input_audio", "file")
_MESSAGES_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document")


def dialect_at(path: str) -> Dialect | None:
    """The dialect that a POST to this path speaks."""
    path = path.rstrip("/")
    if path.endswith("/chat/completions"):
        return CHAT
    *before, last = path.split("/")
    # `/threads/ID/messages` and the like are other APIs.
    if not before or before[-1] in ("", "v1", "anthropic", "beta", "api"):
        return {"messages": MESSAGES, "responses": RESPONSES}.get(last)
    return None


def dialect_of(body: dict[str, Any]) -> Dialect:
    """The dialect of a saved request, by weighing the signs of each."""
    if "messages" not in body:
        return RESPONSES if {"input", "instructions", "previous_response_id"} & set(body) else CHAT
    tools, history = objects(body.get("tools")), objects(body["messages"])
    if any(item.get("tool_calls") or "tool_call_id" in item for item in history):
        return CHAT
    blocks = [block for item in history for block in objects(item.get("content"))]
    choice = body.get("tool_choice")
    for_messages = (
        len(_MESSAGES_FIELDS & set(body))
        + str(body.get("model")).startswith("claude") * ("max_tokens" in body)
        + 2 * any("input_schema" in tool or "type" not in tool for tool in tools)
        + any(block.get("type") in _MESSAGES_BLOCKS for block in blocks)
        + any(item.get("content") == [] for item in history) * ("max_tokens" in body)
        + (isinstance(choice, dict) and choice.get("type") in ("auto", "any", "tool"))
    )
    for_chat = (
        len(_CHAT_FIELDS & set(body))
        + 4 * any("function" in tool for tool in tools)
        + any("reasoning_content" in item or "tool_calls" in item for item in history)
        + any(block.get("type") in _CHAT_PARTS for block in blocks)
        + isinstance(choice, str)
    )
    return MESSAGES if for_messages > for_chat else CHAT
