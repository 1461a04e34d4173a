"""Sanitizing a request, a reply, an event or a log's record, in any dialect."""

import json
import re
from typing import Any

from seekmend.saved.sanitize import vocabulary as known
from seekmend.saved.sanitize.schemas import Schemas
from seekmend.saved.sanitize.stand_ins import StandIns
from seekmend.saved.sanitize.texts import Texts, whole

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[-+]\d\d:\d\d)?", re.ASCII)
_KIT_CODE = re.compile("DSK_(?:REASONING|SCHEMA)_00[1-4]")


class Clean(str):
    """A string that is sanitized already."""


def one_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Bodies:
    def __init__(self) -> None:
        self.stand_ins = StandIns()
        self.texts = Texts(self.stand_ins)
        self._schemas = Schemas(self.stand_ins)

    def clean(self, value: Any, key: str = "", parent: str = "") -> Any:
        """The value found under a known `key`, in an object that stands under `parent`."""
        if key in known.SCHEMA_KEYS:
            return self._schemas.schema(value)
        if isinstance(value, str):
            return value if isinstance(value, Clean) else self._string(value, key, parent)
        if isinstance(value, list):
            return [self.clean(item, key, parent) for item in value]
        if not isinstance(value, dict):
            return value if key in known.NUMBER_KEYS else self.texts.data(value)
        return dict(self._member(name, item, value, key) for name, item in value.items())

    def _member(self, key: str, value: Any, holder: dict[str, Any], parent: str) -> tuple[str, Any]:
        if key not in known.KEYS:
            return self.stand_ins.text(key), self.texts.data(value)
        is_call_input = key == "input" and "name" in holder
        if (is_call_input or key in ("arguments", "metadata")) and not isinstance(value, str):
            return key, self.texts.data(value)
        return key, self.clean(value, key, parent)

    def _string(self, text: str, key: str, parent: str) -> str:
        stand_ins = self.stand_ins
        if key in known.ID_KEYS:
            return stand_ins.id(text)
        if key in known.NAME_KEYS:
            return stand_ins.name(text)
        if key in known.URL_KEYS:
            return stand_ins.url(text)
        if key in known.ARGUMENT_KEYS:
            return whole(self.texts.arguments(text))
        if key == "model":
            return stand_ins.model(text)
        if key == "path":
            return stand_ins.path(text)
        if key == "error" or (key == "message" and parent in ("error", "")):
            return stand_ins.error(text)
        if key in known.WORD_KEYS and (text in known.WORDS or text.lower() in known.WORDS):
            return text
        if (key == "timestamp" and _TIME.fullmatch(text)) or _KIT_CODE.fullmatch(text):
            return text
        return whole(self.texts.prose(text))
