"""A request as the model would see it, whichever dialect it came in."""

import json
from typing import Any, Literal

from msgspec import Struct

BYTES_PER_TOKEN = 4


def count_tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


class ToolCall(Struct):
    #: As the model sees it: `goals::get_goal` for a tool in a Responses namespace.
    name: str
    #: A JSON value, or the text to send as it is.
    arguments: Any = {}
    #: Left empty in a script, it is filled in the way DeepSeek does.
    id: str = ""

    @property
    def text(self) -> str:
        if isinstance(self.arguments, str):
            return self.arguments
        return json.dumps(self.arguments, ensure_ascii=False)

    @property
    def value(self) -> Any:
        """The arguments parsed, or their text where that is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return self.text


class Tool(Struct):
    name: str
    schema: Any = None
    description: str | None = None
    #: Marked strict, on a path where the mark counts.
    strict: bool = False
    #: Responses only: its calls hold free text.
    custom: bool = False


class Message(Struct):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    reasoning: str | None = None
    calls: list[ToolCall] = []


class Prompt(Struct, kw_only=True):
    model: str
    messages: list[Message]
    tools: list[Tool]
    thinking: bool
    effort: str | None
    stream: bool
    max_tokens: int | None
    tool_choice: Literal["auto", "none", "required"] = "auto"
    #: The one tool that a required choice names.
    chosen: str | None = None
    #: The schema that the answer must fit: `{}` in JSON mode, None for free text.
    answer_schema: dict[str, Any] | None = None

    @property
    def step(self) -> int:
        """How many times the assistant has spoken so far."""
        return sum(message.role == "assistant" for message in self.messages)

    @property
    def running_turn(self) -> list[Message]:
        """What follows the last user message."""
        users = (n for n, message in enumerate(self.messages, 1) if message.role == "user")
        return self.messages[max(users, default=0) :]

    @property
    def question(self) -> str:
        """The last user message."""
        return next((m.text for m in reversed(self.messages) if m.role == "user"), "")

    @property
    def offered(self) -> list[Tool]:
        """The tools that the model may call."""
        if self.tool_choice == "none":
            return []
        return [tool for tool in self.tools if self.chosen in (None, tool.name)]

    def render(self) -> str:
        """The parts in DeepSeek's order, so that the same edits cost the same cache."""
        parts = [f"effort: {self.effort or 'high'}"] if self.thinking else []
        opening = [message for message in self.messages[:1] if message.role == "system"]
        offered = self.offered
        parts += [message.text for message in opening]
        parts += [json.dumps([tool.name, tool.description, tool.schema]) for tool in offered]
        for message in self.messages[len(opening) :]:
            reasoning = message.reasoning if self.thinking and offered else None
            calls = [(call.name, call.value) for call in message.calls]
            parts.append(f"<{message.role}>{reasoning or ''}{message.text}{calls or ''}")
        return "\n".join(parts)
