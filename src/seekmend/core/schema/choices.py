"""What the schemas of one choice say when they are read together."""

import re
from typing import Any

from seekmend.core.schema.references import REFERENCE_KEYWORDS
from seekmend.core.schema.shapes import identity, kind_of
from seekmend.core.schema.source import UNIONS, Choice, Source
from seekmend.core.schema.subset import CONSTRAINTS
from seekmend.core.schema.walk import Place, as_json, children, walk
from seekmend.core.wire import objects

ALL_TYPES = ("string", "number", "boolean", "object", "array", "null")
IMPLIED_TYPES = {
    "object": {"properties", "additionalProperties", "patternProperties"},
    "array": {"items", "prefixItems"},
}
CONDITIONAL = ("then", "else", "dependentSchemas", "dependencies")
LIMITS = CONSTRAINTS - {"description", "default", "nullable"}
#: What these say is in the other schemas of the choice.
EXPANDED = {"allOf", *UNIONS, *REFERENCE_KEYWORDS}


def is_free_form(choice: Choice) -> bool:
    return all(place.node.keys() & LIMITS <= EXPANDED for place in choice)


def types_of(choice: Choice) -> list[str]:
    """The types that every schema of the choice allows."""
    stated = [place.node["type"] for place in choice if "type" in place.node]
    if not stated:
        keywords = {keyword for place in choice for keyword in place.node}
        return [kind for kind, signs in IMPLIED_TYPES.items() if signs & keywords] or [*ALL_TYPES]
    types, *others = ([kind] if isinstance(kind, str) else kind for kind in stated)
    for other in others:
        whole = "number" in types and "integer" in other and "number" not in other
        types = [k for k in types if k in other or (k == "integer" and "number" in other)]
        types += ["integer"] if whole and "integer" not in types else []
    return types


def has_type(value: Any, types: list[str]) -> bool:
    kind = kind_of(value)
    return kind in types or (kind == "number" and "integer" in types and value % 1 == 0)


def values_of(choice: Choice) -> list[Any] | None:
    """The only values that the choice allows, where it lists them."""
    lists = [place.node["enum"] for place in choice if isinstance(place.node.get("enum"), list)]
    lists += [[place.node["const"]] for place in choice if "const" in place.node]
    if len(lists) < 2:
        return lists[0] if lists else None
    shared = set.intersection(*(set(map(identity, values)) for values in lists))
    return [value for value in lists[0] if identity(value) in shared]


def tag_names(choice: Choice) -> list[str]:
    """The properties by which the tool tells a union's choices apart, as OpenAPI marks them."""
    marks = [place.node.get("discriminator") for place in choice]
    return [name for mark in objects(marks) if isinstance(name := mark.get("propertyName"), str)]


def first_of(choice: Choice, *keywords: str) -> Choice:
    """From each schema of the choice, the child under the first of these keywords that it has."""
    return tuple(child for place in choice if (child := next(children(place, keywords), None)))


def constrains(place: Place) -> bool:
    return isinstance(place.node, dict) and bool(place.node.keys() & LIMITS)


def conditional_properties(source: Source, choice: Choice) -> list[Place]:
    """Properties that are declared only under a condition. The model must be able to give them."""

    def below(place: Place) -> list[Place]:
        return [
            *children(place, (*CONDITIONAL, "allOf", *UNIONS)),
            *source.references.targets(place),
        ]

    starts = [child for place in choice for child in children(place, CONDITIONAL)]
    places = [place for start in starts for place in walk(start, below)]
    return [child for place in places for child in children(place, ("properties",))]


def telling_title(place: Place) -> str:
    """The title, unless it is only a field's or a class's name, as Pydantic writes them."""
    title = str(place.node.get("title", ""))
    names = [re.sub(r"[\W_]", "", str(name)).lower() for name in (title, *place.steps[-1:])]
    is_class = "properties" in place.node and " " not in title
    return "" if is_class or names[0] in names[1:] else title


def may_overlap(source: Source, place: Place) -> bool:
    """Whether the choices of a `oneOf` seem alike, so that `anyOf` says less."""
    marks: list[Any] = []
    for branch in children(place, ("oneOf",)):
        for choice in source.choices((branch,)):
            fields = [p for part in choice for p in children(part, ("properties",))]
            tags = [values_of((p,)) for p in fields if isinstance(p.node, dict)]
            constants = as_json([values_of(choice), *filter(None, tags)])
            marks += [(kind.replace("integer", "number"), constants) for kind in types_of(choice)]
    return len(set(marks)) < len(marks)
