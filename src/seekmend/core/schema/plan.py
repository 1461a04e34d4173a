"""Choosing a shape for every value of the original schema."""

from collections import deque
from typing import Any

from seekmend.core.schema import scalars
from seekmend.core.schema.changes import Change, ChangeKind, field_name, rule
from seekmend.core.schema.choices import (
    conditional_properties,
    constrains,
    first_of,
    has_type,
    is_free_form,
    may_overlap,
    tag_names,
    telling_title,
    types_of,
    values_of,
)
from seekmend.core.schema.shapes import (
    List,
    Map,
    Record,
    Scalar,
    Shape,
    Slot,
    Text,
    Tuple,
    kind_of,
)
from seekmend.core.schema.source import UNIONS, Choice, Source, error_at, offers_shapes
from seekmend.core.schema.subset import CONSTRAINTS
from seekmend.core.schema.unions import unused_name
from seekmend.core.schema.walk import (
    DEFINITIONS,
    Place,
    Steps,
    as_json,
    children,
    json_path,
)

MAX_PARTS = 100_000
OBJECT_RULES = (
    *("minProperties", "maxProperties", "dependentRequired", "dependentSchemas", "dependencies"),
)
LENGTHS = ("minItems", "maxItems")
ARRAY_RULES = ("uniqueItems", "contains", "minContains", "maxContains")
ANY_STRING = Place({"type": "string"}, ("(key)",))


