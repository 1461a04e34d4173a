"""Structured output."""

from seekmend.core.dialects.base import nested
from seekmend.core.findings import Code
from seekmend.core.request.view import Request
from seekmend.core.wire import as_text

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
    "already says.",
    "Ask for JSON in the system prompt.",
    (r"must contain the word 'json'",),
    official_only=True,
)

ASK_FOR_JSON = "Answer with one JSON object."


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
        "json" in text.lower() for entry in request.entries for text in request.texts(entry)
    )
