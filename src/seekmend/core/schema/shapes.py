"""The encodings. A shape is one way to write a kind of value in strict mode and to read it back.

A `Slot` is a position that holds a value (a property, an array's items), with the shapes that the
value can take. Slots and shapes form a graph, which has cycles where the schema is recursive.
Neither direction ever forces a value: what fits no shape passes through as it is.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from seekmend.core.schema.exact import read_exactly
from seekmend.core.schema.validate import Checker, Violation
from seekmend.core.schema.walk import Node, Steps, as_json, json_path
from seekmend.core.wire import canonical

Render = Callable[["Slot"], Node]
#: Which shape fits which value, by identity. It keeps nested unions from taking exponential time.
Picks = dict[tuple[int, int], "Shape | None"]

KINDS = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}


def kind_of(value: Any) -> str:
    return KINDS.get(type(value), "number")


def identity(value: Any) -> bytes | None:
    """The same for equal JSON values. Python's own `==` takes `true` for 1."""
    return canonical(json.dumps(value))


def closed_object(properties: Node) -> Node:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


@dataclass(eq=False, kw_only=True)
class Shape:
    #: What the model is told about this choice.
    sentences: list[str] = field(default_factory=list)
    #: The property that this shape is put under, where it could be taken for another of its slot.
    wrapper: str = ""

    #: The kinds of original value that it takes, and the kind that the model writes.
    takes: tuple[str, ...]
    written: str
    #: Whether a value of this shape, its parts aside, is written just as it is.
    verbatim: bool = False

    def slots(self) -> Iterable["Slot"]:
        return ()

    def names(self) -> Iterable[str]:
        """The properties, where the model writes an object."""
        return ()

    def render(self, render: Render) -> Node:
        raise NotImplementedError

    def fits(self, value: Any, picks: Picks) -> bool:
        return True

    def encode(self, value: Any, picks: Picks) -> Any:
        return value

    def restore(self, value: Any, steps: Steps, faults: list[Violation]) -> Any:
        return value


@dataclass(eq=False, kw_only=True)
class Scalar(Shape):
    schema: Node
    verbatim: bool = True

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self.schema)

    def render(self, render: Render) -> Node:
        return dict(self.schema)

    def fits(self, value: Any, picks: Picks) -> bool:
        return not self._checker.violations(value)


@dataclass(eq=False, kw_only=True)
class Text(Shape):
    """A free-form object or array as JSON text; or one of a few fixed ones."""

    literals: list[Any] | None = None
    written: str = "string"

    def render(self, render: Render) -> Node:
        if self.literals is None:
            return {"type": "string"}
        return {"type": "string", "enum": list(map(as_json, self.literals))}

    def fits(self, value: Any, picks: Picks) -> bool:
        return self.literals is None or identity(value) in map(identity, self.literals)

    def encode(self, value: Any, picks: Picks) -> Any:
        spellings = [item for item in self.literals or () if identity(item) == identity(value)]
        return as_json(spellings[0] if spellings else value)

    def restore(self, value: Any, steps: Steps, faults: list[Violation]) -> Any:
        try:
            if kind_of(parsed := read_exactly(value)) in self.takes:
                return parsed
            problem = f"the text holds no JSON {' or '.join(self.takes)}"
        except ValueError as error:
            problem = f"the text is not JSON: {error}"
        faults.append(Violation(json_path("$", steps), "json", problem))
        return value


@dataclass(eq=False, kw_only=True)
class List(Shape):
    items: "Slot"
    takes: tuple[str, ...] = ("array",)
    written: str = "array"
    verbatim: bool = True

    def slots(self) -> Iterable["Slot"]:
        return (self.items,)

    def render(self, render: Render) -> Node:
        return {"type": "array", "items": render(self.items)}

    def fits(self, value: Any, picks: Picks) -> bool:
        return all(self.items.pick(item, picks) for item in value)

    def encode(self, value: Any, picks: Picks) -> Any:
        return [self.items.encode(item, picks) for item in value]

    def restore(self, value: Any, steps: Steps, faults: list[Violation]) -> Any:
        return [self.items.restore(item, (*steps, at), faults) for at, item in enumerate(value)]


