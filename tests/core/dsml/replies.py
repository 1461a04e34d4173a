"""Writing DSML briefly, and replaying a reply through the scanner."""

import json
from types import SimpleNamespace

from seekmend.core.dsml import Scanner, ToolCall

TOOLS = {
    "sh": {
        "type": "object",
        "properties": {
            "cmd": {"type": "string"},
            "n": {"type": "integer"},
            "note": {"type": ["string", "null"]},
            "deep": {"anyOf": [{"$ref": "#/$defs/list"}]},
        },
        "required": ["cmd"],
        "$defs": {"list": {"type": "array"}},
    },
    "any": {"type": "object"},
}
ROOT, END_ROOT = "<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>"
END_INVOKE, END_VALUE = "</｜DSML｜invoke>", "</｜DSML｜parameter>"
CLOSERS = f"{END_VALUE}\n{END_INVOKE}\n{END_ROOT}"


def parameter(name, value, string="true"):
    typed = f' string="{string}"' if string else ""
    return f'<｜DSML｜parameter name="{name}"{typed}>{value}{END_VALUE}'


def invoke(name, *lines):
    return "\n".join([f'<｜DSML｜invoke name="{name}">', *lines, END_INVOKE])


def block(*invokes):
    return "\n".join([ROOT, *invokes, END_ROOT])


def sh(command="ls", *more):
    return block(invoke("sh", parameter("cmd", command), *more))


def unmarked(text):
    return text.replace("｜DSML｜", "")


def replay(tools, reasoning, content, finish="stop", native=(), size=None, **options):
    """What a client ends up with, when the text arrives in pieces of this size."""
    scanner = Scanner(tools, **options)
    seen = {"reasoning": [], "content": []}
    for channel, text in (("reasoning", reasoning), ("content", content)):
        step = size or len(text) or 1
        for at in range(0, len(text), step):
            seen[channel].append(scanner.feed(channel, text[at : at + step]))
            if channel == "content" and scanner.holding:
                seen["reasoning"].append(scanner.end_reasoning())
    outcome = scanner.finish(finish, [ToolCall(*call) for call in native])
    return SimpleNamespace(
        reasoning="".join(seen["reasoning"]) + outcome.reasoning,
        content="".join(seen["content"]) + outcome.content,
        calls=[(call.name, json.loads(call.arguments)) for call in outcome.calls],
        error=outcome.error,
        findings=outcome.findings,
    )


def scan(*reply, **options):
    """Replay whole and in pieces, which must all agree."""
    whole = replay(*reply, **options)
    for size in (1, 2, 7):
        assert replay(*reply, size=size, **options) == whole, f"pieces of {size}"
    return whole
