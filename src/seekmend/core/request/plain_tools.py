"""The ordinary shapes of a short tool list, in which no tool rule finds a fault.

As in `plain`, one typed decode proves it, and a test holds both ways to the same result.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from seekmend.core.dialects.base import Dialect
from seekmend.core.request.tools import Tools
from seekmend.core.rules.tool_names import VALID_NAME
from seekmend.core.schema.plain import PlainRoot
from seekmend.core.schema.walk import MAX_DEPTH
from seekmend.core.streams.reply import DeclaredTool
from seekmend.core.wire import brackets_in, decode

#: A longer list seldom passes the test of its depth, and is read once in many requests anyway.
_MAX_BYTES = 2**15


class _Named(Struct, forbid_unknown_fields=True, gc=False, kw_only=True):
    name: Annotated[str, Meta(pattern=rf"\A{VALID_NAME}\Z")]
    description: str = ""


class _Function(_Named):
    parameters: PlainRoot


class _ChatTool(Struct, forbid_unknown_fields=True, gc=False):
    type: Literal["function"]
    function: _Function


class _MessagesTool(_Named):
    input_schema: PlainRoot


class _ResponsesTool(_Function):
    type: Literal["function"]


_PROOFS = {
    "chat": msgspec.json.Decoder(list[_ChatTool]).decode,
    "messages": msgspec.json.Decoder(list[_MessagesTool]).decode,
    "responses": msgspec.json.Decoder(list[_ResponsesTool]).decode,
}


def plain_tools(dialect: Dialect, raw: Raw) -> Tools | None:
    if len(raw) > _MAX_BYTES or brackets_in(bytes(raw)) > MAX_DEPTH:
        return None
    try:
        _PROOFS[dialect.name](raw)
    except msgspec.ValidationError:
        return None
    sent, key = decode(raw), dialect.schema
    functions = [tool.get("function", tool) for tool in sent]
    declared = {each["name"]: DeclaredTool(each["name"], each[key]) for each in functions}
    return Tools(declared, sent=sent) if len(declared) == len(sent) else None