@dataclass(eq=False, kw_only=True)
class Map(Shape):
    """An object with keys of the caller's choice, as a list of `{"key", "value"}`."""

    keys: "Slot"
    values: "Slot"
    takes: tuple[str, ...] = ("object",)
    written: str = "array"

    def slots(self) -> Iterable["Slot"]:
        return self.keys, self.values

    def render(self, render: Render) -> Node:
        entry = closed_object({"key": render(self.keys), "value": render(self.values)})
        return {"type": "array", "items": entry}

    def fits(self, value: Any, picks: Picks) -> bool:
        return all(
            self.keys.pick(k, picks) and self.values.pick(v, picks) for k, v in value.items()
        )

    def encode(self, value: Any, picks: Picks) -> Any:
        return [{"key": k, "value": self.values.encode(v, picks)} for k, v in value.items()]

    def restore(self, value: Any, steps: Steps, faults: list[Violation]) -> Any:
        merged = self.merge({}, value, steps, faults)
        return value if merged is None else merged

    def merge(self, into: Node, entries: Any, steps: Steps, faults: list[Violation]) -> Node | None:
        """`into` with the entries added, or None where that would lose one of them."""
        if not isinstance(entries, list) or not all(map(_is_entry, entries)):
            problem = "an entry is not an object with just a string key and a value"
        elif len({*into, *(entry["key"] for entry in entries)}) < len(into) + len(entries):
            problem = "a key is given more than once"
        else:
            pairs = ((entry["key"], entry["value"]) for entry in entries)
            return into | {k: self.values.restore(v, (*steps, k), faults) for k, v in pairs}
        faults.append(Violation(json_path("$", steps), "entries", problem))
        return None


@dataclass(eq=False, kw_only=True)
class Record(Shape):
    """An object with declared properties. Any others go into one more property, as a `Map`."""

    properties: dict[str, "Slot"]
    others: Map | None = None
    others_name: str = ""
    takes: tuple[str, ...] = ("object",)
    written: str = "object"

    def slots(self) -> Iterable["Slot"]:
        return *self.properties.values(), *(self.others.slots() if self.others else ())

    def names(self) -> Iterable[str]:
        return [*self.properties, self.others_name] if self.others else self.properties

    def render(self, render: Render) -> Node:
        properties = {name: render(slot) for name, slot in self.properties.items()}
        if self.others:
            description = "Any other properties, each key once. Use [] for none."
            properties[self.others_name] = self.others.render(render) | {"description": description}
        return closed_object(properties)

    def _undeclared(self, value: Node) -> Node:
        return {name: item for name, item in value.items() if name not in self.properties}

    def fits(self, value: Any, picks: Picks) -> bool:
        undeclared = self._undeclared(value)
        return (self.others.fits(undeclared, picks) if self.others else not undeclared) and all(
            slot.allows(value[name], picks) if name in value else slot.optional
            for name, slot in self.properties.items()
        )

    def encode(self, value: Any, picks: Picks) -> Any:
        encoded = {
            name: slot.encode(value[name], picks) if name in value else None
            for name, slot in self.properties.items()
            if name in value or slot.optional
        }
        if self.others:
            return encoded | {self.others_name: self.others.encode(self._undeclared(value), picks)}
        return encoded | self._undeclared(value)

    def restore(self, value: Any, steps: Steps, faults: list[Violation]) -> Any:
        restored = {}
        for name, item in value.items():
            if not (slot := self.properties.get(name)):
                restored[name] = item
            elif item is not None or not slot.optional:
                restored[name] = slot.restore(item, (*steps, name), faults)
        if self.others and self.others_name in restored:
            declared = {name: item for name, item in restored.items() if name != self.others_name}
            merged = self.others.merge(declared, restored[self.others_name], steps, faults)
            return restored if merged is None else merged
        return restored


