"""What the fake model says: scripted replies, and the default where there is no script."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.options import DialectName
from seekmend.core.schema.validate import violations
from seekmend.files import read_json
from seekmend.testing.examples import example_object
from seekmend.testing.faults import known_faults
from seekmend.testing.prompt import BYTES_PER_TOKEN, Prompt, Tool, ToolCall, count_tokens

__all__ = ["Reply", "Request", "Script", "ToolCall", "by_step", "default_reply", "load_script"]

DEFAULT_ANSWER = "Hello from the fake DeepSeek."


class Reply(Struct, forbid_unknown_fields=True):
    """One answer, in no dialect's shape yet."""

    text: str = ""
    #: None for a sentence that names the step. It is sent only while thinking is on.
    reasoning: str | None = None
    calls: list[ToolCall] = []
    #: In Chat's words (`stop`, `length`, ...); by default, what fits the reply.
    finish: str | None = None
    #: Names from `FAULTS`, for this reply alone.
    faults: frozenset[str] = frozenset()
    #: With a status other than 200, `text` is the message of DeepSeek's error body.
    status: int = 200
    #: The whole body, sent as it is, in place of all the above but `status` and `faults`.
    raw: str | None = None
    #: More response headers.
    headers: dict[str, str] = {}

    def __post_init__(self) -> None:
        self.faults = known_faults(self.faults)
        if not 200 <= self.status <= 599:
            raise InputError(f"status {self.status} is not between 200 and 599")


class Request(Struct):
    """A request that the fake received."""

    method: str
    path: str
    query: str
    #: Names match in any case.
    headers: Mapping[str, str]
    body: bytes = b""
    #: None for a path that is no completion.
    dialect: DialectName | None = None
    #: 0 until the request is answered.
    status: int = 0
    #: The message of a refusal.
    error: str | None = None
    #: What was said, with its reasoning and call ids filled in.
    reply: Reply | None = None
    #: The connection closed before the reply was over.
    hung_up: bool = False
    #: None unless the body could be read as a completion request.
    parsed: Prompt | None = None

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def prompt(self) -> Prompt:
        """The request in one shape for all dialects. A script's requests always have one."""
        if self.parsed is None:
            raise ValueError(f"{self.path} got {self.status} before a prompt was read")
        return self.parsed


#: One reply, replies in order, or a function of the request. A string is a reply's text, and None
#: (or the end of the list) is the default reply.
Script = Reply | Iterable[Reply | str | None] | Callable[[Request], Reply | str | None]


def by_step(replies: Sequence[Reply | str]) -> Callable[[Request], Reply | str | None]:
    """A script that goes by the history's length, so retries and side requests cannot shift it.

    Agents ask for a title, with no tools, at the same time as their real work.
    """
    needs_tools = any(isinstance(reply, Reply) and reply.calls for reply in replies)

    def choose(request: Request) -> Reply | str | None:
        prompt = request.prompt
        if prompt.step >= len(replies) or (needs_tools and not prompt.tools):
            return None
        return replies[prompt.step]

    return choose


def load_script(name: str | Path) -> list[Reply | str]:
    try:
        return msgspec.convert(read_json(name), list[Reply | str])
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: not a list of replies: {error}") from None


def default_reply(request: Request) -> Reply:
    """Call a tool once a turn, then answer.

    The last line of the user's message steers it: every tool named there is called, or else the
    first, and a JSON object there is the arguments, unless a strict schema forbids it.
    """
    prompt = request.prompt
    line = _last_line(prompt)
    answered = any(message.role == "tool" for message in prompt.running_turn)
    if prompt.offered and (prompt.tool_choice == "required" or not answered):
        tools = named_tools(prompt) or prompt.offered[:1]
        reply = Reply(calls=[ToolCall(tool.name, _arguments(tool, line)) for tool in tools])
    elif prompt.answer_schema is None:
        reply = Reply(DEFAULT_ANSWER)
    else:
        value = example_object(prompt.answer_schema) if prompt.answer_schema else _dictated(line)
        reply = Reply(json.dumps({"answer": DEFAULT_ANSWER} if value is None else value))
    thought = default_reasoning(prompt, reply)
    if prompt.thinking and prompt.max_tokens and prompt.max_tokens <= count_tokens(thought):
        return Reply(reasoning=thought[: prompt.max_tokens * BYTES_PER_TOKEN], finish="length")
    return reply


def default_reasoning(prompt: Prompt, reply: Reply) -> str:
    plan = f"call {reply.calls[0].name}" if reply.calls else "answer"
    return f"Step {prompt.step + 1}: I will {plan}."


def named_tools(prompt: Prompt) -> list[Tool]:
    words = set(re.findall(r"[\w-]+(?:::[\w-]+)?", _last_line(prompt)))
    return [tool for tool in prompt.offered if tool.name in words]


def _last_line(prompt: Prompt) -> str:
    return prompt.question.rstrip().rpartition("\n")[2]


def _arguments(tool: Tool, line: str) -> Any:
    if tool.custom:
        return "example"
    dictated = _dictated(line)
    if dictated is None or (tool.strict and violations(tool.schema, dictated)):
        return example_object(tool.schema)
    return dictated


def _dictated(line: str) -> Any:
    try:
        return json.JSONDecoder().raw_decode(line, line.index("{"))[0]
    except (ValueError, RecursionError):
        return None
