"""Chat Completions."""

from collections.abc import Sequence
from typing import Any, ClassVar

from seekmend.core.dialects.base import (
    CallPlace,
    Choice,
    ContentPlace,
    Dialect,
    FunctionPlace,
    Place,
    Role,
    nested,
    objects_in,
)
from seekmend.core.wire import Json

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "tool": "result"}
_PARTS = ("text", "image_url", "file")


class Chat(Dialect):
    name = "chat"
    stop = "stop"
    effort = ("reasoning_effort",)
    output_format = ("response_format",)
    roles = ("system", "user", "assistant", "tool", "latest_reminder")
    result_id = "tool_call_id"
    image_type = "image_url"
    settings: ClassVar[dict[str, type]] = {
        **dict.fromkeys(("stream", "logprobs", "parallel_tool_calls"), bool),
        **dict.fromkeys(("max_tokens", "n", "seed", "top_logprobs"), int),
        **dict.fromkeys(("temperature", "top_p", "frequency_penalty", "presence_penalty"), float),
        "stream_options": dict,
        "response_format": dict,
    }
    structures = frozenset({"stop", "thinking", "reasoning_effort", "user_id"})

    def role(self, item: Json, pro: bool) -> Role:
        return _ROLES.get(str(item.get("role")), "system")

    def contents(self, item: Json) -> Sequence[ContentPlace]:
        return (ContentPlace("", item, "content", _PARTS, item.get("role") == "assistant"),)

    def calls(self, item: Json) -> Sequence[CallPlace]:
        if item.get("role") != "assistant":
            return ()
        return [
            CallPlace(f".tool_calls[{index}]", call, call["function"])
            for index, call in objects_in(item.get("tool_calls"))
            if type(call.get("function")) is dict
        ]

    def results(self, item: Json) -> Sequence[Place]:
        return (Place("", item),) if item.get("role") == "tool" else ()

    def reasoning(self, item: Json, fields: tuple[str, ...]) -> str | None:
        found = None
        for field in fields:
            value = item.get(field)
            if field == "reasoning_details" and value:
                value = "".join(str(part.get("text") or "") for _, part in objects_in(value))
            if isinstance(value, str):
                found = found or value
        return found

    def set_reasoning(self, item: Json, text: str, tag: str, fields: tuple[str, ...]) -> None:
        item.update(dict.fromkeys(fields, text))

    def remove_calls(self, item: Json, nodes: set[int]) -> None:
        item["tool_calls"] = [node for node in item["tool_calls"] if id(node) not in nodes]

    def image(self, url: str) -> Json:
        return {"type": "image_url", "image_url": {"url": url}}

    def result(self, call_id: str | None, content: Any, custom: bool = False) -> Json:
        return {"role": "tool", "tool_call_id": call_id, "content": content}

    def functions(self, tool: Json) -> Sequence[FunctionPlace] | None:
        kind = tool.get("type")
        if kind == "function" and type(tool.get("function")) is dict:
            return (FunctionPlace(".function", tool["function"]),)
        return () if kind in ("deepseek_web_search", "deepseek_read_url") else None

    def tool(self, function: Json) -> Json:
        return {"type": "function", "function": function}

    def choice(self, value: Any) -> Choice | None:
        if value in ("auto", "none", "required"):
            return Choice(value)
        name = nested(value, ("function", "name"))
        named = isinstance(name, str) and value.get("type") == "function"
        return Choice("named", name) if named else None

    def tool_choice(self, choice: Choice) -> Any:
        return self.tool({"name": choice.name}) if choice.mode == "named" else choice.mode
