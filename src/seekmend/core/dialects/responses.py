"""OpenAI Responses."""

from collections.abc import Sequence
from typing import Any, ClassVar

from seekmend.core.dialects.base import (
    CallPlace,
    Choice,
    ContentPlace,
    Dialect,
    FunctionPlace,
    Mention,
    Place,
    Role,
    nested,
    objects_in,
)
from seekmend.core.wire import Json, objects

_CALLS = ("function_call", "custom_tool_call", "tool_search_call")
_FUNCTION_OUTPUT = "function_call_output"
_CUSTOM_OUTPUT = "custom_tool_call_output"
_SEARCH_OUTPUT = "tool_search_output"
_RESULTS = (_FUNCTION_OUTPUT, _CUSTOM_OUTPUT, _SEARCH_OUTPUT)
_KINDS: dict[str, Role] = {
    **dict.fromkeys(_CALLS, "assistant"),
    **dict.fromkeys(_RESULTS, "result"),
    "reasoning": "reasoning",
    "item_reference": "reference",
    "web_search_call": "search",
}
_OUTPUT_PARTS = ("input_text", "input_image", "input_file")
_PARTS = (*_OUTPUT_PARTS, "output_text")


def _is_resize_notice(item: Json) -> bool:
    """Flash takes this notice as part of the result before it."""
    parts = objects(item.get("content"))
    return len(parts) == 1 and str(parts[0].get("text")).startswith("<image_resize_notice>")


class Responses(Dialect):
    name = "responses"
    history = "input"
    system = "instructions"
    max_tokens = "max_output_tokens"
    effort = ("reasoning", "effort")
    output_format = ("text", "format")
    roles = ("user", "assistant", "system", "developer")
    call_id = result_id = "call_id"
    result_content = "output"
    text_type = "input_text"
    image_type = "input_image"
    settings: ClassVar[dict[str, type]] = {
        "stream": bool,
        **dict.fromkeys(("max_output_tokens", "top_logprobs"), int),
        **dict.fromkeys(("temperature", "top_p"), float),
        **dict.fromkeys(("reasoning", "text"), dict),
        **dict.fromkeys(("instructions", "user"), str),
    }
    structures = frozenset({"previous_response_id", "conversation", "user_id"})
    has_thinking_switch = False
    blank_reasoning = " "
    turn_spans_items = True

    def role(self, item: Json, pro: bool) -> Role:
        if not self.has_role(item):
            return _KINDS.get(str(item["type"]), "other")
        role = item.get("role")
        if role == "assistant":
            return "assistant"
        if role == "user" or (pro and role == "developer"):
            return "user"
        return "other" if role == "developer" and _is_resize_notice(item) else "system"

    def has_role(self, item: Json) -> bool:
        return item.get("type") in (None, "message")

    def contents(self, item: Json) -> Sequence[ContentPlace]:
        if self.has_role(item):
            return (ContentPlace("", item, "content", _PARTS),)
        if item["type"] in (_FUNCTION_OUTPUT, _CUSTOM_OUTPUT):
            optional = item["type"] == _CUSTOM_OUTPUT
            return (ContentPlace("", item, "output", _OUTPUT_PARTS, optional),)
        return ()

    def calls(self, item: Json) -> Sequence[CallPlace]:
        kind = item.get("type")
        return (CallPlace("", item, item, kind != "function_call"),) if kind in _CALLS else ()

    def results(self, item: Json) -> Sequence[Place]:
        return (Place("", item),) if item.get("type") in _RESULTS else ()

    def tool_mentions(self, item: Json) -> Sequence[Mention]:
        found = objects_in(item.get("tools")) if item.get("type") == _SEARCH_OUTPUT else ()
        return [Mention(tool, tool, "name") for _, tool in found if tool.get("type") == "function"]

    def reasoning(self, item: Json, fields: tuple[str, ...]) -> str | None:
        if item.get("type") != "reasoning":
            return None
        parts = objects(item.get("content"))
        return "\n".join(str(part.get("text") or "") for part in parts) or None

    def set_reasoning(self, item: Json, text: str, tag: str, fields: tuple[str, ...]) -> None:
        if tag:
            item.setdefault("id", tag)
        item.setdefault("summary", [])
        item.update(type="reasoning", content=[{"type": "reasoning_text", "text": text}])

    def text(self, text: str, role: str = "user") -> Json:
        return {"type": "output_text" if role == "assistant" else "input_text", "text": text}

    def image(self, url: str) -> Json:
        return {"type": "input_image", "image_url": url}

    def result(self, call_id: str | None, content: Any, custom: bool = False) -> Json:
        kind = _CUSTOM_OUTPUT if custom else _FUNCTION_OUTPUT
        return {"type": kind, "call_id": call_id, "output": content}

    def functions(self, tool: Json) -> Sequence[FunctionPlace] | None:
        kind = tool.get("type")
        if kind == "namespace":
            return [
                FunctionPlace(f".tools[{index}]", inner, tool)
                for index, inner in objects_in(tool.get("tools"))
            ]
        if not isinstance(kind, str) or (kind == "function" and "function" in tool):
            return None
        return (FunctionPlace("", tool),) if kind in ("function", "custom") else ()

    def tool(self, function: Json) -> Json:
        return {"type": "function", **function}

    def choice(self, value: Any) -> Choice | None:
        if value in ("auto", "none", "required"):
            return Choice(value)
        kind, name = nested(value, ("type",)), nested(value, ("name",))
        if kind in ("function", "custom") and isinstance(name, str):
            return Choice("named", name)
        return Choice() if kind in ("web_search", "web_search_2025_08_26") else None

    def tool_choice(self, choice: Choice) -> Any:
        return self.tool({"name": choice.name}) if choice.mode == "named" else choice.mode
