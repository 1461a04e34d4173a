"""Fields of the wrong JSON type, and the one reading that such a value may have."""

import re
from typing import Any

from seekmend.core.findings import Code
from seekmend.core.request.audit import Audit
from seekmend.core.request.entry import texts_in
from seekmend.core.wire import Json, as_text, canonical, decode

FIELD_TYPE = Code(
    "FIELD_TYPE_INVALID",
    "error",
    "client",
    "The field has the wrong JSON type.",
    "DeepSeek checks the type of every field that it knows, even of those that it then ignores. A "
    'value with one reading in the right type, such as `"100"` for a number, is converted. An '
    "optional detail without one, such as an unknown `verbosity`, is removed. Any other is "
    "forwarded.",
    "Send the field in the type that the API documents.",
    (r"Failed to deserialize the JSON body into the target type",),
)

_PLAIN = re.compile(r"-?[\d.]+|true|false")


def has_type(value: Any, kind: type) -> bool:
    return type(value) is kind or (kind is float and type(value) is int)


def as_type(value: Any, kind: type) -> Any:
    """The value in that type; None where it has no single reading."""
    if has_type(value, kind):
        return value
    if kind is str:
        return as_text(value)
    if kind is dict:
        return {} if value == [] else None  # PHP and Lua write an empty object so
    text = str(value).strip().lower()
    plain = canonical(text) if _PLAIN.fullmatch(text) else None
    meant = decode(plain) if plain else None
    if kind is bool and meant in (0, 1):
        return bool(meant)
    return meant if has_type(meant, kind) else None


def as_string(audit: Audit, path: str, node: Json, key: str, required: bool = False) -> None:
    value = node.get(key)
    if isinstance(value, str) or (value is None and not required):
        return
    if audit.mends(FIELD_TYPE, f"{path}.{key}", "wrote it as a string"):
        node[key] = (
            "".join(texts_in(value)) if value is None or type(value) is list else as_text(value)
        )
