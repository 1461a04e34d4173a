"""Mending one keyword whose value its draft does not allow."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from seekmend.core.schema.judge import fits_metaschema
from seekmend.core.schema.references import is_uri
from seekmend.core.schema.walk import (
    HOLDS_LIST,
    HOLDS_NAMED,
    HOLDS_ONE,
    Node,
    Place,
    add_description,
    as_json,
)

TYPE_SPELLINGS = {
    "string": "str text char varchar",
    "integer": "int int32 int64 uint long bigint",
    "number": "float double decimal numeric float32 float64",
    "boolean": "bool",
    "array": "list tuple set arraylist",
    "object": "dict map hashmap dictionary record",
    "null": "none nonetype nil",
}
TYPES = {word: name for name, words in TYPE_SPELLINGS.items() for word in (name, *words.split())}
LIST_TYPE = re.compile(r"\w+(\[\]){1,9}")
BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
LABELS = frozenset({"$id", "id", "$anchor", "$dynamicAnchor", "$schema", "$comment", "$vocabulary"})


def is_valid(node: Node, keyword: str, draft: str) -> bool:
    """Whether the draft allows this keyword's value, whatever is wrong in the schemas below it."""
    value = node[keyword]
    if keyword == "$schema":
        return isinstance(value, str) and is_uri(value) and (":" in value or "draft-0" not in draft)
    if keyword == ("id" if "draft-04" in draft else "$id") and not is_uri(str(value)):
        return False
    if keyword in HOLDS_NAMED and isinstance(value, dict):
        value = {name: _hollow(child) for name, child in value.items()}
    elif keyword in HOLDS_LIST and isinstance(value, list):
        value = list(map(_hollow, value))
    elif keyword in HOLDS_ONE:
        value = _hollow(value)
    alone = {keyword: value}
    if BOUNDS.get(keyword) in node:  # draft 4 allows the flag only beside its bound
        alone[BOUNDS[keyword]] = 0
    return fits_metaschema(alone, draft)


def _hollow(child: Any) -> Any:
    return {} if isinstance(child, dict) else child


def mend_keyword(place: Place, keyword: str, draft: str) -> str:
    """Edit the node in place and say what was done: nothing, where no honest mend exists."""
    node, value = place.node, place.node[keyword]
    if value is None:
        del node[keyword]
        return "removed the null"
    if mend := _mend_with_neighbours(place, keyword, draft):
        return mend
    for equal in _equals(node, keyword):
        if is_valid({keyword: equal}, keyword, draft):
            node[keyword] = equal
            return "wrote the same value as JSON Schema spells it"
    if keyword == "properties":
        return ""
    del node[keyword]
    if keyword in LABELS or value in ([], {}, "") or _says_nothing(keyword, value):
        return "removed it"
    add_description(node, f"{keyword}: {as_json(value)}")
    return "moved it into the description"


def _says_nothing(keyword: str, value: Any) -> bool:
    return keyword == "type" and str(value).lower() in ("any", "type_unspecified")


def _mend_with_neighbours(place: Place, keyword: str, draft: str) -> str:
    """The mends that touch more than the one keyword. Most are for habits of older drafts."""
    if keyword == "type":
        return _mend_array_type(place.node)
    if keyword == "properties":
        return _mend_strays(place.node, draft)
    if keyword == "required":
        return _mend_required(place)
    if keyword in BOUNDS:
        return _mend_bound(place.node, keyword, draft)
    if keyword == "items" and not is_valid({"items": [{}]}, "items", draft):
        return _mend_items(place.node)
    return ""


def _mend_array_type(node: Node) -> str:
    """TypeScript's `string[]`."""
    kind = node["type"]
    if not (isinstance(kind, str) and LIST_TYPE.fullmatch(kind)):
        return ""
    node["type"] = "array"
    node.setdefault("items", {"type": kind.removesuffix("[]")})
    return "made it an array of that type"


def _mend_strays(node: Node, draft: str) -> str:
    """A misplaced brace leaves the object's own keywords among its properties."""
    properties = node["properties"]
    if not isinstance(properties, dict):
        return ""
    strays = {
        "required": isinstance(properties.get("required"), list),
        "type": properties.get("type") == "object" == node.get("type", "object"),
        "additionalProperties": isinstance(properties.get("additionalProperties"), bool),
    }
    names = [name for name, is_stray in strays.items() if is_stray]
    rest = {name: child for name, child in properties.items() if name not in names}
    moved = {name: properties[name] for name in names}
    inner = rest.get("properties")
    if len(rest) == 1 and isinstance(inner, dict) and all(type(v) is dict for v in inner.values()):
        rest = inner  # the whole schema stood there
    fixed = moved | {"properties": rest}
    if not all(is_valid(fixed, keyword, draft) for keyword in fixed):
        return ""
    if any(node.get(name, value) != value for name, value in moved.items()):
        return ""
    node.update(fixed)
    return "moved the object's own keywords out of it"


