"""What the rules read of a Chat chunk. A usual chunk decodes straight into this.

A field of type None is one that a usual chunk does not fill. Any that does, or that has another
shape, fails to decode, and is read field by field.
"""

from typing import Any, Literal

import msgspec
from msgspec import Struct


class Delta(Struct, gc=False):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: Any = None
    function_call: None = None
    refusal: None = None
    server_tool_calls: None = None
    audio: None = None
    images: None = None


class Choice(Struct, gc=False):
    delta: Delta
    index: int = 0
    finish_reason: str | None = None
    error: None = None


class Chunk(Struct, gc=False):
    choices: list[Choice]
    usage: Any = None
    object: Literal["chat.completion.chunk", None] = None
    error: None = None
    type: None = None


decode_chunk = msgspec.json.Decoder(Chunk).decode