class Planner:
    """Builds the graph of slots. A queue, not recursion, follows the schema down."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.changes: dict[tuple[str, str, str], Change] = {}
        self.slots: list[Slot] = []
        self._known: dict[tuple[Any, ...], Slot] = {}
        self._pending: deque[tuple[Slot, list[Choice]]] = deque()
        self._parts = 0

    def plan(self) -> tuple[Slot, bool]:
        """The root, and whether it must go inside a property since it is not one object."""
        root = Slot(())
        self.slots.append(root)
        choices = self.source.choices((self.source.references.root,))
        objects = [choice for choice in choices if "object" in types_of(choice)]
        wrapped = len(objects) != 1 or values_of(objects[0]) is not None
        if not choices:
            raise error_at((), "no value can fit this schema")
        if wrapped:
            self._fill(root, objects or choices)
        else:
            root.sentences = self._describe(objects[0])
            root.shapes = [self._object(objects[0], (), top=True)]
        while self._pending:
            self._fill(*self._pending.popleft())
        return root, wrapped

    def record(self, kind: ChangeKind, steps: Steps, keyword: str, value: Any, text: str) -> None:
        path = json_path("$", (*steps, keyword) if keyword else steps)
        change = Change(kind, path, keyword, value, f"{field_name(steps)} {text}.")
        self.changes.setdefault((kind, path, text), change)

    def _note(self, place: Place, keyword: str, value: Any) -> str:
        text = rule(keyword, value)
        self.record("constraint", place.steps, keyword, value, text)
        return f"M{text[1:]}."

    def _notes(self, choice: Choice, keywords: tuple[str, ...]) -> list[str]:
        return [
            self._note(place, keyword, value)
            for place in choice
            for keyword in keywords
            if (value := place.node.get(keyword)) or (value == 0 and keyword.startswith("max"))
        ]

    def _slot(self, *ways: Choice, optional: bool = False) -> Slot:
        """The slot for a value that fits all the schemas of any one of `ways`."""
        ways = tuple(tuple(map(self.source.skip_references, way)) for way in ways)
        key = (optional, *(frozenset(place.steps for place in way) for way in ways))
        if key not in self._known:
            slot = self._known[key] = Slot(ways[0][0].steps if ways[0] else (), optional)
            self.slots.append(slot)
            self._pending.append((slot, [c for way in ways for c in self.source.choices(way)]))
        return self._known[key]

    def _fill(self, slot: Slot, choices: list[Choice]) -> None:
        self._parts += sum(_weight(place) for choice in choices for place in choice)
        self._parts += len(choices) ** 2 // 100  # look-alike choices are compared in pairs
        if self._parts > MAX_PARTS:
            raise error_at(slot.steps, f"the schema expands to more than {MAX_PARTS:,} parts")
        first, *others = choices or [()]
        shared = {p.steps for p in first}.intersection(*({p.steps for p in c} for c in others))
        common = tuple(place for place in first if place.steps in shared)
        for choice in choices:
            own = self._describe(tuple(place for place in choice if place.steps not in shared))
            for shape in self._shapes(choice, slot.steps):
                shape.sentences[:0] = own
                # One null is enough, and a second would need a wrapper of its own.
                if shape.written != "null" or all(s.written != "null" for s in slot.shapes):
                    slot.shapes.append(shape)
        if choices and not slot.shapes:
            slot.shapes = self._contradictory(choices[0], slot.steps)
        slot.sentences = self._describe(common) + self._default(slot, common)
        defaults_to_null = any(place.node.get("default", "") is None for place in common)
        if slot.optional and defaults_to_null and any("null" in s.takes for s in slot.shapes):
            slot.shapes = [shape for shape in slot.shapes if "null" not in shape.takes]
            slot.defaults_to_null = True
            text = "defaults to null, so an explicit null comes back as left out"
            self.record("ambiguous", slot.steps, "", None, text)

    def _describe(self, choice: Choice) -> list[str]:
        sentences = []
        for place in choice:
            node = place.node
            sentences.append(str(node.get("description") or telling_title(place)))
            if node.get("examples"):
                sentences.append(f"Examples: {as_json(node['examples'])}.")
            elif node.get("example") is not None:  # OpenAPI 3.0
                sentences.append(f"Example: {as_json(node['example'])}.")
            if node.get("deprecated") is True:
                sentences.append("Deprecated.")
            for keyword in node:
                if keyword not in CONSTRAINTS and keyword not in DEFINITIONS:
                    self.record("annotation", place.steps, keyword, None, f"loses {keyword}")
            sentences += self._conditions(place)
        return sentences

    def _conditions(self, place: Place) -> list[str]:
        node, sentences = place.node, self._notes((place,), ("not",))
        if "if" in node and node.keys() & {"then", "else"}:
            condition = {key: node[key] for key in ("if", "then", "else") if key in node}
            sentences.append(self._note(place, "if", condition))
        for keyword in UNIONS:
            if keyword in node and not offers_shapes(node, keyword):
                sentences.append(self._note(place, keyword, node[keyword]))
        if offers_shapes(node, "oneOf") and may_overlap(self.source, place):
            sentences.append(self._note(place, "oneOf", "its choices"))
        return sentences

    def _default(self, slot: Slot, choice: Choice) -> list[str]:
        for place in choice:
            if (default := place.node.get("default")) is None:
                continue
            shapes = [shape for shape in slot.shapes if "null" not in shape.takes]
            if len(shapes) == 1 and isinstance(only := shapes[0], Scalar):
                held = scalars.as_number(only.schema["type"], default)
                if only.written == "number" and held is not None:
                    only.schema["default"] = held
                    return []
            self.record("annotation", place.steps, "default", default, "has its default described")
            return [f"Default: {as_json(default)}."]
        return []

    def _shapes(self, choice: Choice, steps: Steps) -> list[Shape]:
        types = types_of(choice)
        steps = choice[-1].steps if choice else steps
        if (values := values_of(choice)) is not None:
            values = [value for value in values if has_type(value, types)]
            shapes: list[Shape] = [*scalars.constants(values, choice, self._note)]
            if fixed := [value for value in values if isinstance(value, dict | list)]:
                shapes.append(self._text(steps, tuple(dict.fromkeys(map(kind_of, fixed))), fixed))
            return shapes
        if is_free_form(choice):
            return [*map(scalars.plain, ("string", "number", "boolean")), *self._free_form(steps)]
        return self._typed(types, choice, steps)

    def _contradictory(self, choice: Choice, steps: Steps) -> list[Shape]:
        """No value fits, as with words in the `enum` of an array, or numbers for a map's keys.

        The tool still expects one, so the last stated type holds and the rest is described.
        """
        typed = tuple(place for place in choice if "type" in place.node)
        shapes = self._typed(types_of(typed[-1:] or choice), choice, steps)
        notes = self._notes(typed[:-1], ("type",)) + self._notes(choice, ("enum", "const"))
        for shape in shapes:
            shape.sentences += notes
        return shapes

    def _typed(self, types: list[str], choice: Choice, steps: Steps) -> list[Shape]:
        builders = {"object": self._object, "array": self._array}
        return [
            builders[kind](choice, steps)
            if kind in builders
            else scalars.constrained(kind, choice, self._note)
            for kind in types
        ]

    def _free_form(self, steps: Steps) -> list[Shape]:
        return [self._text(steps, ("object", "array")), scalars.plain("null")]

    def _text(self, steps: Steps, kinds: tuple[str, ...], fixed: list[Any] | None = None) -> Text:
        what = f"JSON {' or '.join(kinds)}"
        if steps:
            self.record("encoded", steps, "", "text", f"holds a {what} as text")
        return Text(takes=kinds, literals=fixed, sentences=[f"A {what}, written as text."])

    def _object(self, choice: Choice, steps: Steps, *, top: bool = False) -> Shape:
        declared: dict[str, list[Place]] = {}
        for place in choice:
            for child in children(place, ("properties",)):
                declared.setdefault(str(child.steps[-1]), []).append(child)
        ways = {name: [tuple(places)] for name, places in declared.items()}
        for child in conditional_properties(self.source, choice):
            if (name := str(child.steps[-1])) not in declared:
                ways.setdefault(name, []).append((child,))
        required = dict.fromkeys(name for p in choice for name in p.node.get("required", ()))
        required |= dict.fromkeys(name for name in tag_names(choice) if name in declared)
        rest = first_of(choice, "additionalProperties", "unevaluatedProperties")
        closed = any(place.node is False for place in rest)
        other_ways: list[Choice] = [
            (p,) for place in choice for p in children(place, ("patternProperties",))
        ]
        other_ways += [rest] if rest and not closed else []
        notes = self._notes(choice, (*OBJECT_RULES, "patternProperties"))
        shape: Shape
        if not (ways or top or any(constrains(place) for way in other_ways for place in way)):
            shape = self._text(steps, ("object",), [{}] if closed and not other_ways else None)
            notes += self._notes(choice, ("required", "propertyNames"))
        elif not (ways or top or required):
            shape = self._map(choice, steps, other_ways)
        else:
            ways |= {name: other_ways or [()] for name in required if name not in ways}
            slots = {n: self._slot(*way, optional=n not in required) for n, way in ways.items()}
            shape = Record(properties=slots, verbatim=len(required) == len(slots))
            if other_ways:
                shape.others, shape.verbatim = self._map(choice, steps, other_ways), False
                shape.others_name = unused_name("other_properties", slots)
            self._record_object(choice, steps, slots, closed)
        shape.sentences += notes
        return shape

    def _record_object(
        self, choice: Choice, steps: Steps, slots: dict[str, Slot], closed: bool
    ) -> None:
        steps = next((place.steps for place in choice if "properties" in place.node), steps)
        if optional := [name for name, slot in slots.items() if slot.optional]:
            text = f"must give {', '.join(optional)}, with null for a value left out"
            self.record("required", steps, "required", optional, text)
        if not closed:
            self.record("closed", steps, "additionalProperties", False, "can have no other keys")

    def _map(self, choice: Choice, steps: Steps, ways: list[Choice]) -> Map:
        self.record("encoded", steps, "", "entries", "has its free keys as a list of key and value")
        keys = self._slot((*first_of(choice, "propertyNames"), ANY_STRING))
        sentence = "A map, as a list of entries with each key once."
        return Map(keys=keys, values=self._slot(*ways), sentences=[sentence])

    def _array(self, choice: Choice, steps: Steps) -> Shape:
        positions: dict[int, list[Place]] = {}
        rest: Choice = ()
        for place in choice:
            listed = isinstance(place.node.get("items"), list)
            for at, child in enumerate(children(place, ("items" if listed else "prefixItems",))):
                positions.setdefault(at, []).append(child)
            rest += first_of((place,), "additionalItems" if listed else "items", "unevaluatedItems")
        least = max((place.node.get("minItems", 0) for place in choice), default=0)
        has_rest = all(place.node is not False for place in rest) and all(
            place.node.get("maxItems", len(positions) + 1) > len(positions) for place in choice
        )
        ways = [*map(tuple, positions.values()), *([rest] if has_rest or not positions else [])]
        shape: Shape
        if len({as_json([place.node for place in way]) for way in ways}) == 1:
            shape = List(items=self._slot(ways[0]))
            if not has_rest and not any("maxItems" in place.node for place in choice):
                shape.sentences.append(self._note(choice[-1], "maxItems", len(positions)))
        else:
            self.record("encoded", steps, "", "tuple", "has a property for each position")
            slots = {
                f"item_{at + 1}": self._slot(tuple(places), optional=at >= least)
                for at, places in positions.items()
            }
            shape = Tuple(positions=slots, rest=List(items=self._slot(rest)) if has_rest else None)
            shape.sentences.append("A list, with a property for each position.")
        # The properties of a tuple say how long it is.
        counted = isinstance(shape, Tuple) and not has_rest
        shape.sentences += self._notes(choice, ARRAY_RULES if counted else LENGTHS + ARRAY_RULES)
        return shape


def _weight(place: Place) -> int:
    """How many parts a schema adds each time that it is expanded."""
    lists = (place.node.get(keyword) for keyword in ("properties", "enum", "prefixItems", "items"))
    return 1 + sum(len(parts) for parts in lists if isinstance(parts, dict | list))
