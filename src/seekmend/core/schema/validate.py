"""Checking a value against a schema."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import jsonschema_rs
from msgspec import Struct

from seekmend.core.schema.walk import json_path

MAX_VIOLATIONS = 100


class Violation(Struct, frozen=True):
    """One way in which a value breaks its schema. The message does not quote the value."""

    path: str
    keyword: str
    message: str


class Checker:
    """Checks values against one schema. Nothing is fetched; an unreadable schema passes all."""

    def __init__(self, schema: Any, *, formats: bool | None = None) -> None:
        try:
            self._validator = jsonschema_rs.validator_for(
                schema if isinstance(schema, dict | bool) else True,
                offline=True,
                mask="the value",
                validate_formats=formats,
            )
        except (ValueError, jsonschema_rs.ReferencingError):
            self._validator = jsonschema_rs.validator_for(True)

    def violations(self, value: Any) -> list[Violation]:
        try:
            if self._validator.is_valid(value):
                return []
            return list(islice(_causes(self._validator.iter_errors(value)), MAX_VIOLATIONS))
        except ValueError:
            message = "the value cannot be checked: it is nested too deeply or is not valid Unicode"
            return [Violation("$", "json", message)]


def violations(schema: Any, value: Any) -> list[Violation]:
    """Where `value` breaks `schema`."""
    return Checker(schema).violations(value)


def _causes(errors: Iterable[jsonschema_rs.ValidationError]) -> Iterator[Violation]:
    """For a union of which only one choice can be meant, say what is wrong with that choice."""
    for error in errors:
        choices = getattr(error.kind, "context", ())
        meant = [faults for faults in choices if not _is_another_choice(faults, error)]
        if len(meant) == 1 and meant[0]:
            yield from _causes(meant[0])
        else:
            yield Violation(json_path("$", error.instance_path), error.kind.name, error.message)


def _is_another_choice(
    faults: list[jsonschema_rs.ValidationError], union: jsonschema_rs.ValidationError
) -> bool:
    """The value has another type, or another constant in the property that tells choices apart."""
    depth = len(union.instance_path)
    return any(
        (fault.kind.name, len(fault.instance_path) - depth) in (("type", 0), ("const", 1))
        for fault in faults
    )
