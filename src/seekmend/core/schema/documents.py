"""Finding the tool schemas in a file: a schema, a tool, a list, an MCP result or a request."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.schema.keywords import TYPES
from seekmend.core.schema.walk import Node, Steps, json_path

SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
LIST_KEYS = ("tools", "functions")
#: A JSON-RPC reply, and a line of a batch file.
ENVELOPE_KEYS = ("result", "body")
SCHEMA_SIGNS = frozenset({"$ref", "anyOf", "oneOf", "allOf", "enum", "const"})


class Tool(Struct):
    name: str
    #: None for a tool that declares no parameters.
    schema: Any
    #: Where the schema is in the document.
    steps: Steps
    strict: bool = False

    @property
    def in_messages_dialect(self) -> bool:
        return self.steps[-1:] == ("input_schema",)


def find_tools(document: Any) -> list[Tool]:
    """Every function tool. Anything that cannot be told for one is an `InputError`."""
    if document == {} or _is_schema(document):
        return [Tool("", document, (), document.get("strict") is True)]
    steps: Steps = ()
    for key in ENVELOPE_KEYS:
        if isinstance(document, dict) and isinstance(document.get(key), dict):
            document, steps = document[key], (*steps, key)
    if isinstance(document, list) or (isinstance(document, dict) and _list_key(document)):
        tools = list(_listed(document, steps))
    elif isinstance(document, dict) and document.keys() & {"function", *SCHEMA_KEYS}:
        tools = [_tool(document, steps)]
    else:
        tools = [_tool(document, steps)] if _type_of(document) == "function" else []
    if not tools:
        raise InputError(
            "$: found no JSON Schema, function tool, list of tools or request with any"
        )
    return tools


def _listed(holder: Any, steps: Steps, *, nested: bool = False) -> Iterator[Tool]:
    if isinstance(holder, dict):
        holder, steps = holder[key := _list_key(holder)], (*steps, key)
    for index, entry in enumerate(holder):
        where = (*steps, index)
        if _is_schema(entry):
            yield Tool("", entry, where)
        elif _type_of(entry) == "namespace" and _list_key(entry) and not nested:
            yield from _listed(entry, where, nested=True)
        elif _type_of(entry) in (None, "function") or entry.keys() & SCHEMA_KEYS:
            yield _tool(entry, where)
        # Any other type is a tool that the server runs, which has no schema.


def _tool(entry: Any, steps: Steps) -> Tool:
    outer = entry
    if isinstance(entry, dict) and "function" in entry:
        entry, steps = entry["function"], (*steps, "function")
    if not isinstance(entry, dict) or not entry.keys() & {"name", *SCHEMA_KEYS}:
        raise InputError(f"{json_path('$', steps)}: neither a tool nor a JSON Schema")
    key = next((key for key in SCHEMA_KEYS if key in entry), SCHEMA_KEYS[0])
    strict = entry.get("strict", outer.get("strict")) is True
    return Tool(str(entry.get("name", "")), entry.get(key), (*steps, key), strict)


def _type_of(entry: Any) -> Any:
    return entry.get("type") if isinstance(entry, dict) else None


def _list_key(holder: Node) -> str:
    return next((key for key in LIST_KEYS if isinstance(holder.get(key), list)), "")


def _is_schema(value: Any) -> bool:
    if not isinstance(value, dict) or value.keys() & {"function", *SCHEMA_KEYS}:
        return False
    kinds = kind if isinstance(kind := value.get("type"), list) else [kind]
    return (
        any(isinstance(kind, str) and kind.lower() in TYPES for kind in kinds)
        or isinstance(value.get("properties"), dict)
        or not SCHEMA_SIGNS.isdisjoint(value)
    )


def path_of(tool: Tool, tools: list[Tool]) -> str:
    """Where paths into this tool's schema start: at the schema, unless there are several."""
    return json_path("$", tool.steps if len(tools) > 1 else ())


def replace_at(document: Any, steps: Steps, schema: Any) -> Any:
    """Put a schema in its place, and return the document."""
    if not steps:
        return schema
    holder = document
    for step in steps[:-1]:
        holder = holder[step]
    holder[steps[-1]] = schema
    return document
