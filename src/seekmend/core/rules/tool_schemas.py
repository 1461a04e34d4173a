"""Which schema rules a tool meets: the ordinary ones, or strict mode's with its compiler."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from seekmend.core.errors import InputError
from seekmend.core.findings import Code, Finding
from seekmend.core.request.tools import Function, ToolList
from seekmend.core.rules.misplaced import SCHEMA_KEYS, key_in_use
from seekmend.core.schema.lint import lint_strict
from seekmend.core.schema.loose import mend_schema
from seekmend.core.schema.routes import IGNORED, MIXED

if TYPE_CHECKING:
    from seekmend.core.schema.compiler import Compiled

PARAMETERS_MISSING = Code(
    "TOOL_PARAMETERS_MISSING",
    "error",
    "client",
    "The tool has no `input_schema`.",
    "Messages wants a schema for every tool, where the other dialects let it be left out. One "
    "that stands under another API's key is moved, and otherwise the tool gets the schema of no "
    "parameters.",
    'Add "input_schema": {"type": "object"}.',
    (r'null is not of types "boolean", "object"',),
)
STRICT_WITH_FORMAT = Code(
    "STRICT_WITH_RESPONSE_FORMAT",
    "error",
    "client",
    "Strict tools cannot go with an output format.",
    "DeepSeek constrains the calls or the answer, not both. The strict marks are removed for "
    "this request, so arguments are no longer guaranteed to fit.",
    "Ask for the formatted answer in a request without tools.",
    (r"response_format should not be used with tools",),
)
STRICT_DROPPED = Code(
    "STRICT_NOT_COMPILED",
    "error",
    "client",
    "The schema cannot be compiled for strict mode.",
    "It has a reference that leads nowhere, or is too large. The strict marks are removed for "
    "this request, so arguments are no longer guaranteed to fit.",
    "Run `seekmend compile-schema` on the tool to see the cause.",
)
BETA_ROUTE = Code(
    "BETA_TOOL_ROUTE",
    "info",
    "client",
    "Tools go to /beta, but none is strict.",
    "For tools, /beta differs from the ordinary path only in enforcing `strict`. It does no harm.",
    "Mark the tools strict, or use the ordinary base URL.",
    official_only=True,
)


def check_tool_schemas(tools: ToolList) -> None:
    if tools.use.unused:
        return
    marked = [function for function in tools.functions if function.node.get("strict") is True]
    use, name = tools.use, tools.dialect.name
    if name == "chat":
        enforced = use.beta or (use.wants_beta and not use.has_output_format)
    else:
        enforced = name == "responses" and tools.setting.profile.official
    if marked and enforced and _make_strict(tools, marked):
        tools.needs_beta = name == "chat"
        return
    if marked and not enforced and tools.setting.profile.official:
        tools.report(IGNORED, marked[0].path, subject=marked[0].name)
    elif use.beta and tools.functions and not marked:
        tools.report(BETA_ROUTE, "")
    for function in tools.functions:
        _check_loosely(tools, function)


def _schema_path(tools: ToolList, function: Function) -> str:
    return f"{tools.path}{function.path}.{tools.dialect.schema}"


def _check_loosely(tools: ToolList, function: Function) -> None:
    node, key = function.node, tools.dialect.schema
    if node.get(key) is None:
        if tools.dialect.name != "messages" or not tools.mends(
            PARAMETERS_MISSING, function.path, "gave it one", subject=function.name
        ):
            return
        other = key_in_use(node, SCHEMA_KEYS)
        node[key] = (other and node.pop(other)) or {"type": "object"}
    node[key], findings = mend_schema(
        node[key], _schema_path(tools, function), ignore=tools.setting.off
    )
    if findings:
        tools.adopt(_naming(function, finding) for finding in findings)


def _naming(function: Function, finding: Finding, mend: str = "") -> Finding:
    return replace(finding, subject=function.name, mend=mend or finding.mend)


def _make_strict(tools: ToolList, marked: list[Function]) -> bool:
    """Make the list fit strict mode. False if the marks had to go instead."""
    use, is_chat = tools.use, tools.dialect.name == "chat"
    mixed = len(marked) < len(tools.functions) and not use.named
    if use.has_output_format:
        return not _unmark(tools, marked, STRICT_WITH_FORMAT, marked[0])
    if mixed and not is_chat:
        return not _unmark(tools, marked, MIXED, marked[0])
    strict = tools.functions if mixed and MIXED.name not in tools.setting.off else marked
    plans = []
    for function in strict:
        try:
            plans.append(_plan(tools, function, is_chat))
        except InputError:
            return not _unmark(tools, marked, STRICT_DROPPED, function)
    if mixed:
        tools.mends(MIXED, "", "made every tool strict")
    for function, (findings, compiled) in zip(strict, plans, strict=True):
        function.node["strict"] = True
        tools.adopt(findings)
        if compiled:
            function.node[tools.dialect.schema] = compiled.schema
            function.encode, function.restore = compiled.encode, _way_back(compiled)
    for function in tools.functions:
        if function.node.get("strict") is not True:
            _check_loosely(tools, function)
    return True


def _plan(
    tools: ToolList, function: Function, is_chat: bool
) -> "tuple[list[Finding], Compiled | None]":
    """What strict mode minds in the tool, and its compiled schema if that calls for one."""
    schema = function.node.get(tools.dialect.schema)
    found = lint_strict(schema, _schema_path(tools, function))
    found = [each for each in found if each.code not in tools.setting.off]
    # Whether the service enforces the mark in Responses is unknown, so only refusals count there.
    grave = ("error", "warning") if is_chat else ("error",)
    if not any(finding.severity in grave for finding in found):
        return [_naming(function, finding) for finding in found], None
    from seekmend.core.schema.compiler import compile_schema  # slow to import, and seldom needed

    mend = "compiled the schema for strict mode"
    return [_naming(function, finding, mend) for finding in found], compile_schema(schema)


def _way_back(compiled: "Compiled") -> Callable[[object], tuple[object, list[str]]]:
    def restore(arguments: object) -> tuple[object, list[str]]:
        restored = compiled.restore(arguments)
        return restored.value, [f"{each.path}: {each.message}" for each in restored.violations]

    return restore


def _unmark(tools: ToolList, marked: list[Function], code: Code, cause: Function) -> bool:
    if not tools.mends(code, cause.path, "removed the strict marks", subject=cause.name):
        return False
    for function in marked:
        del function.node["strict"]
    return True