def _mend_required(place: Place) -> str:
    """Draft 3 marked the property itself."""
    flag = _parsed(place.node["required"])
    if not isinstance(flag, bool):
        return ""
    del place.node["required"]
    owner = place.parent
    if not (flag and owner and place.steps[:-1] == (*owner.steps, "properties")):
        return "removed the flag"
    if isinstance(names := owner.node.setdefault("required", []), list):
        names += [] if place.steps[-1] in names else [place.steps[-1]]
    return "listed the property in its object's required"


def _mend_bound(node: Node, keyword: str, draft: str) -> str:
    """Draft 4 has a flag beside the bound, and later drafts a bound of its own."""
    value, bound = node[keyword], BOUNDS[keyword]
    if "draft-04" in draft and is_number(value) and bound not in node:
        node.update({bound: value, keyword: True})
        return "wrote the exclusive bound as draft 4 does"
    if value is True and is_number(limit := _parsed(node.get(bound))):
        node[keyword] = limit
        del node[bound]
        return "made the flag and its bound one exclusive bound"
    if isinstance(value, bool):
        del node[keyword]
        return "removed the flag"
    return ""


def _mend_items(node: Node) -> str:
    """Until 2020-12, a tuple was a list under `items`."""
    if not (isinstance(node["items"], list) and node["items"]) or "prefixItems" in node:
        return ""
    node["prefixItems"] = node.pop("items")
    if "additionalItems" in node:
        node["items"] = node.pop("additionalItems")
    return "renamed the list to prefixItems"


def _equals(node: Node, keyword: str) -> list[Any]:
    """Other ways to write the value, the likeliest first."""
    value = node[keyword]
    parsed = _parsed(value)
    listed = parsed if isinstance(parsed, list) else [value]
    if keyword == "type":
        return [names[0] if len(names) == 1 else names] if (names := _type_names(listed)) else []
    if keyword in ("required", "enum") and not isinstance(parsed, list):
        # Text such as "a, b" may be one item or several, unless it names a property.
        declared = node.get("properties") if keyword == "required" else None
        return [[value]] if isinstance(declared, dict) and value in list(declared) else []
    if keyword == "required":
        return [list(dict.fromkeys(listed))] if all(isinstance(n, str) for n in listed) else []
    if keyword in ("enum", "examples"):
        return [list({as_json(item): item for item in listed}.values())]
    if keyword in ("description", "title"):
        lines = all(isinstance(line, str) for line in listed)
        return ["\n".join(listed) if lines else as_json(value)]
    if keyword in HOLDS_NAMED:
        if not isinstance(parsed, dict):
            return [{}] if parsed == [] else []
        return [{name: _as_schema(child) for name, child in parsed.items()}]
    if keyword in HOLDS_LIST or keyword in HOLDS_ONE:
        single = [] if isinstance(parsed, list) else [_as_schema(value)]
        return [*single, list(map(_as_schema, listed))]
    if isinstance(parsed, float) and parsed.is_integer():
        return [int(parsed)]
    return [parsed]


def _type_names(words: list[Any]) -> list[str]:
    """The types that these words name, or none unless all are understood."""
    parts = [part.strip().lower() for word in words for part in str(word).split("|")]
    names = [TYPES.get(part) for part in parts]
    return [name for name in dict.fromkeys(names) if name] if all(names) else []


def _as_schema(value: Any) -> Any:
    if isinstance(parsed := _parsed(value), dict):
        return parsed
    if parsed is False:
        return {"not": {}}
    if parsed is True or value is None or value == []:
        return {}
    if isinstance(value, str) and _type_names([value]):
        return {"type": value}
    return {"description": value if isinstance(value, str) else as_json(value)}


def _parsed(value: Any) -> Any:
    """What a string spells, where it spells JSON: protobuf writes `"minItems": "1"`."""
    if isinstance(value, str) and value.count("[") + value.count("{") < 50:
        with suppress(ValueError):
            return json.loads(value.lower() if value in ("True", "False") else value)
    return value


def is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))
