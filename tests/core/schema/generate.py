"""Seeded schemas, and values that fit a schema."""

from seekmend.core.schema.references import References
from seekmend.core.schema.validate import violations
from seekmend.core.schema.walk import Place

NAMES = ["a", "b", "kind", "key", "value", "as_json", "other_properties", "item_1", "required", ""]
FREE = [None, True, 0, 2.5, "", "{}", "null", [], {}, [1, "x"], {"key": "k", "value": None}]
STRINGS = ["", "abc", "12345", "{}", "[]", "a@example.com", "2027-01-02T03:04:05Z"]
LEAVES = [
    *({"type": kind} for kind in ("string", "integer", "number", "boolean", "null", "object")),
    *({}, True, {"type": "array"}, {"type": ["string", "object", "null"]}, {"const": "x"}),
    *({"const": "y"}, {"enum": [1, 2.5, "x", None, True, [1], {"a": 1}]}, {"$ref": "#/$defs/d"}),
    {"type": "string", "minLength": 2, "pattern": "^[a-z]+$"},
    {"type": "integer", "minimum": 0.5, "maximum": 1e30},
    {"type": "object", "additionalProperties": False},
]


def schema(random):
    return record(random, 3) | {"$defs": {"d": record(random, 2)}}


def record(random, depth):
    names = random.sample(NAMES[: random.choice([2, 3, 10])], random.randint(1, 2))
    result = {
        "type": "object",
        "properties": {name: part(random, depth - 1) for name in names},
        "required": [name for name in names if random.random() < 0.6],
    }
    others = random.choice([False, False, False, True, {"type": "integer"}])
    return result | {"additionalProperties": others}


def part(random, depth):
    if depth <= 0 or random.random() < 0.25:
        return random.choice(LEAVES)
    parts = [part(random, depth - 1) for _ in range(random.randint(1, 3))]
    return random.choice(
        [
            record(random, depth),
            {"anyOf": [record(random, depth - 1) for _ in parts]},
            {"anyOf": parts},
            {"oneOf": parts},
            {"allOf": parts[:2]},
            {"type": "array", "items": parts[0]},
            {"type": "array", "prefixItems": parts, "items": random.choice([False, *LEAVES])},
            {"type": "object", "additionalProperties": parts[0]},
            {"type": "object", "patternProperties": {"": parts[0]}},
        ]
    )


def valid_values(random, root, tries):
    references = References(root)

    def guess(node, depth):
        if not isinstance(node, dict) or depth > 9:
            return random.choice(FREE)
        if "$ref" in node:
            return guess(references.resolve(Place(root), node["$ref"]).node, depth + 1)
        if "const" in node or "enum" in node:
            return random.choice(node.get("enum") or [node["const"]])
        if union := node.get("anyOf") or node.get("oneOf"):
            return guess(random.choice(union), depth + 1)
        if "allOf" in node:
            values = [guess(one, depth + 1) for one in node["allOf"]]
            objects = all(isinstance(value, dict) for value in values)
            return {k: v for value in values for k, v in value.items()} if objects else values[0]
        kind = node.get("type")
        kind = random.choice(kind) if isinstance(kind, list) else kind
        if kind == "object":
            return guess_object(node, depth + 1)
        if kind == "array":
            return guess_array(node, depth + 1)
        numbers = [0, 1, 5, 100]
        scalars = {"string": STRINGS, "integer": numbers, "number": [*numbers, 0.5], "null": [None]}
        return random.choice((scalars | {"boolean": [True, False]}).get(kind, FREE))

    def guess_object(node, depth):
        properties = node.get("properties", {})
        names = [n for n in properties if n in node.get("required", ()) or random.random() < 0.5]
        value = {name: guess(properties[name], depth) for name in names}
        others = node.get("additionalProperties", not properties and depth > 1)
        others = node.get("patternProperties", {}).get("", others)
        for name in random.sample(NAMES, random.randint(0, 2)) if others is not False else ():
            value.setdefault(name, guess(others, depth))
        return value

    def guess_array(node, depth):
        prefix, rest = node.get("prefixItems", []), node.get("items", True)
        if isinstance(rest, list):
            prefix, rest = rest, node.get("additionalItems", True)
        count = random.randint(node.get("minItems", 0), node.get("minItems", 0) + len(prefix) + 1)
        return [guess(item, depth) for item in [*prefix, *[rest] * count][:count]]

    guesses = [guess(root, 0) for _ in range(tries)]
    return [value for value in guesses if not violations(root, value)]
