"""A plain value that fits a JSON Schema, as the default model's arguments.

It reads types, enums, unions, references, bounds and formats, but no `pattern`.
"""

import math
from typing import Any

MAX_VALUES = 2000
MAX_DEPTH = 24
FORMATS = {
    "date": "2027-01-01",
    "date-time": "2027-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "user@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def example_object(schema: Any) -> dict[str, Any]:
    try:
        value = _Examples(schema).of(schema, 0)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        return {}  # Not every schema that gets this far has been validated.
    return value if isinstance(value, dict) else {}


class _Examples:
    def __init__(self, root: Any) -> None:
        self._root = root
        # References can make a small schema describe an enormous value.
        self._budget = MAX_VALUES

    def of(self, schema: Any, depth: int) -> Any:
        self._budget -= 1
        if not isinstance(schema, dict) or depth > MAX_DEPTH or self._budget < 0:
            return None
        if "const" in schema:
            return schema["const"]
        if schema.get("enum"):
            return schema["enum"][0]
        for keyword in ("$ref", "allOf", "anyOf", "oneOf"):
            if schema.get(keyword):
                return self.of(self._merged(schema, keyword, depth), depth + 1)
        kind = schema.get("type", "object" if "properties" in schema else "string")
        match kind[0] if isinstance(kind, list) else kind:
            case "object":
                properties = schema.get("properties", {})
                required = schema.get("required", [])
                return {name: self.of(properties.get(name, {}), depth + 1) for name in required}
            case "array":
                items = schema.get("items", {})
                fixed = items if isinstance(items, list) else schema.get("prefixItems")
                count = min(schema.get("minItems", 0), MAX_VALUES)
                return [self.of(item, depth + 1) for item in fixed or [items] * count]
            case "string":
                text = FORMATS.get(schema.get("format", ""), "example")
                shortest = min(schema.get("minLength", 0), MAX_VALUES)
                return text.ljust(shortest, "x")[: schema.get("maxLength")]
            case "integer" | "number":
                return _number(schema)
            case "boolean":
                return False
        return None

    def _merged(self, schema: dict[str, Any], keyword: str, depth: int) -> dict[str, Any]:
        """The schema with `keyword` replaced by what it points to."""
        merged = {name: value for name, value in schema.items() if name != keyword}
        parts = schema[keyword]
        if keyword == "$ref":
            target = self._root
            for name in parts.split("/")[1:]:
                key = name.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
            parts = [target]
        elif keyword != "allOf":
            # Deep in a recursive schema, the last branch is the one that ends it (often null).
            parts = parts[:1] if depth < MAX_DEPTH // 3 else parts[-1:]
        for part in parts:
            if isinstance(part, dict):
                properties = merged.get("properties", {}) | part.get("properties", {})
                required = [*merged.get("required", []), *part.get("required", [])]
                merged |= part
                if properties or required:
                    merged |= {"properties": properties, "required": required}
        return merged


def _number(schema: dict[str, Any]) -> float:
    low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf))
    high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf))
    step = schema.get("multipleOf", 1)
    near = math.floor(min(max(1, low), high) / step)
    excluded = (schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum"))
    for value in (near * step, (near + 1) * step, (near - 1) * step):
        if low <= value <= high and value not in excluded:
            return value  # type: ignore[no-any-return]
    return float(low + high) / 2
