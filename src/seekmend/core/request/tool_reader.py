"""From a tool list's bytes to checked `Tools`: every tool rule, in order, once for each list."""

from collections import OrderedDict
from collections.abc import Callable
from threading import Lock

from msgspec import Raw

from seekmend.core.request.audit import Setting
from seekmend.core.request.plain_tools import plain_tools
from seekmend.core.request.tools import Function, Outgoing, ToolList, Tools, ToolUse
from seekmend.core.rules import tool_names, tool_schemas, tool_search, tool_shape
from seekmend.core.streams.reply import DeclaredTool
from seekmend.core.wire import decode_bounded, encode

TOOL_RULES: tuple[Callable[[ToolList], None], ...] = (
    tool_shape.check_tool_shapes,
    tool_names.check_tool_names,
    tool_search.check_deferred,
    tool_schemas.check_tool_schemas,
)

#: Of JSON text; decoded, the lists take several times that.
MAX_BYTES = 2 * 2**20
#: What a list counts for beyond its text. It also keeps their number to a few hundred.
_LIST_BYTES = 2**13
_ANY_USE = ToolUse(False, False, False, False, False)


class ToolReader:
    def __init__(self) -> None:
        self._checked: OrderedDict[object, tuple[Tools, int]] = OrderedDict()
        self._size = 0
        self._lock = Lock()

    def read(self, setting: Setting, raw: Raw, raw_digest: bytes, use: ToolUse | None) -> Tools:
        """With no `use`, the names and schemas alone: for a request that no rule governs."""
        key = (raw_digest, setting, use)
        with self._lock:
            if known := self._checked.get(key):
                self._checked.move_to_end(key)
                return known[0]
        tools = None if use and use.beta else plain_tools(setting.dialect, raw)
        tools = tools or checked_tools(setting, raw, use)
        tools.key, size = key, len(raw) + _LIST_BYTES
        with self._lock:
            if key not in self._checked:
                self._checked[key] = (tools, size)
                self._size += size
            while self._size > MAX_BYTES and len(self._checked) > 1:
                self._size -= self._checked.popitem(last=False)[1][1]
        return tools


def checked_tools(setting: Setting, raw: Raw, use: ToolUse | None) -> Tools:
    value = decode_bounded(raw)
    if value is None:
        return Tools()
    checked = ToolList(setting, value, use or _ANY_USE)
    for rule in TOOL_RULES if use else TOOL_RULES[:1]:
        rule(checked)
    return _summary(checked)


def _summary(checked: ToolList) -> Tools:
    dialect = checked.dialect
    sent = checked.value if isinstance(checked.value, list) else []
    tools = Tools(
        sent=sent,
        findings=checked.findings,
        rewritten=Raw(encode(sent)) if checked.changed else None,
        needs_beta=checked.needs_beta,
        has_server_tools=len(checked.functions) < len(sent)
        and any(_is_server_tool(checked, tool) for tool in sent),
    )
    first: set[tuple[str | None, str]] = set()
    for function in checked.functions:
        name, key = function.node["name"], (function.namespace, function.name)
        namespace = str(function.place.namespace.get("name")) if function.place.namespace else None
        schema = function.node.get(dialect.schema)
        declared = DeclaredTool(
            function.name, schema, function.namespace, function.custom, function.restore
        )
        tools.declared[_shown_name(checked, function, namespace)] = declared
        # Of namesakes, past calls go to the first.
        if key not in first and (function.encode or (namespace, name) != key):
            tools.outgoing[key] = Outgoing(name, namespace, function.encode)
            tools.outgoing_names.add(function.name)
        first.add(key)
    return tools


def _is_server_tool(checked: ToolList, tool: object) -> bool:
    dialect = checked.dialect
    if type(tool) is not dict or dialect.functions(tool) != ():
        return False
    # Responses drops every other kind before it looks at the list.
    return not dialect.turn_spans_items or (
        tool["type"] == "tool_search" and not checked.setting.pro
    )


def _shown_name(checked: ToolList, function: Function, namespace: str | None) -> str:
    name: str = function.node["name"]
    if namespace is None:
        return name
    if not checked.setting.pro:
        return f"{namespace}::{name}"
    return namespace + ("" if namespace.endswith("_") or name.startswith("_") else "__") + name
