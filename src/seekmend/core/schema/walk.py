"""The one walker: which parts of a schema are schemas, in drafts 4 to 2020-12.

Whatever the tables here do not name is data (`default`, `enum`, `const`, `examples`, a vendor's
keyword), and the keys of `properties` are names, even when one is called "required".
"""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import Struct

from seekmend.core.errors import InputError

Node = dict[str, Any]
Steps = tuple[str | int, ...]

#: DeepSeek reads 127 levels of JSON, and a Chat tool's schema starts at the fifth.
MAX_DEPTH = 123
MAX_VALUES = 500_000

DEFINITIONS = frozenset({"$defs", "definitions", "$def"})
HOLDS_NAMED = DEFINITIONS | {"properties", "patternProperties", "dependentSchemas", "dependencies"}
HOLDS_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems", "items"})
HOLDS_ONE = frozenset(
    {"items", "additionalItems", "unevaluatedItems", "contains", "contentSchema"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
    | {"not", "if", "then", "else"}
)


class Place(Struct, frozen=True):
    """A schema and where it is. In a damaged document `node` can be any value."""

    node: Any
    steps: Steps = ()
    parent: "Place | None" = None


def children(place: Place, keywords: Iterable[str] | None = None) -> Iterator[Place]:
    """The schemas directly inside this one, under these keywords or under all."""
    node = place.node
    if not isinstance(node, dict):
        return
    for keyword in node if keywords is None else (word for word in keywords if word in node):
        value = node[keyword]
        if keyword in HOLDS_NAMED and isinstance(value, dict):
            for name, child in value.items():
                yield Place(child, (*place.steps, keyword, name), place)
        elif keyword in HOLDS_LIST and isinstance(value, list):
            for index, child in enumerate(value):
                yield Place(child, (*place.steps, keyword, index), place)
        elif keyword in HOLDS_ONE:
            yield Place(value, (*place.steps, keyword), place)


def walk(start: Place, below: Callable[[Place], Iterable[Place]] = children) -> Iterator[Place]:
    """Each schema once, parents first. The caller may edit a node before its children are read."""
    pending, seen = [start], set()
    while pending:
        place = pending.pop()
        if place.steps not in seen:
            seen.add(place.steps)
            yield place
            pending.extend(reversed(list(below(place))))


def json_path(base: str, steps: Iterable[str | int]) -> str:
    return base + "".join(map(_step, steps))


def _step(step: str | int) -> str:
    if isinstance(step, str) and step.replace("$", "_").replace("-", "_").isidentifier():
        return f".{step}"
    return f"[{as_json(step)}]"


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def add_description(node: Node, sentence: str) -> None:
    earlier = node.get("description")
    node["description"] = join_sentences([earlier if isinstance(earlier, str) else "", sentence])


def join_sentences(sentences: Iterable[str]) -> str:
    *earlier, last = [text for text in dict.fromkeys(sentences) if text] or [""]
    return "".join(text + (" " if text[-1] in ".!?。\n" else "\n") for text in earlier) + last


class TooDeep(InputError):
    """Nested deeper than DeepSeek reads."""


def check_size(schema: Any, path: str) -> None:
    """Refuse a schema past the limits, so that nothing later runs out of stack or time."""
    level, count = [schema], 0
    for _ in range(MAX_DEPTH + 1):
        groups = [v.values() if isinstance(v, dict) else v for v in level if _is_container(v)]
        if not groups:
            return
        count += sum(map(len, groups))
        if count > MAX_VALUES:
            raise InputError(f"{path}: the schema holds more than {MAX_VALUES:,} values")
        level = [value for group in groups for value in group]
    raise TooDeep(f"{path}: the schema is nested more than {MAX_DEPTH} levels deep")


def _is_container(value: Any) -> bool:
    return isinstance(value, (dict, list, tuple))


def copy_of(schema: Any) -> Any:
    """A copy to edit, in which no object appears twice."""
    return json.loads(json.dumps(schema))
