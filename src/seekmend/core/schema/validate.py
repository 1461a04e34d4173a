"""Checking a value against a schema."""

from itertools import islice
from typing import Any

import jsonschema_rs
from msgspec import Struct

MAX_VIOLATIONS = 100


class Violation(Struct, frozen=True):
    """One way in which a value breaks its schema. The message does not quote the value."""

    path: str
    keyword: str
    message: str


def violations(schema: Any, value: Any) -> list[Violation]:
    """Where `value` breaks `schema`. Nothing is fetched; a schema that cannot be read passes."""
    if not isinstance(schema, dict | bool):
        return []
    try:
        validator = jsonschema_rs.validator_for(schema, offline=True, mask="the value")
        errors = list(islice(validator.iter_errors(value), MAX_VIOLATIONS))
    except (ValueError, jsonschema_rs.ReferencingError):
        return []
    return [
        Violation(
            "$" + "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in error.instance_path),
            error.kind.name,
            error.message,
        )
        for error in errors
    ]
