"""Tool declarations that have the wrong shape, or a kind that DeepSeek does not have."""

from collections.abc import Sequence
from typing import Any

from seekmend.core.dialects.base import FunctionPlace
from seekmend.core.findings import Code
from seekmend.core.request.tools import Function, ToolList
from seekmend.core.rules.field_types import as_string
from seekmend.core.rules.misplaced import SCHEMA_KEYS
from seekmend.core.rules.optional_fields import check_options
from seekmend.core.wire import Json

DOCUMENTED_TOOL_LIMIT = 128

NOT_ARRAY = Code(
    "TOOLS_NOT_ARRAY",
    "error",
    "client",
    "`tools` is not an array.",
    "A single tool, or an object of tools by name, is made into an array.",
    "Send the tools as an array.",
)
NOT_OBJECT = Code(
    "TOOL_NOT_OBJECT",
    "error",
    "client",
    "A tool is not an object.",
    "A `null` is removed. Anything else is forwarded.",
    "Send each tool as an object with a name and a schema.",
)
FUNCTION_SHAPE = Code(
    "TOOL_FUNCTION_SHAPE",
    "error",
    "client",
    "The tool is not a function in this dialect's form.",
    "Each API wraps a function differently, and Messages refuses the `type` that Anthropic "
    "allows. A function in another form is rewritten in this one. A tool that another vendor "
    "runs itself has no equal, and is forwarded.",
    "Declare the tool as a plain function of this API.",
    (r"tools\[\d+\]\S*: (unknown variant|missing field)", r"server tools are not supported"),
    official_only=True,
)
CUSTOM_UNSUPPORTED = Code(
    "TOOL_CUSTOM_UNSUPPORTED",
    "error",
    "client",
    "DeepSeek takes no custom tool but `apply_patch`.",
    "A custom tool takes free text in place of JSON. Removing it would take away something that "
    "the agent relies on, so the request is forwarded.",
    "Switch the client's free-form tools off, or declare the tool as a function.",
    (r"Unsupported custom tool", r"custom tools are not allowed inside a namespace"),
    official_only=True,
)
NAME_MISSING = Code(
    "TOOL_NAME_MISSING",
    "error",
    "client",
    "The tool has no name.",
    "The model calls a tool by its name, and none can be made up that the client would know.",
    "Give the tool a name.",
    (r"name': empty string",),
)
TOO_MANY = Code(
    "TOOLS_TOO_MANY",
    "warning",
    "client",
    f"The request has more than {DOCUMENTED_TOOL_LIMIT} tools.",
    f"DeepSeek has documented a limit of {DOCUMENTED_TOOL_LIMIT}, though its request library "
    "takes more, and relays set limits of their own. No tool is removed.",
    "If the request is refused, switch off MCP servers that the task does not need.",
)

_FUNCTION_KEYS = ("name", "description", "strict", "defer_loading")


def check_tool_shapes(tools: ToolList) -> None:
    """Fill `tools.functions` with every function that can be read."""
    if not isinstance(tools.value, list) and not _make_list(tools):
        return
    kept = []
    for index, tool in enumerate(tools.value):
        path = f"[{index}]"
        if isinstance(tool, dict):
            if tool.get("type") == "namespace" and tools.dialect.turn_spans_items:
                _check_namespace(tools, path, tool)
            places = tools.dialect.functions(tool)
            if places is None:
                tool = _rewritten(tools, path, tool)
                places = tools.dialect.functions(tool)
            if places == () and tools.dialect.name == "messages":
                as_string(tools, path, tool, "name")
            _collect(tools, path, places or ())
        elif tool is not None:
            tools.report(NOT_OBJECT, path)
        elif tools.mends(NOT_OBJECT, path, "removed the null"):
            continue
        kept.append(tool)
    tools.value = kept
    if len(tools.functions) > DOCUMENTED_TOOL_LIMIT:
        tools.report(TOO_MANY, "")


def _make_list(tools: ToolList) -> bool:
    value: Any = tools.value
    if not isinstance(value, dict):
        tools.report(NOT_ARRAY, "")
        return False
    if not tools.mends(NOT_ARRAY, "", "made it an array"):
        return False
    tools.value = [value] if {"name", "function"} & set(value) else list(value.values())
    return True


def _rewritten(tools: ToolList, path: str, tool: Json) -> Json:
    dialect = tools.dialect
    inner = tool["function"] if isinstance(tool.get("function"), dict) else tool
    schemas = [inner[key] for key in SCHEMA_KEYS if key in inner]
    kind = tool.get("type")
    if "name" not in inner or not (kind in (None, "function") or (kind == "custom" and schemas)):
        tools.report(CUSTOM_UNSUPPORTED if kind == "custom" else FUNCTION_SHAPE, path)
    elif tools.mends(FUNCTION_SHAPE, path, "rewrote it as a plain function"):
        function = {key: inner[key] for key in _FUNCTION_KEYS if key in inner}
        if schemas or dialect.name == "messages":
            function[dialect.schema] = schemas[0] if schemas else {"type": "object"}
        return dialect.tool(function)
    return tool


def _check_namespace(tools: ToolList, path: str, tool: Json) -> None:
    as_string(tools, path, tool, "description")
    if not isinstance(tool.get("name"), str):
        tools.report(NAME_MISSING, path)
    inner = tool.get("tools")
    if not isinstance(inner, list):
        tools.report(NOT_ARRAY, f"{path}.tools")
        return
    for index, each in enumerate(inner):
        if not isinstance(each, dict):
            tools.report(NOT_OBJECT, f"{path}.tools[{index}]")
        elif each.get("type") not in ("function", "custom"):
            inner[index] = _rewritten(tools, f"{path}.tools[{index}]", each)


def _collect(tools: ToolList, path: str, places: Sequence[FunctionPlace]) -> None:
    mark = "defer_loading" if tools.dialect.name == "messages" else "strict"
    for place in places:
        name, inner_path = place.node.get("name"), path + place.path
        if not (name and isinstance(name, str)):
            tools.report(NAME_MISSING, inner_path)
            continue
        namespace = str(place.namespace.get("name")) if place.namespace else None
        function = Function(inner_path, place, name, namespace)
        if function.custom and (namespace or name != "apply_patch"):
            tools.report(CUSTOM_UNSUPPORTED, inner_path, subject=name)
        if not function.custom:
            as_string(tools, inner_path, place.node, "description")
        if mark in place.node:
            check_options(tools, inner_path, place.node, {mark: bool})
        tools.functions.append(function)
