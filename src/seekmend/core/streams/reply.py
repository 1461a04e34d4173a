"""What the reply rules are told about a request, and what they learn from its reply."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from seekmend.core.findings import Finding
from seekmend.core.options import Options


class DeclaredTool(Struct, frozen=True):
    """A tool as the client declared it."""

    name: str
    #: The schema that the model was shown.
    schema: Any
    #: Responses only: the namespace that a call must carry beside `name`.
    namespace: str | None = None
    #: Responses only: a custom tool, whose call holds free text and not JSON.
    custom: bool = False
    #: For a compiled strict tool: turns the model's arguments into the client's shape, and
    #: says where they break the client's schema.
    restore: Callable[[Any], tuple[Any, list[str]]] | None = None


def _never(_: str) -> bool:
    return False


class Expected(Struct, frozen=True, kw_only=True):
    """The request, as far as it bears on the reply."""

    #: By the name that the model sees (`goals::get_goal`, or a cleaned name). None where the
    #: request is unknown, as for a saved stream.
    tools: Mapping[str, DeclaredTool] | None = None
    #: The names that `tool_choice` allows; None for all.
    allowed: frozenset[str] | None = None
    #: Whether this text stands word for word in a user message or a tool result.
    is_echo: Callable[[str], bool] = _never
    #: False for a model that is not known to be DeepSeek: nothing is changed.
    governed: bool = True
    options: Options = Options()

    @property
    def may_leak(self) -> bool:
        """Whether DSML in the reply is worth a look."""
        return self.options.dsml and (self.tools is None or bool(self.tools))


class Call(Struct, gc=False):
    """A call as the client received it."""

    id: str
    name: str
    #: JSON text, or a custom tool's free text.
    arguments: str
    namespace: str | None = None


class Turn(Struct):
    """One assistant turn as the client received it."""

    text: str = ""
    #: None where the host sent no reasoning; "" where it sent an empty one.
    reasoning: str | None = None
    #: Chat: the field that carried the reasoning.
    reasoning_field: str = ""
    #: Messages: the thinking block's signature. Responses: the reasoning item's id.
    reasoning_tag: str = ""
    calls: list[Call] = []
    finish: str | None = None


class Usage(Struct, frozen=True, gc=False):
    #: All input tokens, cached ones included.
    prompt: int
    #: None where the host does not say.
    cache_hit: int | None
    output: int


class Reply(Struct):
    #: One for each choice.
    turns: list[Turn] = []
    usage: Usage | None = None
    findings: list[Finding] = []
    #: The client was given a reply that ended properly, and no error.
    complete: bool = False
