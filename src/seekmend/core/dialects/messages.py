"""Anthropic Messages."""

from collections.abc import Sequence
from typing import Any, ClassVar

from seekmend.core.dialects.base import (
    CallPlace,
    Choice,
    ChoiceMode,
    ContentPlace,
    Dialect,
    FunctionPlace,
    Mention,
    Place,
    Role,
)
from seekmend.core.wire import Json

_MEDIA = ("text", "image", "document")
_BLOCKS = {
    "user": (*_MEDIA, "tool_result"),
    "assistant": (*_MEDIA, "thinking", "tool_use", "server_tool_use", "web_search_tool_result"),
    "system": (*_MEDIA, "tool_addition", "tool_removal"),
}
_RESULT_BLOCKS = (*_MEDIA, "tool_reference")
_CHOICES: dict[str, ChoiceMode] = {"auto": "auto", "none": "none", "any": "required"}


def _blocks(item: Json, kind: str) -> list[tuple[int, Json]]:
    content = item.get("content")
    if type(content) is not list:
        return []
    return [
        (index, block)
        for index, block in enumerate(content)
        if type(block) is dict and block.get("type") == kind
    ]


class Messages(Dialect):
    name = "messages"
    system = "system"
    stop = "stop_sequences"
    effort = ("output_config", "effort")
    roles = ("user", "assistant", "system")
    result_id = "tool_use_id"
    arguments = "input"
    schema = "input_schema"
    image_type = "image"
    settings: ClassVar[dict[str, type]] = {
        "stream": bool,
        "max_tokens": int,
        "temperature": float,
        "top_p": float,
        "output_config": dict,
        "metadata": dict,
    }
    structures = frozenset({"system", "stop_sequences", "thinking"})
    arguments_are_text = False
    results_share_item = True

    def role(self, item: Json, pro: bool) -> Role:
        role, content = item.get("role"), item.get("content")
        if role == "assistant":
            return "assistant"
        if role != "user":
            return "user" if pro and content else "system"
        results = _blocks(item, "tool_result")
        return "result" if results and len(results) == len(item["content"]) else "user"

    def contents(self, item: Json) -> Sequence[ContentPlace]:
        places = [ContentPlace("", item, "content", _BLOCKS.get(str(item.get("role")), _MEDIA))]
        for place in self.results(item):
            places.append(ContentPlace(place.path, place.node, "content", _RESULT_BLOCKS, True))
        return places

    def calls(self, item: Json) -> Sequence[CallPlace]:
        if item.get("role") != "assistant":
            return ()
        return [CallPlace(f".content[{at}]", use, use) for at, use in _blocks(item, "tool_use")]

    def results(self, item: Json) -> Sequence[Place]:
        if item.get("role") != "user":
            return ()
        return [Place(f".content[{at}]", block) for at, block in _blocks(item, "tool_result")]

    def tool_mentions(self, item: Json) -> Sequence[Mention]:
        if item.get("role") == "system":
            added = [(block, block.get("tool")) for _, block in _blocks(item, "tool_addition")]
            return [Mention(block, tool, "name") for block, tool in added if type(tool) is dict]
        return [
            Mention(block, block, "tool_name")
            for result in self.results(item)
            for _, block in _blocks(result.node, "tool_reference")
        ]

    def reasoning(self, item: Json, fields: tuple[str, ...]) -> str | None:
        texts = [str(block.get("thinking")) for _, block in _blocks(item, "thinking")]
        return "\n\n".join(texts) if texts else None

    def set_reasoning(self, item: Json, text: str, tag: str, fields: tuple[str, ...]) -> None:
        content = item["content"]
        if not isinstance(content, list):
            content = [self.text(content)] if content else []
        old = dict(_blocks(item, "thinking"))
        signature = tag or next((block.get("signature") or "" for block in old.values()), "")
        rest = [block for index, block in enumerate(content) if index not in old]
        item["content"] = [{"type": "thinking", "thinking": text, "signature": signature}, *rest]

    def remove_calls(self, item: Json, nodes: set[int]) -> None:
        item["content"] = [block for block in item["content"] if id(block) not in nodes]

    def image(self, url: str) -> Json:
        kind, inline, data = url.removeprefix("data:").partition(";base64,")
        source = {"type": "base64", "media_type": kind, "data": data}
        return {"type": "image", "source": source if inline else {"type": "url", "url": url}}

    def result(self, call_id: str | None, content: Any, custom: bool = False) -> Json:
        return {"type": "tool_result", "tool_use_id": call_id, "content": content}

    def result_items(self, results: list[Json]) -> list[Json]:
        return [self.message("user", results)]

    def without_results(self, item: Json) -> Json | None:
        results = dict(_blocks(item, "tool_result"))
        rest = [block for index, block in enumerate(item["content"]) if index not in results]
        return item | {"content": rest} if rest else None

    def functions(self, tool: Json) -> Sequence[FunctionPlace] | None:
        if "type" not in tool:
            return None if "function" in tool else (FunctionPlace("", tool),)
        return () if str(tool["type"]).startswith(("web_search", "deepseek_")) else None

    def tool(self, function: Json) -> Json:
        return function

    def choice(self, value: Any) -> Choice | None:
        if not isinstance(value, dict):
            return None
        if value.get("type") == "tool" and isinstance(value.get("name"), str):
            return Choice("named", value["name"])
        mode = _CHOICES.get(str(value.get("type")))
        return Choice(mode) if mode else None

    def tool_choice(self, choice: Choice) -> Any:
        if choice.mode == "named":
            return {"type": "tool", "name": choice.name}
        return {"type": "any" if choice.mode == "required" else choice.mode}
