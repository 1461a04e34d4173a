"""The ordinary shapes of a history's elements, in which no item rule finds a fault.

One typed decode proves that an element has such a shape and yields its facts. Anything else takes
the long way through the rules. A test holds the two ways to the same result.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from seekmend.core.dsml.quotation import find_markup
from seekmend.core.options import DialectName
from seekmend.core.request.entry import (
    CallFacts,
    Entry,
    parsed_call_digest,
    said_digest,
    shown_digest,
)
from seekmend.core.rules.ignored import block_note
from seekmend.core.wire import Piece, canonical, digest, encode

_NotEmpty = Annotated[str, Meta(min_length=1)]
_Scalar = str | int | float | bool | None
_NO_TEXT = digest("")


class _NotPlainError(Exception):
    pass


class _Plain(Struct, forbid_unknown_fields=True, gc=False):
    pass


def _call(call_id: str, name: str, arguments: str | bytes) -> CallFacts:
    parsed = canonical(arguments)
    if not (parsed and parsed.startswith(b"{")):
        raise _NotPlainError
    shown = shown_digest(name, None, arguments, is_json=True)
    return CallFacts(call_id, name, parsed_call_digest(name, parsed), False, shown)


def _spoken(
    index: int, text: str | None, calls: tuple[CallFacts, ...], reasoning: str | None
) -> Entry:
    thought = None if reasoning is None else digest(reasoning)
    if not text:
        return Entry("assistant", index, _NO_TEXT, b"", calls, (), thought)
    if find_markup(text):
        raise _NotPlainError
    return Entry("assistant", index, digest(text), said_digest(text), calls, (), thought)


class _User(_Plain, tag_field="role", tag="user"):
    content: str

    def entry(self, index: int) -> Entry:
        return Entry("user", index, digest(self.content))


# Chat


class _ChatResult(_Plain, tag_field="role", tag="tool"):
    tool_call_id: str
    content: str
    name: str | None = None

    def entry(self, index: int) -> Entry:
        return Entry("result", index, digest(self.content), b"", (), (self.tool_call_id,))


class _ChatFunction(_Plain):
    name: _NotEmpty
    arguments: str


class _ChatCall(_Plain):
    id: str
    type: Literal["function"]
    function: _ChatFunction
    index: int = 0


class _ChatAssistant(_Plain, tag_field="role", tag="assistant"):
    content: str | None = None
    reasoning_content: str | None = None
    tool_calls: Annotated[list[_ChatCall], Meta(min_length=1)] | None = None

    def entry(self, index: int) -> Entry:
        calls = self.tool_calls or ()
        if self.content is None and not calls:
            raise _NotPlainError
        facts = [_call(call.id, call.function.name, call.function.arguments) for call in calls]
        return _spoken(index, self.content, tuple(facts), self.reasoning_content)


# Messages


class _Text(_Plain, tag="text"):
    text: str


class _ToolUse(_Plain, tag="tool_use"):
    id: str
    name: _NotEmpty
    input: dict[str, _Scalar | list[_Scalar]]


class _ToolResult(_Plain):
    type: Literal["tool_result"]
    tool_use_id: str
    content: str


class _MessagesUser(_Plain, tag_field="role", tag="user"):
    content: str | Annotated[list[_ToolResult], Meta(min_length=1)]

    def entry(self, index: int) -> Entry:
        if isinstance(self.content, str):
            return Entry("user", index, digest(self.content))
        text = "\n\n".join([block.content for block in self.content])
        ids = tuple([block.tool_use_id for block in self.content])
        return Entry("result", index, digest(text), b"", (), ids)


class _Thinking(_Plain, tag="thinking"):
    thinking: str
    signature: str = ""


class _MessagesAssistant(_Plain, tag_field="role", tag="assistant"):
    content: Annotated[list[_Thinking | _Text | _ToolUse], Meta(min_length=1)]

    def entry(self, index: int) -> Entry:
        first = self.content[0]
        thought = first if isinstance(first, _Thinking) else None
        text, calls = None, []
        for block in self.content[1:] if thought else self.content:
            if isinstance(block, _ToolUse):
                calls.append(_call(block.id, block.name, encode(block.input)))
            elif isinstance(block, _Text) and text is None and not calls:
                text = block.text
            else:
                raise _NotPlainError
        entry = _spoken(index, text, tuple(calls), thought.thinking if thought else None)
        if thought and thought.signature:
            entry.findings = (block_note(f"messages[{index}].content[0]", "signature"),)
        return entry


# Responses


class _UntypedUser(_Plain):
    role: Literal["user"]
    content: str

    def entry(self, index: int) -> Entry:
        return Entry("user", index, digest(self.content))


class _OutputText(_Plain):
    type: Literal["output_text"]
    text: str


class _ResponsesAssistant(_Plain, tag="message"):
    role: Literal["assistant"]
    content: tuple[_OutputText]
    id: str | None = None
    status: str | None = None

    def entry(self, index: int) -> Entry:
        return _spoken(index, self.content[0].text, (), None)


class _ReasoningText(_Plain):
    type: str
    text: _NotEmpty


class _Reasoning(_Plain, tag="reasoning"):
    content: tuple[_ReasoningText]
    summary: tuple[()] = ()
    id: str | None = None
    status: str | None = None
    encrypted_content: str | None = None

    def entry(self, index: int) -> Entry:
        return Entry("reasoning", index, _NO_TEXT, b"", (), (), digest(self.content[0].text))


class _FunctionCall(_Plain, tag="function_call"):
    call_id: str
    name: _NotEmpty
    arguments: str
    id: str | None = None
    status: str | None = None

    def entry(self, index: int) -> Entry:
        return _spoken(index, None, (_call(self.call_id, self.name, self.arguments),), None)


class _FunctionOutput(_Plain, tag="function_call_output"):
    call_id: str
    output: str

    def entry(self, index: int) -> Entry:
        return Entry("result", index, digest(self.output), b"", (), (self.call_id,))


def _decoder(shapes: Any) -> Callable[[Piece], Any]:
    return msgspec.json.Decoder(shapes).decode


_DECODERS = {
    "chat": (_decoder(_User | _ChatAssistant | _ChatResult),),
    "messages": (_decoder(_MessagesUser | _MessagesAssistant),),
    "responses": (
        _decoder(_Reasoning | _ResponsesAssistant | _FunctionCall | _FunctionOutput),
        _decoder(_UntypedUser),
    ),
}


def plain_entry(dialect: DialectName, element: Piece, index: int) -> Entry | None:
    for decode in _DECODERS[dialect]:
        try:
            entry: Entry = decode(element).entry(index)
        except (msgspec.ValidationError, _NotPlainError):
            continue
        return entry
    return None
