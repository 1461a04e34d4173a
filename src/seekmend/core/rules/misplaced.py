"""Values that stand under another API's key.

Filling such a field with an empty value would turn a refusal into a silent loss, so the rules
look here first.
"""

from seekmend.core.wire import Json

CONTENT_KEYS = ("content", "text", "parts", "output", "result", "value", "message")
ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "schema")


def key_in_use(node: Json, keys: tuple[str, ...]) -> str | None:
    """The first of these keys that has a value."""
    return next((key for key in keys if node.get(key) is not None), None)
