"""Compiling any tool schema for strict mode, with a way back.

`source` reads the original as choices, `plan` gives every value a shape from `shapes`, `unions`
keeps look-alike shapes apart, and `render` writes the strict schema. The same shapes then encode
and restore values, so the schema and the way back cannot disagree.
"""

from functools import cached_property
from typing import Any

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.schema.changes import Change
from seekmend.core.schema.lint import lint_strict
from seekmend.core.schema.plan import Planner
from seekmend.core.schema.render import render_schema
from seekmend.core.schema.shapes import Slot
from seekmend.core.schema.source import Source
from seekmend.core.schema.unions import separate, unused_name
from seekmend.core.schema.validate import Checker, Violation
from seekmend.core.schema.walk import Node, as_json, check_size


class Restored(Struct, frozen=True):
    #: The arguments in the original shape. A part that cannot be read back is left as it came.
    value: Any
    violations: list[Violation]


class Compiled:
    """A strict schema, and the translation of values to it and from it."""

    def __init__(self, original: Node) -> None:
        source = Source(original)
        self._checked_schema = source.schema
        self._root, self._wrapper = Slot(()), ""
        #: What to send to `/beta`: the original itself where that needs no change.
        self.schema: Node = original
        #: Empty only where the schema needs no change.
        self.changes: list[Change] = []
        if source.mends or lint_strict(original, "$"):
            self._compile(source)

    def _compile(self, source: Source) -> None:
        planner = Planner(source)
        self._root, wrapped = planner.plan()
        separate(planner.slots)
        if wrapped:
            self._wrapper = unused_name("value", source.schema.get("properties", ()))
            planner.record("encoded", (), "", "wrapped", f"goes under the property {self._wrapper}")
        self.schema = render_schema(self._root, planner.slots, self._wrapper)
        self.changes = [
            *(
                Change("mended", f.path, "", None, f"{f.message} Mend: {f.mend}.")
                for f in source.mends
            ),
            *planner.changes.values(),
        ] or [Change("encoded", "$", "", "rewritten", "The schema is rewritten in strict form.")]

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self._checked_schema, formats=True)

    def encode(self, value: Any) -> Any:
        """Original arguments as the model would write them. What does not fit is left as it is."""
        try:
            encoded = self._root.encode(value, {})
        except RecursionError:
            return value
        return {self._wrapper: encoded} if self._wrapper else encoded

    def restore(self, arguments: Any) -> Restored:
        """The model's parsed arguments in the original shape, and where they break the original."""
        if isinstance(arguments, dict) and self._wrapper and list(arguments) == [self._wrapper]:
            arguments = arguments[self._wrapper]
        faults: list[Violation] = []
        try:
            value = self._root.restore(arguments, (), faults)
        except RecursionError:
            return Restored(arguments, [Violation("$", "json", "the value is nested too deeply")])
        unread = {fault.path for fault in faults}
        broken = [v for v in self._checker.violations(value) if v.path not in unread]
        return Restored(value, faults + broken)


def compile_schema(schema: Any) -> Compiled:
    """Compile one tool's schema. Raises `InputError`, with a path, for one that cannot be."""
    if schema is None or schema is True:
        schema = {}
    if not isinstance(schema, dict):
        raise InputError("$: a tool's schema must be a JSON object")
    check_size(schema, "$")
    try:
        as_json(schema).encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"$: the schema is not JSON: {error}") from None
    return Compiled(schema)
