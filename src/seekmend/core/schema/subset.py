"""The part of JSON Schema that strict mode holds, after `json_schema.rs` in deepseek-recipe."""

from typing import Any

from seekmend.core.schema.references import REFERENCE_KEYWORDS

SCALAR_TYPES = ("string", "number", "integer", "boolean", "null")
FORMATS = ("email", "hostname", "ipv4", "ipv6", "uuid")
NUMBER_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
NUMBER_KEYWORDS = (*NUMBER_LIMITS, "const", "default")

#: The keywords that survive in each form of schema; "types" is a list of scalar types.
KEPT = {
    "object": ("type", "description", "properties", "required", "additionalProperties", "$def"),
    "array": ("type", "description", "items"),
    "string": ("type", "description", "pattern", "format", "enum"),
    "number": ("type", "description", *NUMBER_KEYWORDS),
    "integer": ("type", "description", *NUMBER_KEYWORDS),
    "boolean": ("type", "description"),
    "null": ("type", "description"),
    "types": ("type", "description"),
    "anyOf": ("anyOf", "description"),
    "$ref": ("$ref",),
}

#: Keywords that limit a value or tell the model something that it needs.
CONSTRAINTS = frozenset(
    {*NUMBER_KEYWORDS, *REFERENCE_KEYWORDS, "type", "enum", "nullable", "description"}
    | {"minLength", "maxLength", "pattern", "format", "contentEncoding", "contentMediaType"}
    | {"contentSchema"}
    | {"items", "prefixItems", "additionalItems", "unevaluatedItems", "minItems", "maxItems"}
    | {"uniqueItems", "contains", "minContains", "maxContains"}
    | {"properties", "required", "additionalProperties", "patternProperties", "propertyNames"}
    | {"unevaluatedProperties", "minProperties", "maxProperties"}
    | {"dependencies", "dependentRequired", "dependentSchemas"}
    | {"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
)


def is_int64(value: Any) -> bool:
    return type(value) is int and -(2**63) <= value < 2**63
