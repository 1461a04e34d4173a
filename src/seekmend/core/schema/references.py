"""Following `$ref` inside one schema. Nothing is ever fetched."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote, urljoin

from seekmend.core.schema.walk import DEFINITIONS, Node, Place, Steps, children, walk

REFERENCE_KEYWORDS = ("$ref", "$dynamicRef", "$recursiveRef")
#: Stands for a schema with no `$id`. `urljoin` resolves against known schemes only.
UNNAMED = "file:///"
URI_TEXT = re.compile(r"(?:[\w\-.~:/?#@!$&'()*+,;=]|%[0-9a-fA-F]{2})*", re.ASCII)


class References:
    """An index of one schema's resources and anchors, as they are now."""

    def __init__(self, schema: Any) -> None:
        self.root = Place(schema)
        self._named = {UNNAMED: self.root}
        self._bases: dict[Steps, str] = {}
        draft4 = isinstance(schema, dict) and "draft-04" in str(schema.get("$schema"))
        for place in walk(self.root):
            if isinstance(place.node, dict):
                self._index(place, place.node.get("id" if draft4 else "$id"))

    def _index(self, place: Place, identifier: Any) -> None:
        base = self._base(place)
        if isinstance(identifier, str):
            base, anchor = _split(base, identifier)
            self._named.setdefault(f"{base}#{anchor}" if anchor else base, place)
        self._bases[place.steps] = base
        for keyword in ("$anchor", "$dynamicAnchor"):
            if keyword in place.node:
                self._named[f"{base}#{place.node[keyword]}"] = place

    def _base(self, place: Place | None) -> str:
        while place and place.steps not in self._bases:
            place = place.parent
        return self._bases[place.steps] if place else UNNAMED

    def is_remote(self, place: Place, reference: str) -> bool:
        return _split(self._base(place), reference)[0] not in self._named

    def resolve(self, place: Place, reference: str) -> Place | None:
        """The schema that a reference written at `place` points to."""
        address, fragment = _split(self._base(place), reference)
        if fragment and not fragment.startswith("/"):
            return self._named.get(f"{address}#{fragment}")
        if not (resource := self._named.get(address)):
            return None
        node, steps = resource.node, list(resource.steps)
        for token in unquote(fragment).split("/")[1:]:
            try:
                name = token.replace("~1", "/").replace("~0", "~")
                steps.append(int(name) if isinstance(node, list) and name.isdigit() else name)
                node = node[steps[-1]]
            except (LookupError, TypeError, ValueError):
                return None
        return Place(node, tuple(steps), resource) if isinstance(node, (dict, bool)) else None

    def meant(self, place: Place, reference: str) -> Place | None:
        """Its target, or else the one definition with the name that it ends in."""
        target = self.resolve(place, reference)
        if not target and "://" not in reference:
            name = unquote(reference).rpartition("/")[2].lstrip("#")
            namesakes = self._definitions.get(name, [])
            target = namesakes[0] if len(namesakes) == 1 else None
        # Below an `$id` of its own, no pointer reaches the rest of the schema.
        return target and self.resolve(place, pointer_to(target.steps))

    @cached_property
    def _definitions(self) -> dict[str | int, list[Place]]:
        by_name: dict[str | int, list[Place]] = {}
        for place in self.everything():
            for definition in children(place, DEFINITIONS):
                by_name.setdefault(definition.steps[-1], []).append(definition)
        return by_name

    def targets(self, place: Place) -> Iterator[Place]:
        for _, reference in references_in(place.node):
            if target := self.resolve(place, reference):
                yield target

    def everything(self) -> Iterator[Place]:
        """Every schema, with those that only a reference shows to be one."""
        return walk(self.root, lambda place: (*children(place), *self.targets(place)))

    def in_use(self) -> Iterator[Place]:
        """The schemas that can apply to a value: no definition that nothing refers to."""

        def below(place: Place) -> Iterator[Place]:
            if isinstance(place.node, dict):
                yield from children(place, (key for key in place.node if key not in DEFINITIONS))
                yield from self.targets(place)

        return walk(self.root, below)


def references_in(node: Any) -> list[tuple[str, str]]:
    if not isinstance(node, dict):
        return []
    return [(key, node[key]) for key in REFERENCE_KEYWORDS if isinstance(node.get(key), str)]


def is_uri(text: str) -> bool:
    return bool(URI_TEXT.fullmatch(text)) and text.count("#") < 2


def pointer_to(steps: Steps) -> str:
    tokens = (str(step).replace("~", "~0").replace("/", "~1") for step in steps)
    return "#" + "".join("/" + quote(token, safe="$", errors="replace") for token in tokens)


@contextmanager
def keeping_references(schema: Node) -> Iterator[None]:
    """Edit a schema in place; afterwards, references follow the parts that the edit moved."""
    before = References(schema)
    targets = {
        reference: target.node
        for place in before.everything()
        for _, reference in references_in(place.node)
        if (target := before.resolve(place, reference)) and isinstance(target.node, dict)
    }
    yield
    after = References(schema)
    places = list(after.everything())
    homes = {id(place.node): place.steps for place in places}
    for place in places:
        for keyword, reference in references_in(place.node):
            home = homes.get(id(targets[reference])) if reference in targets else None
            if home is not None and not after.resolve(place, reference):
                place.node[keyword] = pointer_to(home)


def _split(base: str, reference: str) -> tuple[str, str]:
    address, _, fragment = reference.partition("#")
    with suppress(ValueError):
        address = urljoin(base, address) if address else base
    return address, fragment
