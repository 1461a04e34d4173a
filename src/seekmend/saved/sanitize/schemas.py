"""Sanitizing a JSON Schema so that it is refused, or accepted, for the same reasons."""

import re
from typing import Any
from urllib.parse import unquote

from seekmend.core.schema.patterns import is_accepted
from seekmend.core.schema.references import is_uri
from seekmend.saved.sanitize.stand_ins import StandIns
from seekmend.saved.sanitize.texts import Texts
from seekmend.saved.sanitize.vocabulary import (
    SCHEMA_MAPS,
    SCHEMA_VALUES,
    SCHEMA_WORDS,
)

_DRAFT = re.compile(r"https?://json-schema\.org/(?:draft-0\d/|draft/20(?:19-09|20-12)/)?schema#?")
#: Bounds that every stand-in meets, so that a call which fitted its schema still does.
_LOOSE_BOUNDS = {
    "minimum": -(10**9),
    "exclusiveMinimum": -(10**9),
    "maximum": 10**9,
    "exclusiveMaximum": 10**9,
}
_LOOSE_IF_POSITIVE = {"minLength": 1, "maxLength": 10**9, "multipleOf": 0.5}
_COUNTS = ("minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties")


class Schemas:
    def __init__(self, stand_ins: StandIns) -> None:
        self._stand_ins = stand_ins
        self._texts = Texts(stand_ins)

    def schema(self, node: Any, keyword: str = "") -> Any:
        """A schema, or the value of one of its keywords."""
        key = self._stand_ins.key
        if keyword in SCHEMA_VALUES:
            return self._texts.data(node)
        if isinstance(node, list):
            return [self.schema(item, keyword) for item in node]
        if isinstance(node, str):
            return self._string(node, keyword)
        if not isinstance(node, dict):
            return self._scalar(node, keyword)
        if keyword == "patternProperties":
            return {self._pattern(name): self.schema(item) for name, item in node.items()}
        if keyword in SCHEMA_MAPS:
            return {key(name): self.schema(item, "required") for name, item in node.items()}
        return {key(name): self.schema(item, name) for name, item in node.items()}

    def _string(self, text: str, keyword: str) -> str:
        if text.lower() in SCHEMA_WORDS and keyword in ("type", "format"):
            return text
        if keyword == "required":
            return self._stand_ins.key(text)
        if keyword == "pattern":
            return self._pattern(text)
        if keyword == "$schema" and _DRAFT.fullmatch(text):
            return text
        if keyword in ("$schema", "$ref", "$dynamicRef", "$recursiveRef", "$id", "id"):
            return self._reference(text)
        return self._stand_ins.text(text)

    def _scalar(self, value: Any, keyword: str) -> Any:
        if value is None or isinstance(value, bool) or keyword in _COUNTS:
            return value
        if keyword in _LOOSE_IF_POSITIVE and value > 0:
            return _LOOSE_IF_POSITIVE[keyword]
        return _LOOSE_BOUNDS.get(keyword, self._stand_ins.number(value))

    def _pattern(self, pattern: str) -> str:
        """One that matches everything, or one that does not compile."""
        return ("|" if is_accepted(pattern) else "(") + self._stand_ins.text(pattern)

    def _reference(self, reference: str) -> str:
        address, mark, pointer = reference.partition("#")
        steps = "/".join(map(self._step, pointer.split("/")))
        flaw = "" if is_uri(reference) else " "
        return self._stand_ins.url(address) + mark + steps + flaw

    def _step(self, step: str) -> str:
        if re.fullmatch("[0-9]{1,3}", step):
            return step
        return self._stand_ins.key(unquote(step).replace("~1", "/").replace("~0", "~"))
