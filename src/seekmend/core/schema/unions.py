"""Keeping the choices of a union apart, so that the way back never has to guess."""

from collections.abc import Container, Hashable

from seekmend.core.schema.shapes import Map, Scalar, Shape, Slot, Text, tags_of

WRAPPERS: dict[type[Shape], str] = {Text: "as_json", Map: "as_map"}


def unused_name(name: str, taken: Container[str]) -> str:
    result, number = name, 1
    while result in taken:
        number += 1
        result = f"{name}_{number}"
    return result


def separate(slots: list[Slot]) -> None:
    """Put under a property of its own each shape that the model would write like another."""
    rewritten = _rewritten(slots)
    for slot in slots:
        if len(slot.shapes) > 1 or slot.optional:
            _separate(slot, rewritten)


def _separate(slot: Slot, rewritten: set[Slot]) -> None:
    taken = {name for shape in slot.shapes for name in shape.names()}
    tags = {shape: tags_of(shape) for shape in slot.shapes}
    as_is = {s for s in slot.shapes if s.verbatim and rewritten.isdisjoint(s.slots())}
    bare: dict[Hashable, list[Shape]] = {}

    def clash(one: Shape, other: Shape) -> bool:
        if one in as_is and other in as_is:
            return False
        mine, theirs = tags[one], tags[other]
        return not any(mine[name].isdisjoint(theirs[name]) for name in mine.keys() & theirs)

    # Shapes that are written as they are get the first claim to going bare.
    for shape in sorted(slot.shapes, key=lambda shape: not shape.verbatim):
        alike = bare.setdefault((shape.written, frozenset(shape.names())), [])
        if slot.optional and shape.written == "null":
            shape.wrapper = unused_name("as_null", taken)
        elif not isinstance(shape, Scalar) and any(clash(shape, other) for other in alike):
            shape.wrapper = unused_name(WRAPPERS.get(type(shape), f"as_{shape.takes[0]}"), taken)
        else:
            alike.append(shape)
        taken.add(shape.wrapper)


def _rewritten(slots: list[Slot]) -> set[Slot]:
    """The slots that hold, at any depth, something that is not written just as it is."""
    holders: dict[Slot, list[Slot]] = {slot: [] for slot in slots}
    for slot in slots:
        for shape in slot.shapes:
            for part in shape.slots():
                holders[part].append(slot)
    pending = [slot for slot in slots if not all(shape.verbatim for shape in slot.shapes)]
    found = set(pending)
    for slot in pending:
        pending += (new := [holder for holder in set(holders[slot]) if holder not in found])
        found.update(new)
    return found
