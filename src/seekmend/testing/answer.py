"""A reply made ready for the wire: reasoning, ids, finish and usage filled in, faults applied."""

import json
import random
import string
import time
import uuid
from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from seekmend.testing.prompt import BYTES_PER_TOKEN, Prompt, ToolCall, count_tokens
from seekmend.testing.script import Reply, default_reasoning

CACHE_UNIT_TOKENS = 128
PIECE_CHARS = 6


def new_id() -> str:
    return str(uuid.uuid4())


class Answer(Struct):
    prompt: Prompt
    reply: Reply
    #: The name that the reply gives for the model.
    model: str
    prompt_tokens: int
    cached_tokens: int
    id: str = field(default_factory=new_id)
    created: int = field(default_factory=lambda: int(time.time()))

    @property
    def reasoning_tokens(self) -> int:
        return count_tokens(self.reply.reasoning or "")

    @property
    def output_tokens(self) -> int:
        calls = "".join(call.name + call.text for call in self.reply.calls)
        return self.reasoning_tokens + count_tokens(self.reply.text + calls)


def pieces(text: str) -> Iterator[str]:
    """Deltas about a token long, so that they split markup and JSON as real ones do."""
    return (text[start : start + PIECE_CHARS] for start in range(0, len(text), PIECE_CHARS))


def call_id(index: int, thought_nothing: bool = False) -> str:
    letters = "".join(random.SystemRandom().choices(string.ascii_letters + string.digits, k=20))
    stem = f"call_{index:02}_{'ET_' if thought_nothing else ''}{letters}"
    return f"{stem}{xxh3_64_intdigest(stem.replace('_', '').encode()) % 10_000:04}"


def finished(reply: Reply, prompt: Prompt, faults: frozenset[str]) -> Reply:
    text, calls, reasoning = reply.text, reply.calls, reply.reasoning
    if not prompt.thinking or "no-reasoning" in faults:
        reasoning = None
    elif reasoning is None:
        reasoning = default_reasoning(prompt, reply)
    if "empty" in faults:
        text, calls = "", []
    if "no-parallel" in faults:
        calls = calls[:1]
    if "wrapped-arguments" in faults:
        calls = [replace(call, arguments={"arguments": call.value}) for call in calls]
    if "bad-arguments" in faults:
        calls = [replace(call, arguments=call.text[:-1] + ' "?" ]') for call in calls]
    if calls and "dsml-in-reasoning" in faults and reasoning is not None:
        reasoning, calls = _with_dsml(reasoning, calls), []
    elif calls and "dsml" in faults:
        text, calls = _with_dsml(text, calls), []
    reused = "reused-ids" in faults
    calls = [
        replace(call, id=call.id or (f"call_{n}" if reused else call_id(n, reasoning == "")))
        for n, call in enumerate(calls)
    ]
    finish = reply.finish or ("tool_calls" if calls and "finish-stop" not in faults else "stop")
    return replace(reply, text=text, reasoning=reasoning, calls=calls, finish=finish, faults=faults)


def _with_dsml(prose: str, calls: list[ToolCall]) -> str:
    """The calls after the prose, as V4.1 writes them."""
    lines = [prose, ""] if prose else []
    lines.append("<｜DSML｜ calls>")
    for call in calls:
        lines.append(f'<｜DSML｜ invoke name="{call.name}">')
        arguments = call.value if isinstance(call.value, dict) else {"input": call.text}
        for name, value in arguments.items():
            is_text = isinstance(value, str)
            written = value if is_text else json.dumps(value, ensure_ascii=False)
            opening = f'<｜DSML｜ parameter name="{name}" string="{json.dumps(is_text)}">'
            lines.append(f"{opening}{written}</｜DSML｜ parameter>")
        lines.append("</｜DSML｜ invoke>")
    return "\n".join([*lines, "</｜DSML｜ calls>"])


class PrefixCache:
    """Hits in whole units, as far as a prompt starts like an earlier one of the same owner."""

    def __init__(self) -> None:
        self._prefixes: set[int] = set()

    def hit_tokens(self, owner: str, rendered: str) -> int:
        data = rendered.encode(errors="replace")
        unit = CACHE_UNIT_TOKENS * BYTES_PER_TOKEN
        prefix, hits = xxh3_64_intdigest(owner.encode(errors="replace")), 0
        for end in range(unit, len(data) + 1, unit):
            prefix = xxh3_64_intdigest(data[end - unit : end], prefix)
            hits += prefix in self._prefixes
            self._prefixes.add(prefix)
        return hits * CACHE_UNIT_TOKENS