@dataclass(eq=False, kw_only=True)
class Tuple(Shape):
    """An array whose positions differ in type, as an object with a property for each."""

    positions: dict[str, "Slot"]
    rest: List | None
    takes: tuple[str, ...] = ("array",)
    written: str = "object"

    def slots(self) -> Iterable["Slot"]:
        return *self.positions.values(), *(self.rest.slots() if self.rest else ())

    def names(self) -> Iterable[str]:
        return [*self.positions, "rest"] if self.rest else self.positions

    def render(self, render: Render) -> Node:
        properties = {name: render(slot) for name, slot in self.positions.items()}
        return closed_object(properties | ({"rest": self.rest.render(render)} if self.rest else {}))

    def fits(self, value: Any, picks: Picks) -> bool:
        tail = value[len(self.positions) :]
        return (self.rest.fits(tail, picks) if self.rest else not tail) and all(
            slot.pick(value[at], picks) if at < len(value) else slot.optional
            for at, slot in enumerate(self.positions.values())
        )

    def encode(self, value: Any, picks: Picks) -> Any:
        tail = value[len(self.positions) :]
        if tail and not self.rest:
            return value
        encoded = {
            name: slot.encode(value[at], picks) if at < len(value) else None
            for at, (name, slot) in enumerate(self.positions.items())
            if at < len(value) or slot.optional
        }
        return encoded | ({"rest": self.rest.encode(tail, picks)} if self.rest else {})

    def restore(self, value: Any, steps: Steps, faults: list[Violation]) -> Any:
        slots = list(self.positions.values())
        given = [
            name
            for name, slot in self.positions.items()
            if name in value and not (slot.optional and value[name] is None)
        ]
        tail = value.get("rest", [])
        expected = list(self.positions) if tail else list(self.positions)[: len(given)]
        if given != expected or value.keys() - self.names() or not isinstance(tail, list):
            problem = "the items leave a gap, or one has no place in the list"
            faults.append(Violation(json_path("$", steps), "prefixItems", problem))
            return value
        slots += [self.rest.items] * len(tail) if self.rest else []
        items = enumerate([*(value[name] for name in given), *tail])
        return [slots[at].restore(item, (*steps, at), faults) for at, item in items]


@dataclass(eq=False)
class Slot:
    #: Where it is in the original schema.
    steps: Steps
    #: Null then stands for a value that is left out.
    optional: bool = False
    shapes: list[Shape] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    #: An explicit null says the same as leaving the value out, and has no shape of its own.
    defaults_to_null: bool = False

    def allows(self, value: Any, picks: Picks) -> bool:
        return (value is None and self.defaults_to_null) or bool(self.pick(value, picks))

    def pick(self, value: Any, picks: Picks) -> Shape | None:
        """The first shape that an original value fits."""
        if (key := (id(self), id(value))) not in picks:
            fitting = (shape for shape in self._taking(value) if shape.fits(value, picks))
            picks[key] = next(fitting, None)
        return picks[key]

    def _taking(self, value: Any) -> list[Shape]:
        kind = kind_of(value)
        return [shape for shape in self.shapes if kind in shape.takes]

    def encode(self, value: Any, picks: Picks) -> Any:
        if not (shapes := self._taking(value)):
            return value
        shape = (len(shapes) > 1 and self.pick(value, picks)) or _nearest(shapes, value)
        encoded = shape.encode(value, picks)
        return {shape.wrapper: encoded} if shape.wrapper else encoded

    def restore(self, value: Any, steps: Steps, faults: list[Violation]) -> Any:
        if isinstance(value, dict) and len(value) == 1:
            for shape in self.shapes:
                inner = value.get(shape.wrapper)
                if shape.wrapper and shape.wrapper in value and kind_of(inner) == shape.written:
                    return shape.restore(inner, steps, faults)
        kind = kind_of(value)
        shapes = [shape for shape in self.shapes if shape.written == kind and not shape.wrapper]
        return _nearest(shapes, value).restore(value, steps, faults) if shapes else value


def tags_of(shape: Shape) -> dict[str, frozenset[Any]]:
    """The properties that can only be one of a few constants, which tell records apart."""
    tags = {}
    for name, slot in shape.properties.items() if isinstance(shape, Record) else ():
        schemas = [s.schema if isinstance(s, Scalar) else {} for s in slot.shapes]
        if not slot.optional and all(schema.keys() & {"enum", "const"} for schema in schemas):
            tags[name] = frozenset(v for s in schemas for v in s.get("enum", [s.get("const")]))
    return tags


def _nearest(shapes: list[Shape], value: Any) -> Shape:
    """The shape whose property names, and then whose tags, agree best with the value's."""
    if len(shapes) == 1 or not isinstance(value, dict):
        return shapes[0]

    def distance(shape: Shape) -> tuple[int, int]:
        tags = tags_of(shape).items()
        wrong = sum(all(value.get(name) != tag for tag in allowed) for name, allowed in tags)
        return wrong, len(value.keys() ^ shape.names())

    exact = [shape for shape in shapes if value.keys() == set(shape.names())]
    return min(exact or shapes, key=distance)


def _is_entry(entry: Any) -> bool:
    is_pair = isinstance(entry, dict) and entry.keys() == {"key", "value"}
    return is_pair and isinstance(entry["key"], str)
