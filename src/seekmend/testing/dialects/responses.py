"""Responses."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from seekmend.testing import judge
from seekmend.testing.answer import Answer, new_id, pieces
from seekmend.testing.prompt import Message, Prompt, Tool, ToolCall
from seekmend.testing.refusal import Refusal, empty_string, one_of, shaped

PARTS = ("input_text", "output_text", "input_image", "input_file")
INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


class _Part(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    role: str
    content: str | list[_Part]


class _Reasoning(Struct):
    content: list[_Part] | None = None


class _Call(Struct):
    call_id: str
    name: str
    arguments: str


class _CustomCall(Struct):
    call_id: str
    name: str
    arguments: str = msgspec.field(name="input")


class _Output(Struct):
    call_id: str
    output: str | list[_Part]


class _Tool(Struct):
    type: str
    name: str = ""
    description: str | None = None
    parameters: Any = None
    strict: bool | None = None
    tools: list["_Tool"] = []


class _Choice(Struct):
    type: Literal["function", "custom", "web_search", "web_search_2025_08_26"]
    name: str | None = None


class _Effort(Struct):
    effort: str | None = None


class _Format(Struct):
    type: Literal["text", "json_object", "json_schema"]
    schema: dict[str, Any] = {}


class _Text(Struct):
    format: _Format | None = None


class _Body(Struct):
    model: str
    input: str | list[dict[str, Any]] | None = None
    instructions: str | None = None
    tools: list[_Tool] | None = None
    tool_choice: Literal["none", "auto", "required"] | _Choice | None = None
    reasoning: _Effort | None = None
    text: _Text | None = None
    max_output_tokens: int | None = None
    stream: bool | None = None
    temperature: float | None = None
    top_p: float | None = None


def read(body: Any, beta: bool, faults: frozenset[str]) -> Prompt:
    fields = shaped(body, _Body)
    if fields.input is None and fields.instructions is None:
        raise Refusal("Either input or instructions must be provided")
    if fields.input == []:
        raise Refusal("Input items array must not be empty")
    judge.check_sampling(fields.temperature, fields.top_p)
    items = fields.input or []
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    history = _History(items, judge.is_pro(fields.model, "responses")).messages
    effort = fields.reasoning.effort if fields.reasoning else None
    prompt = Prompt(
        model=fields.model,
        messages=[Message("system", fields.instructions), *history]
        if fields.instructions
        else history,
        tools=list(_tools(fields.tools or [], "tools", "")),
        thinking=judge.is_thinking(fields.model, None, effort, "reasoning.effort"),
        effort=effort,
        stream=bool(fields.stream),
        max_tokens=fields.max_output_tokens,
    )
    if isinstance(fields.tool_choice, str):
        prompt.tool_choice = fields.tool_choice
    elif fields.tool_choice and fields.tool_choice.name is not None:
        prompt.tool_choice, prompt.chosen = "required", fields.tool_choice.name
    answer_format = (fields.text and fields.text.format) or _Format("text")
    if answer_format.type != "text":
        prompt.answer_schema = answer_format.schema
    if answer_format.type == "json_object":
        judge.check_json_word(
            prompt,
            "Response input messages must contain the word 'json' in some form to use "
            "'text.format' of type 'json_object'.",
        )
    return prompt


def _tools(tools: list[_Tool], path: str, namespace: str) -> Iterator[Tool]:
    for index, tool in enumerate(tools):
        if tool.type == "custom":
            if tool.name != "apply_patch":
                raise Refusal(
                    f"Unsupported custom tool: '{tool.name}'. Only 'apply_patch' is supported."
                )
            yield Tool(tool.name, description=tool.description, custom=True)
        elif tool.type in ("function", "namespace"):
            name = namespace + judge.check_name(tool.name, f"{path}[{index}].name")
            if tool.type == "namespace":
                yield from _tools(tool.tools, f"{path}[{index}].tools", f"{name}::")
            else:
                yield Tool(name, tool.parameters, tool.description, tool.strict is True)


class _History:
    """Folds items into messages: a step's reasoning, text and calls are one assistant message."""

    def __init__(self, items: list[dict[str, Any]], pro: bool) -> None:
        self._user_roles = ("user", "developer") if pro else ("user",)
        self.messages: list[Message] = []
        self._step: Message | None = None
        self._called: set[str] = set()
        self._waiting: dict[str, None] = {}
        for index, item in enumerate(items):
            path = f"input[{index}]"
            match item.get("type") or "message":
                case "message":
                    self._add_message(shaped(item, _Message, path), path)
                case "reasoning":
                    self._add_reasoning(shaped(item, _Reasoning, path))
                case "function_call":
                    self._add_call(shaped(item, _Call, path), path)
                case "custom_tool_call":
                    self._add_call(shaped(item, _CustomCall, path), path)
                case "function_call_output" | "custom_tool_call_output":
                    self._add_output(shaped(item, _Output, path), path)
        self._check_answered()

    def _check_answered(self) -> None:
        if self._waiting:
            raise Refusal(f"No tool output found for tool call {next(iter(self._waiting))}.")

    def _assistant(self) -> Message:
        if self._step is None:
            self._step = Message("assistant")
            self.messages.append(self._step)
        return self._step

    def _add_message(self, item: _Message, path: str) -> None:
        one_of(item.role, ("user", "assistant", "system", "developer"), f"{path}.role")
        text = _text(item.content, path)
        self._check_answered()
        if item.role == "assistant":
            self._assistant().text += text
        else:
            self._step = None
            self.messages.append(
                Message("user" if item.role in self._user_roles else "system", text)
            )

    def _add_reasoning(self, item: _Reasoning) -> None:
        self._check_answered()
        if text := "".join(p.text for p in item.content or [] if p.type == "reasoning_text"):
            self._step = None
            self._assistant().reasoning = text

    def _add_call(self, item: _Call | _CustomCall, path: str) -> None:
        if not item.call_id:
            raise empty_string(f"{path}.call_id")
        if item.call_id in self._called:
            raise Refusal(f"Duplicate 'call_id': {item.call_id}.")
        self._called.add(item.call_id)
        self._waiting[item.call_id] = None
        self._assistant().calls.append(ToolCall(item.name, item.arguments, item.call_id))

    def _add_output(self, item: _Output, path: str) -> None:
        if not item.call_id:
            raise empty_string(f"{path}.call_id")
        if item.call_id not in self._called:
            raise Refusal(f"No tool call found for tool output with call_id {item.call_id}.")
        if item.call_id not in self._waiting:
            raise Refusal(f"Duplicate tool output for call_id: {item.call_id}.")
        del self._waiting[item.call_id]
        self.messages.append(Message("tool", _text(item.output, path)))
        if not self._waiting:
            self._step = None


