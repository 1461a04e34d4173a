"""Structured output."""

from seekmend.core.dialects.base import nested, objects_in
from seekmend.core.findings import Code
from seekmend.core.request.entry import Entry
from seekmend.core.request.view import Request
from seekmend.core.schema.lint import lint_strict
from seekmend.core.schema.loose import mend_schema
from seekmend.core.wire import Json, as_text

SCHEMA_UNAVAILABLE = Code(
    "RESPONSE_FORMAT_UNAVAILABLE",
    "error",
    "client",
    "Chat has JSON mode only, not `json_schema`.",
    "The request is sent in JSON mode, with the schema in a system message. The answer is JSON "
    "and thinking stays on, but the schema is asked for, not enforced.",
    "Validate the answer, or use the Responses API, which takes a schema.",
    (r"This response_format type is unavailable",),
    official_only=True,
)
WORD_MISSING = Code(
    "JSON_WORD_MISSING",
    "error",
    "client",
    "JSON mode needs the word json in the prompt.",
    "One fixed system message that asks for JSON is added. It says only what the output format "
    "already says. A request that has the word anywhere is valid and is left alone, so if the word "
    "turns up later in a conversation the message goes, and the cache misses once.",
    "Ask for JSON in the system prompt.",
    (r"must contain the word 'json'",),
    official_only=True,
)
NOT_STRICT = Code(
    "RESPONSE_FORMAT_NOT_STRICT",
    "error",
    "client",
    "The output schema is marked strict, and strict mode refuses it.",
    "Strict mode takes only a subset of JSON Schema, which optional nested objects, maps and most "
    "formats are outside of. The mark is removed. The model still reads the whole schema, but the "
    "answer is no longer guaranteed to fit.",
    "Validate the answer, or send what `seekmend compile-schema` makes of the schema.",
    (r"top level of the json schema must be an object",),
    official_only=True,
)
FORMAT_INVALID = Code(
    "RESPONSE_FORMAT_INVALID",
    "error",
    "client",
    "DeepSeek cannot read this output format.",
    "A format has the type `text`, `json_object` or `json_schema`, and Responses wants the name "
    "and the schema beside the type. A format with one plain meaning, such as `json` or Chat's "
    "nesting, is rewritten. Any other is forwarded.",
    "Send the format as the API documents it.",
    (r"target type: (response_format|text\.format)", r"Invalid json schema"),
    official_only=True,
)

ASK_FOR_JSON = "Answer with one JSON object."
FIELDS = frozenset({"response_format", "text"})
_TYPES = ("text", "json_object", "json_schema", "regex")


def check_format_shape(request: Request) -> None:
    path = request.dialect.output_format
    holder = nested(request.fields, path[:-1]) if path else None
    if not path or not isinstance(holder, dict) or path[-1] not in holder:
        return
    output, where = holder[path[-1]], ".".join(path)
    is_chat = request.dialect.name == "chat"
    if not output:
        if not (is_chat and output is None) and request.mends(FORMAT_INVALID, where, "removed it"):
            request.set(path, None)
        return
    meant = _meant(output, flat=not is_chat)
    if meant is None:
        request.report(FORMAT_INVALID, where)
    elif meant == output or request.mends(FORMAT_INVALID, where, "rewrote it in this API's form"):
        if meant["type"] == "json_schema" and not is_chat:
            meant = _with_accepted_schema(request, meant, where)
        if meant != output:
            request.set(path, meant)


def _meant(given: object, flat: bool) -> Json | None:
    output: Json = given if isinstance(given, dict) else {"type": given}
    kind = output.get("type") or ("json_schema" if {"json_schema", "schema"} & set(output) else "")
    kind = "json_object" if kind == "json" else kind
    if kind not in _TYPES:
        return None
    if kind != "json_schema" or not flat:
        return output | {"type": kind}
    inner = output.get("json_schema")
    if isinstance(inner, dict) and "schema" not in output:
        output = inner
    name = output.get("name")
    named = output | {"type": kind, "name": name if isinstance(name, str) else "answer"}
    return named if output.get("schema") not in (None, []) else None


def _with_accepted_schema(request: Request, output: Json, where: str) -> Json:
    schema, path = output["schema"], f"{where}.schema"
    if output.get("strict") is True:
        refused = any(each.severity == "error" for each in lint_strict(schema, path))
        if not (refused and request.mends(NOT_STRICT, path, "removed the strict mark")):
            return output
        output = output | {"strict": False}
    if schema is not True:
        schema, findings = mend_schema(schema, path, ignore=request.setting.off, any_root=True)
        request.adopt(findings)
    return output | {"schema": schema}


def check_output_format(request: Request) -> str | None:
    """The instruction that the prompt needs, if any."""
    path = request.dialect.output_format
    output = nested(request.fields, path) if path else None
    if not path or not isinstance(output, dict):
        return None
    kind, where = output.get("type"), ".".join(path)
    if kind == "json_schema" and request.dialect.name == "chat":
        named = output.get("json_schema") or output
        mend = "used JSON mode with the schema in the prompt; it is not enforced"
        if request.mends(SCHEMA_UNAVAILABLE, where, mend):
            request.set(path, {"type": "json_object"})
            schema, purpose = nested(named, ("schema",)), nested(named, ("description",))
            ask = (
                f"Answer with JSON alone. It must fit this JSON Schema:\n{as_text(schema or named)}"
            )
            return f"{ask}\n{purpose}" if purpose else ask
    elif kind == "json_object" and not _mentions_json(request):
        return ASK_FOR_JSON if request.mends(WORD_MISSING, where, "asked for JSON") else None
    return None


def _mentions_json(request: Request) -> bool:
    return "json" in request.system.lower() or any(
        _says_json(request, entry) for entry in request.entries
    )


def _says_json(request: Request, entry: Entry) -> bool:
    if entry.says_json is None:
        places = request.dialect.contents(request.item(entry))
        contents = [place.node.get(place.key) for place in places]
        texts = [content for content in contents if isinstance(content, str)]
        texts += [str(part.get("text")) for content in contents for _, part in objects_in(content)]
        entry.says_json = any("json" in text.lower() for text in texts)
    return entry.says_json
