"""Compiling every tool of a file, and the report of what changed."""

from typing import Any

from seekmend.core.errors import InputError
from seekmend.core.schema.changes import Change, ChangeKind
from seekmend.core.schema.compiler import Compiled, Restored, compile_schema
from seekmend.core.schema.documents import Tool, find_tools, path_of, replace_at
from seekmend.core.schema.exact import read_exactly

APPENDIX_TITLE = "Tool arguments must also meet these rules, which the schemas cannot enforce:"


class Batch:
    """Takes over `document`, and replaces each schema in it with the compiled one."""

    def __init__(self, document: Any) -> None:
        self.tools = find_tools(document)
        self.changes: list[tuple[Tool, Change]] = []
        for tool in self.tools:
            if tool.schema is not None and (compiled := _compile(tool, self.tools)).changes:
                document = replace_at(document, tool.steps, compiled.schema)
                self.changes += [(tool, change) for change in compiled.changes]
        self.document = document

    def path(self, tool: Tool, change: Change) -> str:
        return path_of(tool, self.tools) + change.path.removeprefix("$")

    def sentence(self, tool: Tool, change: Change) -> str:
        return f"{tool.name}: {change.text}" if tool.name else change.text

    def _entries(self, kind: ChangeKind, **fields: str) -> list[dict[str, Any]]:
        """`fields` maps each field of an entry to the attribute of a change that fills it."""
        return [
            {"path": self.path(tool, change)}
            | ({"tool": tool.name} if tool.name else {})
            | {name: getattr(change, attribute) for name, attribute in fields.items()}
            for tool, change in self.changes
            if change.kind == kind
        ]

    def report(self) -> dict[str, Any]:
        """deepseek-compat-kit's fields, and lists of our own for what it does not do."""
        lists = {
            "removed_constraints": self._entries(
                "constraint", keyword="keyword", value="value", prompt_instruction="text"
            ),
            "required_added": self._entries("required", properties="value"),
            "additional_properties_fixed": self._entries("closed", value="value"),
            "encodings": self._entries("encoded", encoding="value", note="text"),
            "ambiguities": self._entries("ambiguous", note="text"),
            "removed_annotations": self._entries("annotation", keyword="keyword"),
            "mends": self._entries("mended", note="text"),
        }
        plan = [self.sentence(*pair) for pair in self.changes if pair[1].kind == "constraint"]
        appendix = "\n- ".join([APPENDIX_TITLE, *plan]) if plan else ""
        return {
            "changed": bool(self.changes),
            "summary": {name: len(entries) for name, entries in lists.items()},
            **lists,
            "system_prompt_appendix": appendix,
            "post_validation_plan": plan,
        }


def _compile(tool: Tool, tools: list[Tool]) -> Compiled:
    try:
        return compile_schema(tool.schema)
    except InputError as error:
        where = path_of(tool, tools) + str(error).removeprefix("$")
        raise InputError(f"{where} (tool {tool.name})" if tool.name else where) from None


def restore_call(tools: list[Tool], given: Any, name: str | None) -> Restored:
    """Restore arguments given as an object, as JSON text, or inside a tool call of any dialect."""
    by_name = {tool.name: tool for tool in tools if tool.name}
    call = given.get("function", given) if isinstance(given, dict) else None
    is_call = isinstance(call, dict) and call.keys() & {"arguments", "input"}
    if call and is_call and call.get("name") in list(by_name):
        given, name = call.get("arguments", call.get("input")), name or call["name"]
    if name not in by_name and (name or len(tools) > 1):
        raise InputError(f"name one of the tools with --tool: {', '.join(by_name) or 'none named'}")
    if isinstance(given, str):
        try:
            given = read_exactly(given)
        except ValueError as error:
            raise InputError(f"the arguments are not JSON: {error}") from None
    return _compile(by_name[name] if name else tools[0], tools).restore(given)
