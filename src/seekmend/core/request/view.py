"""One request, open for the rules to read and edit."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Raw

from seekmend.core.dialects.base import Choice, nested
from seekmend.core.profiles import Model
from seekmend.core.request.audit import Audit, Setting
from seekmend.core.request.elements import Elements
from seekmend.core.request.entry import Entry, describe, item_texts, system_text, texts_in
from seekmend.core.request.tools import NO_TOOLS
from seekmend.core.wire import Json, Piece, decode, encode

_AUTO = Choice()


class Request(Audit):
    __slots__ = (
        "as_given",
        "beta",
        "choice",
        "elements",
        "entries",
        "fields",
        "last_edit",
        "model",
        "notable",
        "raw_fields",
        "silenced",
        "tools",
    )

    def __init__(
        self,
        setting: Setting,
        model: Model,
        raw_fields: dict[str, Any],
        fields: Json,
        elements: Elements,
        beta: bool,
    ) -> None:
        super().__init__(setting)
        self.model = model
        #: Every top-level field as it will be sent, undecoded unless it was set.
        self.raw_fields = raw_fields
        #: The top-level fields that rules read, decoded.
        self.fields = fields
        #: The client's history.
        self.elements = elements
        #: An entry for each of them.
        self.as_given: list[Entry] = []
        #: Those of them with findings, images, tool mentions or a prefix mark. Most have none.
        self.notable: list[Entry] = []
        #: The history as it will be sent.
        self.entries: list[Entry] = []
        self.tools = NO_TOOLS
        self.choice = _AUTO
        #: Whether it goes to `/beta`.
        self.beta = beta
        #: Whether a rule switched thinking off.
        self.silenced = False
        #: Undoes what had to be done to the body in order to read it.
        self.last_edit: Callable[[bytes], bytes] = bytes

    def set(self, path: Sequence[str], value: Any) -> None:
        """Set a field, or with None remove it."""
        key, *rest = path
        if rest:
            inner = self.fields.get(key) or {}
            value = inner | {rest[0]: value}
            if value[rest[0]] is None:
                del value[rest[0]]
        for fields in (self.fields, self.raw_fields):
            if value is None:
                fields.pop(key, None)
            else:
                fields[key] = value

    def switch_thinking(self, *, on: bool) -> None:
        if self.dialect.has_thinking_switch:
            self.set(["thinking"], {"type": "enabled" if on else "disabled"})
        else:
            self.set(self.dialect.effort, None if on else "none")

    @property
    def model_name(self) -> str:
        name = self.fields.get("model")
        return name if isinstance(name, str) else ""

    @property
    def effort(self) -> Any:
        return nested(self.fields, self.dialect.effort)

    @property
    def asks_for_thinking(self) -> bool | None:
        """What the client itself says about thinking; None if nothing."""
        if self.dialect.has_thinking_switch:
            switch = nested(self.fields, ("thinking", "type"))
            if switch is not None:
                return bool(switch != "disabled")
        effort = self.effort
        return None if effort is None else bool(effort != "none")

    @property
    def thinking(self) -> bool:
        asked = self.asks_for_thinking
        return self.model.thinks_by_default if asked is None else asked

    @property
    def system(self) -> str:
        """The system text that stands outside the history."""
        key = self.dialect.system
        return system_text(texts_in(self.fields.get(key))) if key else ""

    def where(self, entry: Entry) -> str:
        return f"{self.dialect.history}[{entry.index}]"

    def item(self, entry: Entry) -> Json:
        """A fresh copy of the element, decoded."""
        item = decode(self.elements[entry.index] if entry.rewritten is None else entry.rewritten)
        return item if isinstance(item, dict) else {}

    def texts(self, entry: Entry) -> list[str]:
        return item_texts(self.dialect, self.item(entry))

    def entry(self, item: Json, index: int) -> Entry:
        """The entry for a new or edited element."""
        return describe(self.setting, item, index, rewritten=True)

    def encode(self, entries: list[Entry]) -> bytes:
        """The body with these entries. Whatever no rule touched keeps the client's bytes."""
        fields, elements, key = self.raw_fields, self.elements, self.dialect.history
        if not entries and not self.as_given:  # there is no history, or it was not read
            return self.last_edit(encode(fields))
        history: list[Piece] = [b","] * (2 * len(entries) - 1)
        history[::2] = elements.of(entries)
        pieces: list[Piece] = []
        for name, value in (fields if key in fields else fields | {key: None}).items():
            pieces += (b"," if pieces else b"{", encode(name), b":")
            if name == key:
                pieces += (b"[", *history, b"]")
            else:
                pieces.append(value if type(value) is Raw else encode(value))
        pieces.append(b"}")
        return self.last_edit(b"".join(pieces))
