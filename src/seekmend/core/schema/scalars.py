"""Strings, numbers, booleans and null: what strict mode keeps of their constraints."""

import math
import re
from collections.abc import Callable
from typing import Any

from seekmend.core.schema.keywords import BOUNDS, is_number
from seekmend.core.schema.shapes import Scalar, kind_of
from seekmend.core.schema.source import Choice
from seekmend.core.schema.subset import FORMATS, NUMBER_LIMITS, is_int64
from seekmend.core.schema.walk import Node, Place

#: Records a constraint that strict mode cannot hold, and returns the sentence for the model.
Note = Callable[[Place, str, Any], str]

STRING_KEYWORDS = (
    *("pattern", "format", "minLength", "maxLength", "contentEncoding", "contentMediaType"),
    "contentSchema",
)
#: Formats that say only how a number is stored. Others, such as `unix-time`, say what it means.
STORAGE_FORMAT = re.compile(r"u?int\d*|float\d*|double")
#: The whole number that limits integers just as a fractional bound does.
ROUNDING = {
    "minimum": math.ceil,
    "exclusiveMinimum": math.floor,
    "maximum": math.floor,
    "exclusiveMaximum": math.ceil,
}


def plain(kind: str, **keywords: Any) -> Scalar:
    written = "number" if kind == "integer" else kind
    return Scalar(schema={"type": kind, **keywords}, takes=(written,), written=written)


def constrained(kind: str, choice: Choice, note: Note) -> Scalar:
    shape = plain(kind)
    for place in choice:
        for keyword, value in _constraints(kind, place.node).items():
            held = _as_held(kind, keyword, value)
            if held is None or shape.schema.setdefault(keyword, held) != held:
                shape.sentences.append(note(place, keyword, value))
    return shape


def _constraints(kind: str, node: Node) -> Node:
    if kind == "string":
        return {keyword: node[keyword] for keyword in STRING_KEYWORDS if node.get(keyword)}
    if kind not in ("number", "integer"):
        return {}
    limits = {keyword: node[keyword] for keyword in NUMBER_LIMITS if is_number(node.get(keyword))}
    for flag, bound in BOUNDS.items():
        if node.get(flag) is True and bound in limits:  # draft 4
            limits[flag] = limits.pop(bound)
    if node.get("format") and not STORAGE_FORMAT.fullmatch(str(node["format"])):
        limits["format"] = node["format"]
    return limits


def _as_held(kind: str, keyword: str, value: Any) -> Any:
    """The value in the form that strict mode keeps, or None."""
    if kind == "string":
        return value if keyword == "pattern" or (keyword == "format" and value in FORMATS) else None
    if kind == "integer" and keyword in ROUNDING:
        value = ROUNDING[keyword](value)
    return as_number(kind, value)


def as_number(kind: str, value: Any) -> int | float | None:
    """The number as strict mode keeps it for this type, or None."""
    if not is_number(value):
        return None
    if kind == "integer" and value == int(value):
        value = int(value)
    return value if is_int64(value) or (kind == "number" and type(value) is float) else None


def constants(values: list[Any], choice: Choice, note: Note) -> list[Scalar]:
    """The shapes for the scalars of an `enum`. Strict mode has `enum` for strings alone."""
    owner = next(place for place in choice if place.node.keys() & {"enum", "const"})
    shapes = []
    if strings := list(dict.fromkeys(value for value in values if isinstance(value, str))):
        shapes.append(constrained("string", choice, note))
        shapes[-1].schema["enum"] = strings
    for number in dict.fromkeys(value for value in values if kind_of(value) == "number"):
        kind = "integer" if type(number) is int else "number"
        held = as_number(kind, number) is not None
        shapes.append(plain(kind, const=number) if held else plain("number"))
        shapes[-1].sentences += [] if held else [note(owner, "const", number)]
    if flags := {value for value in values if isinstance(value, bool)}:
        shapes.append(plain("boolean"))
        shapes[-1].sentences += [note(owner, "const", *flags)] if len(flags) == 1 else []
    return [*shapes, plain("null")] if None in values else shapes
