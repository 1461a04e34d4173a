"""Husks that compaction leaves, fields of the wrong type, and blocks out of order."""

from seekmend.core.dialects.base import objects_in
from seekmend.core.findings import Code
from seekmend.core.request.audit import Item
from seekmend.core.rules.field_types import FIELD_TYPE, as_string
from seekmend.core.wire import as_text

MESSAGE_EMPTY = Code(
    "MESSAGE_EMPTY",
    "error",
    "client",
    "The message has neither content nor calls.",
    "Compaction and cancelled replies leave such husks. One that holds nothing at all is removed. "
    "One that holds reasoning, or stands for the user, gets empty text.",
    "Do not store empty messages.",
    (r"content or tool_calls must be set", r"all messages must have non-empty content"),
)
BLOCK_ORDER = Code(
    "BLOCK_ORDER",
    "error",
    "client",
    "Text stands between a tool call and its result.",
    "In Messages, `tool_use` blocks must end their message and `tool_result` blocks must open the "
    "next. DeepSeek reports the result as missing although it is there. The blocks are put in "
    "that order.",
    "Put text before the calls, and after the results.",
)

_SPOKEN = ("text", "image", "document")


def check_fields(item: Item) -> None:
    value, dialect = item.value, item.dialect
    if dialect.name == "chat":
        as_string(item, "", value, "name")
        as_string(item, "", value, "reasoning_content")
    elif dialect.name == "messages":
        for index, block in objects_in(value.get("content")):
            if block.get("type") == "thinking":
                as_string(item, f".content[{index}]", block, "thinking", required=True)
                as_string(item, f".content[{index}]", block, "signature")
    elif value.get("type") == "reasoning":
        _check_reasoning_item(item)
    elif value.get("type") == "custom_tool_call":
        as_string(item, "", value, "input", required=True)
    elif not isinstance(value.get("type", ""), str):
        _check_item_type(item)
    for call in dialect.calls(value):
        as_string(item, call.path, call.node, dialect.call_id)
    for result in dialect.results(value):
        as_string(item, result.path, result.node, dialect.result_id)


def _check_reasoning_item(item: Item) -> None:
    content = item.value.get("content")
    parts = content if isinstance(content, list) else [] if content is None else [content]
    texts = [part.get("text") if isinstance(part, dict) else None for part in parts]
    fits = content is None or (parts is content and all(isinstance(text, str) for text in texts))
    if not fits and item.mends(FIELD_TYPE, ".content", "made it a `reasoning_text` part"):
        said = [part.get("text") if isinstance(part, dict) else part for part in parts]
        text = "\n".join(as_text(each) for each in said if each is not None)
        item.dialect.set_reasoning(item.value, text, "", ())


def _check_item_type(item: Item) -> None:
    if item.value["type"] is not None:
        item.report(FIELD_TYPE, ".type")
    elif item.mends(FIELD_TYPE, ".type", "removed the null"):
        del item.value["type"]


def check_block_order(item: Item) -> None:
    blocks = item.value.get("content")
    if not item.dialect.results_share_item or type(blocks) is not list or len(blocks) < 2:
        return
    kinds = [block.get("type") if type(block) is dict else None for block in blocks]
    if item.value.get("role") == "user":
        late = [kind != "tool_result" for kind in kinds]
    elif "tool_use" in kinds and any(kind in _SPOKEN for kind in kinds[kinds.index("tool_use") :]):
        late = [kind == "tool_use" for kind in kinds]
    else:
        return
    if late != sorted(late) and item.mends(BLOCK_ORDER, ".content", "reordered the blocks"):
        item.value["content"] = [
            blocks[at] for at in sorted(range(len(late)), key=late.__getitem__)
        ]


def check_husk(item: Item) -> None:
    value, dialect = item.value, item.dialect
    is_assistant = value.get("role") == "assistant"
    if dialect.name == "chat":
        empty = is_assistant and value.get("content") is None and value.get("tool_calls") is None
    else:
        empty = dialect.results_share_item and value.get("content") == []
    if not empty or value.get("role") == "system":
        return
    said = value.get("refusal")
    thought = any(value.get(field) for field in item.setting.profile.reasoning_fields)
    if not is_assistant or said or thought or value.get("prefix"):
        mend = "gave it its refusal as text" if said else "set empty text"
        if item.mends(MESSAGE_EMPTY, "", mend):
            value["content"] = as_text(said or "")
    elif item.mends(MESSAGE_EMPTY, "", "removed the message"):
        value.clear()
