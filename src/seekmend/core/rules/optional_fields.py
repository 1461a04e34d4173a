"""Optional fields inside other objects. The host checks the type even of those that it ignores."""

from collections.abc import Mapping
from typing import Any

from seekmend.core.dialects.base import objects_in
from seekmend.core.request.audit import Audit, Item
from seekmend.core.request.view import Request
from seekmend.core.rules.field_types import FIELD_TYPE, as_type
from seekmend.core.wire import Json

#: A type, or the words that the field takes. Whole numbers are never negative here.
Kinds = Mapping[str, type | tuple[str, ...]]

_THINKING: Kinds = {"budget_tokens": int}
_SUMMARIES = ("auto", "concise", "detailed")
_IN_SETTINGS: dict[str, dict[str, Kinds]] = {
    "chat": {"thinking": _THINKING, "stream_options": {"include_usage": bool}},
    "messages": {
        "thinking": _THINKING,
        "tool_choice": {"disable_parallel_tool_use": bool},
        "metadata": {"user_id": str},
    },
    "responses": {
        "reasoning": {"summary": _SUMMARIES, "generate_summary": _SUMMARIES},
        "text": {"verbosity": ("low", "medium", "high")},
    },
}
SETTINGS = frozenset(key for settings in _IN_SETTINGS.values() for key in settings)
_IN_ITEMS: dict[str, Kinds] = {
    "reasoning": {"encrypted_content": str},
    "function_call": {"namespace": str},
}


def check_options(audit: Audit, path: str, node: Json, kinds: Kinds) -> bool:
    """Convert a value that has one reading, and remove any other. True if `node` was edited."""
    edited = False
    for key, kind in kinds.items():
        value = node.get(key)
        meant = _meant(value, kind)
        if type(meant) is type(value) and meant == value:
            continue
        mend = "removed it, which leaves the default" if meant is None else "converted it"
        if audit.mends(FIELD_TYPE, f"{path}.{key}", mend):
            edited, node[key] = True, meant
            if meant is None:
                del node[key]
    return edited


def _meant(value: Any, kind: type | tuple[str, ...]) -> Any:
    if value is None:
        return None
    if isinstance(kind, tuple):
        return word if (word := str(value).strip().lower()) in kind else None
    meant = as_type(value, kind)
    return None if kind is int and meant is not None and not 0 <= meant < 2**64 else meant


def check_setting_options(request: Request) -> None:
    for key, kinds in _IN_SETTINGS[request.dialect.name].items():
        node = request.fields.get(key)
        if type(node) is dict and check_options(request, key, node, kinds):
            request.set([key], node)


def check_item_options(item: Item) -> None:
    value, name = item.value, item.dialect.name
    if name == "responses":
        check_options(item, "", value, _IN_ITEMS.get(str(value.get("type")), {}))
    elif name == "chat":
        check_options(item, "", value, {"prefix": bool} if value.get("role") == "assistant" else {})
    else:
        for index, block in objects_in(value.get("content")):
            if block.get("type") == "tool_result":
                check_options(item, f".content[{index}]", block, {"is_error": bool})
