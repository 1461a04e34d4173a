"""Writing the graph of slots out as a strict schema."""

import re
from collections import Counter

from seekmend.core.schema.shapes import List, Record, Scalar, Shape, Slot, Text, closed_object
from seekmend.core.schema.source import error_at
from seekmend.core.schema.unions import unused_name
from seekmend.core.schema.walk import Node, as_json, join_sentences

#: Below this many levels a value gets a definition, which keeps the JSON within DeepSeek's depth.
MAX_INLINE_DEPTH = 10
MAX_CHARACTERS = 16 * 2**20


def render_schema(root: Slot, slots: list[Slot], wrapper: str) -> Node:
    renderer = _Renderer(slots)
    schema = renderer.inline(root)
    if wrapper:
        schema = closed_object({wrapper: schema})
    # Rendering one definition can add others to the list.
    definitions = {renderer.names[slot]: renderer.inline(slot) for slot in renderer.defined}
    return schema | {"$def": definitions} if definitions else schema


class _Renderer:
    """Inlines all but the containers that are shared or recursive, which go under `$def`."""

    def __init__(self, slots: list[Slot]) -> None:
        uses = Counter(part for slot in slots for shape in slot.shapes for part in shape.slots())
        self.shared = {_defined_part(slot) for slot, count in uses.items() if count > 1}
        self.names: dict[Slot, str] = {}
        self.defined: list[Slot] = []
        self.taken: set[str] = set()
        self.depth = self.characters = 0

    def use(self, slot: Slot) -> Node:
        if _is_leaf(slot) or (slot not in self.shared and self.depth < MAX_INLINE_DEPTH):
            return self.inline(slot)
        if slot not in self.names:
            words = [step for step in slot.steps if isinstance(step, str)] or ["root"]
            name = re.sub(r"\W", "_", words[-1], flags=re.ASCII) or "value"
            self.names[slot] = f"{name}_{len(self.names)}" if name in self.taken else name
            self.names[slot] = unused_name(self.names[slot], self.taken)
            self.taken.add(self.names[slot])
            self.defined.append(slot)
        return {"$ref": f"#/$def/{self.names[slot]}"}

    def inline(self, slot: Slot) -> Node:
        self.depth += 1
        values = [shape for shape in slot.shapes if shape.written != "null"]
        only = values[0] if len(values) == 1 else None
        choices = [self._choice(shape, described=shape is not only) for shape in slot.shapes]
        self.depth -= 1
        sentences = [*slot.sentences, *(only.sentences if only else ())]
        if slot.optional or not choices:
            choices.append({"type": "null"})
        if slot.optional:
            sentences.append("Optional: null leaves it out.")
            for shape in slot.shapes:
                if shape.written == "null":
                    sentences.append(f"To set it to null, write {as_json({shape.wrapper: None})}.")
        node = _described(_union(choices), sentences)
        leaves = [shape.schema for shape in slot.shapes if isinstance(shape, Scalar)]
        self.characters += len(str([leaves, sentences, [s.sentences for s in slot.shapes]]))
        if self.characters > MAX_CHARACTERS:
            raise error_at(slot.steps, f"the schema expands to over {MAX_CHARACTERS >> 20} MiB")
        return node

    def _choice(self, shape: Shape, *, described: bool) -> Node:
        node = _described(shape.render(self.use), shape.sentences if described else [])
        return closed_object({shape.wrapper: node}) if shape.wrapper else node


def _described(node: Node, sentences: list[str]) -> Node:
    text = join_sentences([*sentences, node.get("description", "")])
    return node | {"description": text} if text else node


def _union(choices: list[Node]) -> Node:
    if len(choices) == 1:
        return choices[0]
    if all(len(choice) == 1 for choice in choices):
        return {"type": list(dict.fromkeys(choice["type"] for choice in choices))}
    return {"anyOf": choices}


def _is_leaf(slot: Slot) -> bool:
    """Scalars, and lists of them, read better in place than behind a reference."""
    parts = [s for shape in slot.shapes if isinstance(shape, List) for s in shape.items.shapes]
    return all(isinstance(shape, Scalar | Text | List) for shape in slot.shapes) and all(
        isinstance(shape, Scalar | Text) for shape in parts
    )


def _defined_part(slot: Slot) -> Slot:
    """For a shared list of objects, it is the object that gets the name."""
    match slot.shapes:
        case [List(items=items)] if any(isinstance(shape, Record) for shape in items.shapes):
            return items
    return slot
