"""A request's tool list."""

from collections.abc import Callable
from typing import Any

from msgspec import Raw, Struct

from seekmend.core.dialects.base import FunctionPlace
from seekmend.core.findings import Finding
from seekmend.core.request.audit import Audit, Setting
from seekmend.core.streams.reply import DeclaredTool
from seekmend.core.wire import Json


class Function(Struct):
    """One declared function while the rules work on it."""

    path: str
    place: FunctionPlace
    #: As the client has them.
    name: str
    namespace: str | None
    #: The way to and from a schema compiled for strict mode.
    encode: Callable[[Any], Any] | None = None
    restore: Callable[[Any], tuple[Any, list[str]]] | None = None

    @property
    def node(self) -> Json:
        return self.place.node

    @property
    def custom(self) -> bool:
        return self.node.get("type") == "custom"


class ToolUse(Struct, frozen=True):
    """What the rest of the request means for its tools."""

    #: `tool_choice` is `none`, so the host reads no schema.
    unused: bool
    #: `tool_choice` names one tool, so the host leaves out the others.
    named: bool
    beta: bool
    #: The user wants strict tools sent to `/beta`.
    wants_beta: bool
    has_output_format: bool


class ToolList(Audit):
    """The decoded list, for the tool rules to edit."""

    __slots__ = ("functions", "needs_beta", "use", "value")

    def __init__(self, setting: Setting, value: Any, use: ToolUse) -> None:
        super().__init__(setting, "tools")
        self.value = value
        self.use = use
        self.functions: list[Function] = []
        self.needs_beta = False


class Outgoing(Struct, frozen=True):
    """How a call to a tool is shown to the model."""

    name: str
    namespace: str | None
    encode: Callable[[Any], Any] | None


class Tools(Struct, eq=False):
    """The checked list. One object serves every request that sends the same list."""

    #: By the name that the model sees.
    declared: dict[str, DeclaredTool] = {}
    #: By the client's namespace and name, for the tools that were renamed or compiled.
    outgoing: dict[tuple[str | None, str], Outgoing] = {}
    outgoing_names: set[str] = set()
    #: The list as it is sent, decoded.
    sent: list[Any] = []
    findings: list[Finding] = []
    rewritten: Raw | None = None
    needs_beta: bool = False
    #: Stands for this object, and is light enough to outlive it.
    key: object = None
    #: The list holds a tool that is no function, but that the host counts as a tool.
    has_server_tools: bool = False


NO_TOOLS = Tools()
