"""A prompt without its text: a digest of each thing that the model reads, in the order it does.

Every dialect gives the same kinds of part. What does not reach the prompt has none. These structs
are also what the log holds, so their fields are part of its format.
"""

from itertools import compress, count
from operator import attrgetter, ne
from typing import Annotated, Literal

from msgspec import Meta, Struct

from seekmend.core.options import DialectName

Kind = Literal["system", "user", "reasoning", "text", "call", "result"]
Effort = Literal["off", "low", "high", "max"]
Switch = Literal["", "thinking", "effort", "tool_choice", "model"]
Count = Annotated[int, Meta(ge=0, le=2**40)]

#: The kinds of part by which an assistant's turn is recognised.
SPOKEN = ("text", "call")
#: The index of the system text that stands outside the history.
OUTSIDE = -1


class Part(Struct, frozen=True, gc=False, array_like=True):
    kind: Kind
    #: The position of its element in the client's history.
    index: Annotated[int, Meta(ge=OUTSIDE, le=2**40)]
    digest: bytes
    #: What outlives a small change: a system or user text without its numbers and ids, an
    #: assistant's text without edge whitespace, a call with its arguments sorted.
    gist: bytes = b""
    #: Of a result, in bytes.
    size: Count = 0


class Tool(Struct, frozen=True, gc=False, array_like=True):
    index: Count
    digest: bytes
    name: bytes
    #: With the keys of its schema sorted.
    gist: bytes


class Settings(Struct, frozen=True, gc=False, omit_defaults=True):
    model: bytes
    effort: Effort
    #: What switched thinking off.
    switch: Switch = ""
    #: `tool_choice` takes tools out of the prompt.
    narrowed: bool = False
    user: bytes = b""
    format: bytes = b""


class Outline(Struct, gc=False):
    dialect: DialectName
    settings: Settings
    #: The system texts that stand ahead of the tools.
    system: list[Part]
    tools: list[Tool]
    #: The history is the first `length` of these. Later requests append theirs to the same list,
    #: so that a turn costs only what is new in it.
    parts: list[Part]
    length: int
    #: Where the last assistant turn starts in `history`; its length if there is none.
    last_turn: int
    #: The tag of that turn, which is the tag of the reply that it came from.
    answers: bytes

    @property
    def history(self) -> list[Part]:
        return self.parts[: self.length]

    def weight(self) -> int:
        return self.length + len(self.tools) + len(self.system)


_content = attrgetter("digest", "kind")


def same(one: Part, other: Part) -> bool:
    return one.digest == other.digest and one.kind == other.kind


def common(old: list[Part], new: list[Part]) -> int:
    """How many parts at the start are the same to the model."""
    if old == new[: len(old)]:
        return len(old)
    differing = compress(count(), map(ne, map(_content, old), map(_content, new)))
    return next(differing, min(len(old), len(new)))


def identity(part: Part) -> bytes:
    """What a part is known by wherever it stands."""
    return part.gist if part.kind in SPOKEN else part.digest
