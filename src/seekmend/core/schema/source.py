"""The original schema, made ready to compile, and read as a list of choices.

References, `allOf` and unions all reduce to one form: a value must fit one *choice*, and a choice
is a tuple of schemas that it must fit together.
"""

from itertools import product
from math import prod
from typing import Any

from seekmend.core.errors import InputError
from seekmend.core.findings import Finding
from seekmend.core.schema.loose import Mender
from seekmend.core.schema.references import References, keeping_references, references_in
from seekmend.core.schema.subset import CONSTRAINTS
from seekmend.core.schema.walk import DEFINITIONS, Node, Place, Steps, children, json_path

MAX_CHOICES = 1000
MAX_REFERENCE_CHAIN = 100
UNIONS = ("anyOf", "oneOf")
GIVES_SHAPE = frozenset(
    {"type", "enum", "const", "properties", "additionalProperties", "items", "prefixItems"}
    | {"patternProperties", "$ref", "$dynamicRef", "$recursiveRef", "allOf", *UNIONS}
)

Choice = tuple[Place, ...]


class Source:
    def __init__(self, schema: Node) -> None:
        _refuse_unresolved(schema)
        _refuse_loose_parameters(schema)
        mender = Mender(schema, "$")
        mender.mend_inside()
        for finding in mender.findings:
            if not finding.mend:
                raise InputError(f"{finding.path}: {finding.message}")
        self.mends: list[Finding] = mender.findings
        #: Valid JSON Schema with the meaning of the original, which restored values are held to.
        self.schema: Node = mender.schema
        self.references = References(self.schema)
        nodes = [place.node for place in self.references.in_use() if isinstance(place.node, dict)]
        if nullable := [node for node in nodes if node.get("nullable") is True]:
            with keeping_references(self.schema):
                for node in nullable:
                    _spell_out_nullable(node)
            self.references = References(self.schema)
        self._choices: dict[Steps, list[Choice]] = {}
        self._open: set[Steps] = set()

    def choices(self, places: Choice) -> list[Choice]:
        """The choices for a value that must fit all these schemas."""
        return _combine(list(map(self._choices_of, places)), places[0].steps if places else ())

    def _choices_of(self, place: Place) -> list[Choice]:
        if place.steps in self._choices:
            return self._choices[place.steps]
        if place.steps in self._open:
            raise error_at(place.steps, "the schema refers to itself with no value in between")
        if len(self._open) > MAX_REFERENCE_CHAIN:
            raise error_at(place.steps, f"more than {MAX_REFERENCE_CHAIN} references in a chain")
        node = place.node
        if not isinstance(node, dict):
            return [] if node is False else [()]
        if node.get("not") in ({}, True):
            return []
        self._open.add(place.steps)
        factors: list[list[Choice]] = [[(place,)]]
        for part in (*self.references.targets(place), *children(place, ("allOf",))):
            factors.append(self._choices_of(part))
        for keyword in UNIONS:
            if offers_shapes(node, keyword):
                branches = children(place, (keyword,))
                factors.append([choice for one in branches for choice in self._choices_of(one)])
        self._open.remove(place.steps)
        return self._choices.setdefault(place.steps, _combine(factors, place.steps))

    def skip_references(self, place: Place) -> Place:
        """What a schema that is only a reference stands for, so that all its uses are one."""
        for _ in range(MAX_REFERENCE_CHAIN):
            if not (isinstance(place.node, dict) and place.node.keys() == {"$ref"}):
                break
            place = next(self.references.targets(place), place)
        return place


def offers_shapes(node: Node, keyword: str) -> bool:
    """False for a union that only adds conditions, such as "either a or b is required"."""
    branches = [branch for branch in node.get(keyword, ()) if isinstance(branch, dict)]
    return any(not GIVES_SHAPE.isdisjoint(branch) for branch in branches)


def error_at(steps: Steps, problem: str) -> InputError:
    return InputError(f"{json_path('$', steps)}: {problem}")


def _combine(factors: list[list[Choice]], steps: Steps) -> list[Choice]:
    if len(factors) == 1:
        return factors[0]
    if prod(map(len, factors)) > MAX_CHOICES:
        raise error_at(steps, f"the unions expand to more than {MAX_CHOICES:,} choices")
    merged = ({p.steps: p for choice in picked for p in choice} for picked in product(*factors))
    return list({tuple(parts): tuple(parts.values()) for parts in merged}.values())


def _refuse_unresolved(schema: Node) -> None:
    references = References(schema)
    for place in references.in_use():
        for keyword, reference in references_in(place.node):
            if references.resolve(place, reference) or references.meant(place, reference):
                continue
            problem = "points to no schema"
            if references.is_remote(place, reference):
                problem = "is outside the schema and is never fetched; copy it into $defs"
            raise error_at((*place.steps, keyword), f"{reference} {problem}")


def _refuse_loose_parameters(schema: Node) -> None:
    """A model can read parameters that lack their `properties`. Compiling would drop them."""
    if GIVES_SHAPE.isdisjoint(schema.keys() - {"type", "additionalProperties"}):
        for name, value in schema.items():
            is_keyword = name in CONSTRAINTS | DEFINITIONS or name.startswith("x-")
            if not is_keyword and isinstance(value, dict) and "type" in value:
                raise error_at((name,), "this is no keyword; put parameters under properties")


def _spell_out_nullable(node: dict[str, Any]) -> None:
    """OpenAPI 3.0 writes `"nullable": true`, which JSON Schema itself ignores."""
    del node["nullable"]
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "enum" in node and None not in node["enum"]:
        node["enum"].append(None)
    if "type" in node:
        types = node["type"] if isinstance(node["type"], list) else [node["type"]]
        node["type"] = list(dict.fromkeys([*types, "null"]))
    if inner := {key: node.pop(key) for key in ("$ref", "allOf", *UNIONS) if key in node}:
        node["anyOf"] = [inner, {"type": "null"}]
