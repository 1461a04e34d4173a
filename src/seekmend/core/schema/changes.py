"""What the compiler changed, and the sentences that stand in for what strict mode cannot hold."""

from typing import Any, Literal

from msgspec import Struct

from seekmend.core.schema.walk import DEFINITIONS, HOLDS_NAMED, Steps, as_json

ChangeKind = Literal[
    "constraint",  # moved into the description, and checked on the way back
    "required",  # properties added to `required`
    "closed",  # `additionalProperties` set to false
    "encoded",  # written in another form, which the way back undoes
    "ambiguous",  # an explicit null comes back as a property left out
    "annotation",  # constrains nothing, and is dropped or moved into the description
    "mended",  # was not valid JSON Schema
]


class Change(Struct, frozen=True):
    kind: ChangeKind
    #: In the original schema, such as `$.properties.query.minLength`.
    path: str
    keyword: str
    value: Any
    #: One sentence that can be read apart from the schema.
    text: str


RULES = {
    "minLength": "must be at least {} character(s) long",
    "maxLength": "must be at most {} character(s) long",
    "pattern": "must match the regular expression {}",
    "format": "must be in the format {}",
    "contentEncoding": "must be encoded as {}",
    "contentMediaType": "must hold content of the type {}",
    "contentSchema": "must hold content that fits {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be greater than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "const": "must be {}",
    "enum": "must be one of {}",
    "type": "must be of the type {}",
    "minItems": "must have at least {} item(s)",
    "maxItems": "must have at most {} item(s)",
    "uniqueItems": "must not repeat an item",
    "contains": "must have an item that fits {}",
    "minContains": "must have at least {} such item(s)",
    "maxContains": "must have at most {} such item(s)",
    "minProperties": "must have at least {} key(s)",
    "maxProperties": "must have at most {} key(s)",
    "required": "must have the keys {}",
    "propertyNames": "must have keys that fit {}",
    "patternProperties": "must have, under keys that match these patterns, values that fit: {}",
    "dependentRequired": "must have, with each of these keys, the keys listed for it: {}",
    "dependentSchemas": "must fit, with each of these keys, the schema given for it: {}",
    "dependencies": "must meet, with each of these keys, the condition given for it: {}",
    "not": "must not fit {}",
    "if": "must meet the condition {}",
    "anyOf": "must fit at least one of {}",
    "oneOf": "must fit exactly one of {}",
}


def rule(keyword: str, value: Any) -> str:
    """A constraint in words, without its subject."""
    plain = isinstance(value, str) and keyword != "const"
    return (
        RULES[keyword]
        .replace("(s)", "" if value == 1 else "s")
        .format(value if plain else as_json(value))
    )


def field_name(steps: Steps) -> str:
    """What a person calls the value at this place in a schema: `stops[].zip`."""
    name, rest = "", iter(steps)
    for keyword in rest:
        if keyword == "properties" or keyword in DEFINITIONS:
            name += f".{next(rest, '')}"
        elif keyword in ("items", "prefixItems"):
            name += "[]"
        elif keyword in ("additionalProperties", "patternProperties"):
            name += ".*"
        elif keyword == "propertyNames":
            name += " keys"
        if keyword in HOLDS_NAMED - DEFINITIONS - {"properties"}:
            next(rest, None)
    return name.lstrip(". ") or "The input"
