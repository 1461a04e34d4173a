"""Chat Completions."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from seekmend.testing import judge
from seekmend.testing.answer import Answer, pieces
from seekmend.testing.prompt import Message, Prompt, Tool, ToolCall
from seekmend.testing.refusal import Refusal, one_of, shaped, wrong_type

ROLES = ("system", "user", "assistant", "tool", "latest_reminder")
UNANSWERED = (
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
    "'tool_call_id'"
)


class _Typed(Struct):
    type: str
    text: str = ""


class _Function(Struct):
    name: str
    description: str | None = None
    parameters: Any = None
    strict: bool | None = None


class _Tool(Struct):
    type: Literal["function", "deepseek_web_search", "deepseek_read_url"]
    function: Any = None


class _Invocation(Struct):
    name: str
    arguments: str


class _Call(Struct):
    id: str
    type: Literal["function"]
    function: _Invocation


class _Assistant(Struct):
    tool_calls: list[_Call] | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    prefix: bool | None = None


class _Result(Struct):
    tool_call_id: str


class _Message(Struct):
    role: str
    content: Any = None


class _Choice(Struct):
    type: Literal["function"]
    function: _Function


class _Body(Struct):
    model: str
    messages: list[Any]
    tools: list[_Tool] | None = None
    tool_choice: Literal["none", "auto", "required"] | _Choice | None = None
    thinking: _Typed | None = None
    reasoning_effort: str | None = None
    response_format: _Typed | None = None
    max_tokens: int | None = None
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    n: int | None = None
    stop: str | list[str] | None = None
    temperature: float | None = None
    top_p: float | None = None


def read(body: Any, beta: bool, faults: frozenset[str]) -> Prompt:
    fields = shaped(body, _Body)
    switch = fields.thinking.type if fields.thinking else None
    effort = fields.reasoning_effort
    prompt = Prompt(
        model=fields.model,
        messages=[_message(raw, f"messages[{i}]", faults) for i, raw in enumerate(fields.messages)],
        tools=list(_tools(fields.tools or [], beta)),
        thinking=judge.is_thinking(fields.model, switch, effort, "reasoning_effort"),
        effort=effort,
        stream=bool(fields.stream),
        max_tokens=fields.max_tokens,
    )
    if isinstance(fields.tool_choice, _Choice):
        prompt.tool_choice, prompt.chosen = "required", fields.tool_choice.function.name
    elif fields.tool_choice:
        prompt.tool_choice = fields.tool_choice
    _check_parameters(fields)
    _check_pairing(prompt.messages, fields.messages)
    _check_prefix(prompt, fields.messages, beta)
    answer_format = fields.response_format.type if fields.response_format else "text"
    one_of(answer_format, ("text", "json_object", "json_schema"), "response_format.type")
    if answer_format == "json_schema":
        raise Refusal("This response_format type is unavailable now")
    if answer_format == "json_object":
        prompt.answer_schema = {}
        judge.check_json_word(
            prompt,
            "Prompt must contain the word 'json' in some form to use 'response_format' of type "
            "'json_object'.",
        )
    return prompt


def _message(raw: Any, path: str, faults: frozenset[str]) -> Message:
    message = shaped(raw, _Message, path)
    one_of(message.role, ROLES, f"{path}.role")
    if message.role == "tool":
        shaped(raw, _Result, path)
        return Message("tool", _text(message.content, path))
    if message.role != "assistant":
        return Message("user" if message.role == "user" else "system", _text(message.content, path))
    fields = shaped(raw, _Assistant, path)
    if fields.tool_calls == []:
        raise Refusal(
            f"Invalid '{path}.tool_calls': empty array. Expected an array with minimum length 1, "
            "but got an empty array instead."
        )
    if message.content is None and not fields.tool_calls:
        raise Refusal("Invalid assistant message: content or tool_calls must be set")
    reasoning = fields.reasoning if "reasoning-field" in faults else fields.reasoning_content
    return Message(
        "assistant",
        "" if message.content is None else _text(message.content, path),
        reasoning if isinstance(reasoning, str) else None,
        [ToolCall(c.function.name, c.function.arguments, c.id) for c in fields.tool_calls or []],
    )


def _text(content: Any, path: str) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise wrong_type(path, "content should be a string or a list")
    parts = shaped(content, list[_Typed], f"{path}.content")
    for part, raw in zip(parts, content, strict=True):
        one_of(part.type, ("text", "image_url", "file"), path)
        if part.type == "file" and not raw.keys() & {"file_id", "file_data"}:
            raise Refusal(f".{path}: file must have a file_id or file_data")
    return "\n".join(part.text for part in parts)


def _tools(tools: list[_Tool], beta: bool) -> Iterator[Tool]:
    for index, tool in enumerate(tools):
        if tool.type == "function":
            path = f"tools[{index}].function"
            function = shaped(tool.function, _Function, path)
            name = judge.check_name(function.name, f"{path}.name")
            yield Tool(
                name, function.parameters, function.description, beta and function.strict is True
            )


def _check_parameters(fields: _Body) -> None:
    judge.check_sampling(fields.temperature, fields.top_p)
    if fields.n not in (None, 1):
        raise Refusal("Invalid n value (currently only n = 1 is supported)")
    if fields.stream_options is not None and not fields.stream:
        raise Refusal("stream_options should be set along with stream = true")
    if isinstance(fields.stop, list) and len(fields.stop) > 16:
        raise Refusal(f"Stop string array too long: {len(fields.stop)}")
    if not fields.messages:
        raise Refusal("Empty input messages")


def _check_pairing(messages: list[Message], raw: list[Any]) -> None:
    index = 0
    while index < len(messages):
        if messages[index].role == "tool":
            raise Refusal(
                "Messages with role 'tool' must be a response to a preceding message with "
                "'tool_calls'"
            )
        answered: dict[str, bool] = {}
        for call in messages[index].calls:
            if call.id in answered:
                raise _duplicate(call.id, index)
            answered[call.id] = False
        for _ in answered:
            index += 1
            if index == len(messages) or messages[index].role != "tool":
                raise Refusal(
                    f"{UNANSWERED}. (insufficient tool messages following tool_calls message)"
                )
            result_id = raw[index]["tool_call_id"]
            if result_id not in answered:
                raise Refusal(
                    f"{UNANSWERED}, The following tool_call_ids did not have response messages: "
                    f"{result_id}"
                )
            if answered[result_id]:
                raise _duplicate(result_id, index)
            answered[result_id] = True
        index += 1


def _duplicate(call_id: str, index: int) -> Refusal:
    return Refusal(f"Duplicate value for 'tool_call_id' of {call_id} in message[{index}]")


def _check_prefix(prompt: Prompt, raw: list[Any], beta: bool) -> None:
    if not any(message["role"] == "assistant" and message.get("prefix") for message in raw):
        return
    if not beta:
        raise Refusal(
            "prefix is only available when using beta api "
            '(set base_url="https://api.deepseek.com/beta")'
        )
    if prompt.offered:
        raise Refusal("Function call should not be used with prefix")


def whole(answer: Answer) -> dict[str, Any]:
    reply = answer.reply
    message: dict[str, Any] = {"role": "assistant", "content": reply.text}
    if reply.reasoning is not None:
        message[_reasoning_field(answer)] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [_call(n, call, call.text) for n, call in enumerate(reply.calls)]
    return _envelope(answer, "chat.completion", {"message": message}, reply.finish)


def events(answer: Answer) -> Iterator[dict[str, Any]]:
    reply, field = answer.reply, _reasoning_field(answer)

    def chunk(delta: dict[str, Any], finish: str | None = None) -> dict[str, Any]:
        return _envelope(answer, "chat.completion.chunk", {"delta": delta}, finish)

    thought_over = {} if reply.reasoning is None else {field: None}
    opening = {"content": ""} if reply.reasoning is None else {"content": None, field: ""}
    yield chunk({"role": "assistant", **opening})
    for piece in pieces(reply.reasoning or ""):
        yield chunk({"content": None, field: piece})
    for piece in pieces(reply.text):
        yield chunk({"content": piece, **thought_over})
    for index, call in enumerate(reply.calls):
        yield chunk({"tool_calls": [_call(index, call, "")]})
        for piece in pieces(call.text):
            later = {"index": index, "function": {"arguments": piece}}
            if "blank-ids" in reply.faults:
                later = _call(index, ToolCall(""), piece)
            yield chunk({"tool_calls": [later]})
    yield chunk({"content": "", **thought_over}, reply.finish)


def failure(sent: list[dict[str, Any]], error: dict[str, Any]) -> dict[str, Any]:
    return {**sent[0], "choices": [], "error": error}


def _reasoning_field(answer: Answer) -> str:
    return "reasoning" if "reasoning-field" in answer.reply.faults else "reasoning_content"


def _call(index: int, call: ToolCall, arguments: str) -> dict[str, Any]:
    function = {"name": call.name, "arguments": arguments}
    return {"index": index, "id": call.id, "type": "function", "function": function}


def _envelope(
    answer: Answer, kind: str, said: dict[str, Any], finish: str | None
) -> dict[str, Any]:
    return {
        "id": answer.id,
        "object": kind,
        "created": answer.created,
        "model": answer.model,
        "system_fingerprint": "fp_fake",
        "choices": [{"index": 0, **said, "logprobs": None, "finish_reason": finish}],
        "usage": _usage(answer) if finish and "no-usage" not in answer.reply.faults else None,
    }


def _usage(answer: Answer) -> dict[str, Any]:
    usage = {
        "prompt_tokens": answer.prompt_tokens,
        "completion_tokens": answer.output_tokens,
        "total_tokens": answer.prompt_tokens + answer.output_tokens,
        "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
        "prompt_cache_hit_tokens": answer.cached_tokens,
        "prompt_cache_miss_tokens": answer.prompt_tokens - answer.cached_tokens,
    }
    if answer.reply.reasoning is not None:
        usage["completion_tokens_details"] = {"reasoning_tokens": answer.reasoning_tokens}
    return usage