def _text(content: str | list[_Part], path: str) -> str:
    if isinstance(content, str):
        return content
    for part in content:
        one_of(part.type, PARTS, path)
    return "\n".join(part.text for part in content)


def whole(answer: Answer) -> dict[str, Any]:
    incomplete = INCOMPLETE.get(answer.reply.finish or "")
    usage = {
        "input_tokens": answer.prompt_tokens,
        "input_tokens_details": {"cached_tokens": answer.cached_tokens},
        "output_tokens": answer.output_tokens,
        "output_tokens_details": {"reasoning_tokens": answer.reasoning_tokens},
        "total_tokens": answer.prompt_tokens + answer.output_tokens,
    }
    return {
        "id": answer.id,
        "object": "response",
        "created_at": answer.created,
        "status": "incomplete" if incomplete else "completed",
        "error": None,
        "incomplete_details": {"reason": incomplete} if incomplete else None,
        "model": answer.model,
        "output": [item | {"id": new_id(), "status": "completed"} for item in _output(answer)],
        "parallel_tool_calls": True,
        "previous_response_id": None,
        "store": False,
        "tool_choice": answer.prompt.tool_choice,
        "tools": [],
        "usage": None if "no-usage" in answer.reply.faults else usage,
    }


def _output(answer: Answer) -> Iterator[dict[str, Any]]:
    reply = answer.reply
    if reply.reasoning:
        thought = {"type": "reasoning_text", "text": reply.reasoning}
        handle = f"{answer.id}-0"  # As DeepSeek's library writes it. It stands for nothing.
        yield {
            "type": "reasoning",
            "content": [thought],
            "summary": [],
            "encrypted_content": handle,
        }
    if reply.text:
        part = {"type": "output_text", "annotations": [], "logprobs": [], "text": reply.text}
        phase = "commentary" if reply.calls else "final_answer"
        yield {"type": "message", "role": "assistant", "phase": phase, "content": [part]}
    custom = {tool.name for tool in answer.prompt.tools if tool.custom}
    for call in reply.calls:
        namespace, _, name = call.name.rpartition("::")
        named = {"call_id": call.id, "name": name} | ({"namespace": namespace} if namespace else {})
        if call.name in custom:
            yield {"type": "custom_tool_call", **named, "input": call.text}
        else:
            yield {"type": "function_call", **named, "arguments": call.text}


def events(answer: Answer) -> Iterator[dict[str, Any]]:
    for number, (kind, fields) in enumerate(_events(whole(answer))):
        yield {"type": f"response.{kind}", **fields, "sequence_number": number}


def _events(response: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    begun: dict[str, Any] = {
        "status": "in_progress",
        "incomplete_details": None,
        "output": [],
        "usage": None,
    }
    yield "created", {"response": response | begun}
    yield "in_progress", {"response": response | begun}
    for index, item in enumerate(response["output"]):
        field = next(name for name in ("content", "arguments", "input") if name in item)
        blank = {field: [] if field == "content" else "", "status": "in_progress"}
        yield "output_item.added", {"output_index": index, "item": item | blank}
        place = {"output_index": index, "item_id": item["id"]}
        if field == "content":
            part, place = item["content"][0], place | {"content_index": 0}
            extra: dict[str, Any] = {"logprobs": []} if "logprobs" in part else {}
            yield "content_part.added", place | {"part": part | {"text": ""}}
            yield from _deltas(part["type"], place | extra, "text", part["text"])
            yield "content_part.done", place | {"part": part}
        else:
            yield from _deltas(f"{item['type']}_{field}", place, field, item[field])
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}


def _deltas(
    kind: str, place: dict[str, Any], field: str, text: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    for piece in pieces(text):
        yield f"{kind}.delta", place | {"delta": piece}
    yield f"{kind}.done", place | {field: text}


def failure(sent: list[dict[str, Any]], error: dict[str, Any]) -> dict[str, Any]:
    response = sent[0]["response"] | {"status": "failed", "error": error}
    return {"type": "response.failed", "response": response, "sequence_number": len(sent)}
