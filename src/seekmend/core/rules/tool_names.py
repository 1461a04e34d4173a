"""Tool names that DeepSeek refuses, and the same names in the history."""

import re
from typing import Any

from seekmend.core.dialects.base import CallPlace, Choice, nested
from seekmend.core.findings import Code
from seekmend.core.request.entry import Entry
from seekmend.core.request.tools import Function, Outgoing, ToolList
from seekmend.core.request.view import Request
from seekmend.core.wire import as_text, canonical, decode, digest, encode

MAX_NAME = 128

NAME_INVALID = Code(
    "TOOL_NAME_INVALID",
    "error",
    "client",
    f"A tool name must be 1 to {MAX_NAME} letters, digits, `_` or `-`.",
    "MCP allows dots, spaces and other scripts in names, and one such tool fails every request. "
    "The model is shown a clean name with a short hash of the original, so two names never "
    "become one. The history and `tool_choice` get the same name, and the reply gets the "
    "client's name back.",
    "Rename the tool, or leave it to the proxy.",
    (r"name': string (does not match pattern|too long)",),
)
NAME_DUPLICATE = Code(
    "TOOL_NAME_DUPLICATE",
    "error",
    "client",
    "Two tools have the same name.",
    "Usually a server was registered twice. An identical copy is removed. A different tool is "
    "kept under a name of its own, and gets the client's name back in the reply.",
    "Register each tool once.",
    (r"Tool names (within a namespace )?must be unique",),
)

VALID_NAME = rf"[A-Za-z0-9_-]{{1,{MAX_NAME}}}"
_VALID = re.compile(VALID_NAME)
_FOREIGN = re.compile(r"[^A-Za-z0-9_-]+")


def _clean(name: str, salt: bytes = b"") -> str:
    """Depends on no other tool, so it stays the same when the list grows."""
    return f"{_FOREIGN.sub('_', name)[:55]}_{digest(name.encode() + salt).hex()[:8]}"


def check_tool_names(tools: ToolList) -> None:
    seen: dict[tuple[str | None, str], list[Function]] = {}
    copies = []
    for function in tools.functions:
        namesakes = seen.setdefault((function.namespace, function.name), [])
        if not tools.use.unused and any(each.node == function.node for each in namesakes):
            if tools.mends(
                NAME_DUPLICATE, function.path, "removed the exact copy", subject=function.name
            ):
                copies.append(function)
        else:
            namesakes.append(function)
    for namesakes in seen.values():
        for number, function in enumerate(namesakes):
            _rename(tools, function, shadowed=number > 0 and not tools.use.unused)
    if not copies:
        return
    nodes = {id(copy.node) for copy in copies}
    holders = {id(copy.place.namespace): copy.place.namespace for copy in copies}
    for namespace in holders.values():
        holder = namespace["tools"] if namespace else tools.value
        holder[:] = [
            tool
            for tool in holder
            if id(tool) not in nodes and id(nested(tool, ("function",))) not in nodes
        ]
    removed = set(map(id, copies))
    tools.functions = [function for function in tools.functions if id(function) not in removed]


def _rename(tools: ToolList, function: Function, shadowed: bool) -> None:
    name, path, namespace = function.name, f"{function.path}.name", function.place.namespace
    if shadowed:
        if tools.mends(NAME_DUPLICATE, path, "renamed the later one", subject=name):
            function.node["name"] = _clean(name, encode(function.node))
    elif not _VALID.fullmatch(name) and tools.mends(NAME_INVALID, path, "renamed it", subject=name):
        function.node["name"] = _clean(name)
    if namespace and not _VALID.fullmatch(outer := str(namespace.get("name"))):
        path = f"{function.path.rpartition('.')[0]}.name"
        if tools.mends(NAME_INVALID, path, "renamed the namespace", subject=outer):
            namespace["name"] = _clean(outer)


def rename_choice(request: Request) -> None:
    shown = request.tools.outgoing.get((None, request.choice.name))
    if shown and shown.name != request.choice.name:
        request.choice = Choice("named", shown.name)
        request.set(["tool_choice"], request.dialect.tool_choice(request.choice))


def as_shown(request: Request, entries: list[Entry]) -> list[Entry]:
    """The history with past calls as the model wrote them: by its names, in its schemas."""
    tools = request.tools
    if not tools.outgoing:
        return entries
    shown = []
    for entry in entries:
        known = entry.shown
        if known is None or known[0] is not tools.key:
            known = entry.shown = (tools.key, _shown(request, entry))
        shown.append(known[1] or entry)
    return shown


def _shown(request: Request, entry: Entry) -> Entry | None:
    outgoing = request.tools.outgoing
    names = [*entry.mentions, *(call.name for call in entry.calls)]
    if request.tools.outgoing_names.isdisjoint(names):
        return None
    item = request.item(entry)
    for call in request.dialect.calls(item):
        namespace = call.function.get("namespace")
        key = (namespace if isinstance(namespace, str) else None, str(call.function.get("name")))
        if key in outgoing:
            _show_call(request, call, outgoing[key])
    for mention in request.dialect.tool_mentions(item):
        if shown := outgoing.get((None, mention.name)):
            mention.node[mention.key] = shown.name
    return request.entry(item, entry.index)


def _show_call(request: Request, call: CallPlace, shown: Outgoing) -> None:
    function, key = call.function, request.dialect.arguments
    function["name"] = shown.name
    if shown.namespace:
        function["namespace"] = shown.namespace
    arguments: Any = function.get(key)
    if shown.encode and isinstance(arguments, str) and canonical(arguments):
        function[key] = as_text(shown.encode(decode(arguments)))
