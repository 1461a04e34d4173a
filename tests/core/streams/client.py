"""A reply through the rules, and then through the dialect's real SDK."""

import json
from dataclasses import dataclass, field

import anthropic
import httpx2
import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

from seekmend.core.options import Options
from seekmend.core.streams import mend_whole, open_stream
from seekmend.core.streams.reply import DeclaredTool, Expected

PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
TOOLS = {
    "read": DeclaredTool("read", PATH),
    "list": DeclaredTool("list", PATH),
    "now": DeclaredTool("now", {"type": "object", "properties": {}}),
}
_ASK = {"model": "m", "messages": [{"role": "user", "content": "go"}]}
_serving = {}


def _answer(_):
    return httpx2.Response(**_serving)


_HTTP = httpx2.Client(transport=httpx2.MockTransport(_answer))
_OPTIONS = {
    "api_key": "k",
    "base_url": "http://127.0.0.1:9",
    "max_retries": 0,
    "http_client": _HTTP,
}
_OPENAI, _ANTHROPIC = openai.OpenAI(**_OPTIONS), anthropic.Anthropic(**_OPTIONS)


def expecting(tools=TOOLS, **options):
    return Expected(tools=tools, options=Options(**options))


def declared(case):
    functions = [tool.get("function", tool) for tool in case["tools"] or ()]
    return {
        each["name"]: DeclaredTool(each["name"], each.get("parameters") or each.get("input_schema"))
        for each in functions
        if "name" in each
    }


def pass_through(dialect, chunks, expected=None, how="closed"):
    stream = open_stream(dialect, expected or expecting())
    return b"".join([*map(stream.feed, chunks), stream.close(how)]), stream.reply


@dataclass
class Seen:
    text: str = ""
    reasoning: str = ""
    #: Ids, names and argument texts.
    raw_calls: list = field(default_factory=list)
    finish: str | None = None
    error: str | None = None
    data: bytes = b""
    reply: object = None

    @property
    def calls(self):
        return [(name, json.loads(arguments)) for _, name, arguments in self.raw_calls]

    @property
    def codes(self):
        return [finding.code for finding in self.reply.findings]

    @property
    def is_told(self):
        """No call, and a sign that something is amiss."""
        cut = self.finish in ("length", "max_tokens", "incomplete", "content_filter", "refusal")
        return not self.raw_calls and (cut or self.error is not None)


def streamed(dialect, chunks, expected=None, how="closed"):
    data, reply = pass_through(dialect, chunks, expected, how)
    return _receive(dialect, 200, data, reply, stream=True)


def whole(dialect, body, expected=None):
    return _receive(dialect, *mend_whole(dialect, body, expected or expecting()), stream=False)


def _receive(dialect, status, data, reply, stream):
    kind = "text/event-stream" if stream else "application/json"
    _serving.update(status_code=status, content=data, headers={"content-type": kind})
    seen = Seen(data=data, reply=reply)
    try:
        {"chat": _chat, "messages": _messages, "responses": _responses}[dialect](seen, stream)
    except (openai.APIError, anthropic.APIError) as error:
        seen.error = str(error)
    assert reply.complete == (seen.error is None)
    if reply.complete:
        turn = reply.turns[0]
        assert (turn.text, turn.reasoning or "") == (seen.text, seen.reasoning)
        assert [(call.id, call.name) for call in turn.calls] == [c[:2] for c in seen.raw_calls]
    return seen


def _chat(seen, stream):
    def note(completion):
        for choice in completion.choices[:1]:
            message, seen.finish = choice.message, choice.finish_reason
            seen.text = message.content or ""
            extra = message.model_extra
            seen.reasoning = extra.get("reasoning_content") or extra.get("reasoning") or ""
            calls = message.tool_calls or ()
            seen.raw_calls = [(c.id, c.function.name, c.function.arguments) for c in calls]

    reply = _OPENAI.chat.completions.create(**_ASK, stream=stream)
    if not stream:
        return note(reply)
    state, chunks = ChatCompletionStreamState(), 0
    try:
        for chunks, piece in enumerate(reply, 1):  # noqa: B007
            state.handle_chunk(piece)
    finally:
        if chunks:
            note(state.current_completion_snapshot)
    return None


def _messages(seen, stream):
    def note(message):
        blocks, seen.finish = message.content, message.stop_reason
        seen.text = "".join(block.text for block in blocks if block.type == "text")
        seen.reasoning = "".join(block.thinking for block in blocks if block.type == "thinking")
        seen.raw_calls = [
            (b.id, b.name, json.dumps(b.input)) for b in blocks if b.type == "tool_use"
        ]

    if not stream:
        return note(_ANTHROPIC.messages.create(**_ASK, max_tokens=9))
    with _ANTHROPIC.messages.stream(**_ASK, max_tokens=9) as events:
        for _ in events:
            note(events.current_message_snapshot)
    return None


def _responses(seen, stream):
    def note(response):
        items, seen.finish = response.output, response.status
        seen.text = response.output_text
        thoughts = [item for item in items if item.type == "reasoning"]
        seen.reasoning = "".join(part.text for item in thoughts for part in item.content)
        calls = [item for item in items if item.type == "function_call"]
        seen.raw_calls = [(call.call_id, call.name, call.arguments) for call in calls]

    if not stream:
        return note(_OPENAI.responses.create(model="m", input="go"))
    deltas, run, numbers = {}, [], []
    with _OPENAI.responses.stream(model="m", input="go") as events:
        for event in events:
            numbers.append(event.sequence_number)
            if event.type.endswith(".delta"):
                deltas[event.item_id] = deltas.get(event.item_id, "") + event.delta
            elif event.type.endswith("_text.done"):
                assert event.text == deltas.get(event.item_id, "")
            elif event.type == "response.output_item.done":
                if event.item.type == "function_call":
                    assert event.item.arguments == deltas[event.item.id]
                    run.append((event.item.call_id, event.item.name, event.item.arguments))
                for part in getattr(event.item, "content", None) or ():
                    assert part.text == deltas.get(event.item.id, "")
            elif event.type in ("response.completed", "response.incomplete", "response.failed"):
                note(event.response)
                seen.error = event.response.error and event.response.error.message
            elif event.type == "error":
                seen.error = event.message
    assert run == seen.raw_calls
    assert numbers == sorted(set(numbers))
    return None
