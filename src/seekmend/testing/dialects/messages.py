"""Anthropic Messages."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from seekmend.testing import judge
from seekmend.testing.answer import Answer, pieces
from seekmend.testing.prompt import Message, Prompt, Tool, ToolCall
from seekmend.testing.refusal import Refusal, one_of, shaped, wrong_type

#: Each kind of block, and the fields that it must have.
BLOCKS = {
    "text": ("text",),
    "image": ("source",),
    "document": ("source",),
    "thinking": ("thinking",),
    "server_tool_use": (),
    "tool_use": ("id", "name", "input"),
    "tool_result": ("tool_use_id",),
    "web_search_tool_result": (),
    "tool_addition": (),
    "tool_removal": (),
}
STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "tool_calls": "tool_use",
    "content_filter": "refusal",
}


class _Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None


class _Message(Struct):
    role: str
    content: str | list[Any]


class _Tool(Struct):
    name: str = ""
    type: str | None = None
    description: str | None = None
    input_schema: Any = None


class _Choice(Struct):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None


class _Format(Struct):
    schema: dict[str, Any] = {}


class _OutputConfig(Struct):
    effort: str | None = None
    format: _Format | None = None


class _Body(Struct):
    model: str
    messages: list[_Message]
    system: str | list[_Block] | None = None
    tools: list[_Tool] | None = None
    tool_choice: _Choice | None = None
    thinking: _Block | None = None
    output_config: _OutputConfig | None = None
    max_tokens: int | None = None
    stream: bool | None = None
    temperature: float | None = None
    top_p: float | None = None


def read(body: Any, beta: bool, faults: frozenset[str]) -> Prompt:
    fields = shaped(body, _Body)
    config = fields.output_config or _OutputConfig()
    switch = fields.thinking.type if fields.thinking else None
    choice = fields.tool_choice or _Choice("auto")
    judge.check_sampling(fields.temperature, fields.top_p)
    return Prompt(
        model=fields.model,
        messages=[*_system(fields.system or []), *_history(fields)],
        tools=list(_tools(fields.tools or [])),
        thinking=judge.is_thinking(fields.model, switch, config.effort, "output_config.effort"),
        effort=config.effort,
        stream=bool(fields.stream),
        max_tokens=fields.max_tokens and min(fields.max_tokens, judge.MAX_OUTPUT_TOKENS),
        tool_choice="required" if choice.type == "any" or choice.type == "tool" else choice.type,
        chosen=choice.name if choice.type == "tool" else None,
        answer_schema=config.format.schema if config.format else None,
    )


def _system(system: str | list[_Block]) -> list[Message]:
    texts = [system] if isinstance(system, str) else [block.text for block in system]
    kept = [text for text in texts if not text.startswith("x-anthropic-billing-header")]
    return [Message("system", "\n".join(kept))] if kept else []


def _tools(tools: list[_Tool]) -> Iterator[Tool]:
    for index, tool in enumerate(tools):
        if tool.type is None:
            name = judge.check_name(tool.name, f"tools[{index}].name")
            if tool.input_schema is None:
                raise Refusal(
                    f"Invalid schema for function '{name}': "
                    'null is not of types "boolean", "object"'
                )
            yield Tool(name, tool.input_schema, tool.description)
        elif not tool.type.startswith(("web_search", "deepseek_")):
            raise wrong_type(f"tools[{index}]", f"unknown variant `{tool.type}`")


def _blocks(message: _Message, index: int) -> list[_Block]:
    one_of(message.role, ("user", "assistant", "system"), f"messages[{index}].role")
    if isinstance(message.content, str):
        return [_Block("text", message.content)]
    if not message.content and message.role != "system":
        raise Refusal(f"messages.{index}: all messages must have non-empty content")
    path = f"messages[{index}].content"
    blocks = shaped(message.content, list[_Block], path)
    for block, raw in zip(blocks, message.content, strict=True):
        one_of(block.type, tuple(BLOCKS), path)
        if absent := [name for name in BLOCKS[block.type] if name not in raw]:
            raise wrong_type(path, f"missing field `{absent[0]}`")
        owner = {"thinking": "assistant", "tool_use": "assistant", "tool_result": "user"}
        if owner.get(block.type, message.role) != message.role:
            raise Refusal(
                f"messages.{index}: `{block.type}` blocks can only be in "
                f"`{owner[block.type]}` messages"
            )
    return blocks


def _history(fields: _Body) -> Iterator[Message]:
    if not fields.messages:
        raise Refusal("messages: at least one message is required")
    calls: list[str] = []
    for index, message in enumerate(fields.messages):
        blocks = _blocks(message, index)
        yield from _results(blocks, calls, index)
        calls = []
        if message.role == "assistant":
            turn = _assistant(blocks, index)
            calls = [call.id for call in turn.calls]
            yield turn
        elif said := [block.text for block in blocks if block.type != "tool_result"]:
            is_user = message.role == "user" or judge.is_pro(fields.model, "messages")
            yield Message("user" if is_user else "system", "\n".join(said))
    if calls:
        raise _unanswered(str(len(fields.messages) - 1), calls)


def _result_text(content: Any) -> str:
    if isinstance(content, list):
        return "\n\n".join(map(_result_text, content))
    if isinstance(content, dict):
        return str(content.get("text", content))
    return str(content or "")


def _results(blocks: list[_Block], calls: list[str], index: int) -> Iterator[Message]:
    """The results, which must open the message and answer exactly the calls before it."""
    waiting = dict.fromkeys(calls)
    for position, block in enumerate(blocks):
        place = f"messages.{index}.content.{position}"
        if block.type != "tool_result":
            if waiting:
                break
        elif block.tool_use_id in waiting:
            del waiting[block.tool_use_id]
            yield Message("tool", _result_text(block.content))
        elif block.tool_use_id in calls:
            raise Refusal(
                f"{place}: each tool_use must have a single result. "
                f"Found multiple `tool_result` blocks with id: {block.tool_use_id}"
            )
        else:
            raise Refusal(
                f"unexpected `{place}: tool_use_id` found in `tool_result` blocks: "
                f"{block.tool_use_id}. Each `tool_result` block must have a corresponding "
                "`tool_use` block in the previous message."
            )
    if waiting:
        raise _unanswered(str(index), waiting)


def _assistant(blocks: list[_Block], index: int) -> Message:
    turn = Message("assistant")
    calls: dict[str, ToolCall] = {}
    for position, block in enumerate(blocks):
        if block.type == "thinking":
            turn.reasoning = (turn.reasoning or "") + block.thinking
        elif block.type == "tool_use":
            if block.id in calls:
                raise Refusal(f"messages.{index}.content.{position}: `tool_use` ids must be unique")
            calls[block.id] = ToolCall(block.name, block.input, block.id)
        elif calls:
            raise _unanswered(f"{index}.{position}", calls)
        else:
            turn.text += block.text
    turn.calls = list(calls.values())
    return turn


def _unanswered(place: str, calls: Iterable[str]) -> Refusal:
    return Refusal(
        f"messages.{place}: `tool_use` ids were found without `tool_result` blocks immediately "
        f"after: {', '.join(calls)}. Each `tool_use` block must have a corresponding "
        "`tool_result` block in the next message."
    )


def whole(answer: Answer) -> dict[str, Any]:
    reply = answer.reply
    content: list[dict[str, Any]] = []
    if reply.reasoning is not None:
        content.append({"type": "thinking", "thinking": reply.reasoning, "signature": answer.id})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    content += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.value}
        for call in reply.calls
    ]
    usage = {
        "input_tokens": answer.prompt_tokens - answer.cached_tokens,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": answer.cached_tokens,
        "output_tokens": answer.output_tokens,
        "service_tier": "standard",
    }
    return {
        "id": answer.id,
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": content,
        "stop_reason": STOP_REASONS.get(reply.finish or "", reply.finish),
        "stop_sequence": None,
        "usage": {} if "no-usage" in reply.faults else usage,
    }


def events(answer: Answer) -> Iterator[dict[str, Any]]:
    message = whole(answer)
    usage = message["usage"] and message["usage"] | {"output_tokens": 0}
    opening: dict[str, Any] = message | {"content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    calls = iter(answer.reply.calls)
    for index, block in enumerate(message["content"]):
        blank: dict[str, Any]
        if block["type"] == "tool_use":
            blank = {"input": {}}
            deltas = _deltas("input_json", "partial_json", next(calls).text)
        elif block["type"] == "text":
            blank, deltas = {"text": ""}, _deltas("text", "text", block["text"])
        else:
            blank = {"thinking": "", "signature": ""}
            deltas = _deltas("thinking", "thinking", block["thinking"])
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}


def failure(sent: list[dict[str, Any]], error: dict[str, Any]) -> dict[str, Any]:
    return {"type": "error", "error": error}


def _deltas(kind: str, field: str, text: str) -> list[dict[str, str]]:
    return [{"type": f"{kind}_delta", field: piece} for piece in pieces(text)]
