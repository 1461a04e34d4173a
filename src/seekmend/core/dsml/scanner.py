"""The scanner of one reply: text in; text, calls or an error out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from seekmend.core.findings import Finding
from seekmend.core.options import MAX_BUFFER_CHARS

Channel = Literal["reasoning", "content"]


class ToolCall(Struct, frozen=True):
    #: The name that the model sees.
    name: str
    #: JSON text; of an object, in a recovered call.
    arguments: str


class Outcome(Struct, frozen=True, kw_only=True):
    #: Text still to pass on, before any call or error.
    reasoning: str = ""
    content: str = ""
    #: Give these fresh ids, and finish the turn with `tool_calls`.
    calls: tuple[ToolCall, ...] = ()
    #: End the turn with this error (`.code`, `.message`). It is among `findings` too. Never set
    #: after `length` or a dropped stream, which are the visible error themselves.
    error: Finding | None = None
    findings: tuple[Finding, ...] = ()


class Scanner:
    """One for each choice of a reply.

    `tools` maps the name that the model sees to its schema; it is read only once a block is found.
    `allowed` is what `tool_choice` permits (None for all). With no tools, or none allowed, nothing
    is held or reported. With `tools=None` (unknown) or `governed=False` (a model not known to be
    DeepSeek) nothing is held or changed, and `finish` only gives findings.
    """

    def __init__(
        self,
        tools: Mapping[str, Any] | None,
        *,
        allowed: Collection[str] | None = None,
        is_echo: Callable[[str], bool] | None = None,
        governed: bool = True,
        max_buffer_chars: int = MAX_BUFFER_CHARS,
    ) -> None:
        #: Whether text is held back. Native calls, and the end of a text block, queue behind it.
        self.holding = False

    def feed(self, channel: Channel, text: str) -> str:
        """The text of this channel to pass on now: `text` itself when nothing is held."""
        raise NotImplementedError

    def end_reasoning(self) -> str:
        """Held reasoning that an answer has made a draft.

        Call it after `feed("content", ...)` while `holding`, and pass the result on as reasoning
        before that content. If it is never called, `finish` returns that text.
        """
        raise NotImplementedError

    def finish(
        self, reason: str | None, native: Sequence[ToolCall] = (), *, path: str = ""
    ) -> Outcome:
        """End the reply. `reason` is Chat's finish reason: `stop` and `tool_calls` are normal,
        `length` is the token limit, and anything else (None for a drop) is a cut. `native` are
        the reply's own calls, and `path` is where the findings point."""
        raise NotImplementedError
