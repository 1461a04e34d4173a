"""Sanitizing a request, a reply, an event or a log's record, in any dialect."""

import json
import re
from functools import lru_cache
from typing import Any

from seekmend.saved.sanitize import vocabulary as known
from seekmend.saved.sanitize.schemas import Schemas
from seekmend.saved.sanitize.stand_ins import StandIns
from seekmend.saved.sanitize.texts import Texts, whole

_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[-+]\d\d:?\d\d)?", re.ASCII
)
_SMALL_NUMBER = re.compile(r"-?\d{1,6}(?:\.\d{1,2})?", re.ASCII)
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
        # Each event of a stream repeats the reply's id, model and kind.
        self._short_string = lru_cache(1024)(self._string)

    def clean(self, value: Any, key: str = "", parent: str = "") -> Any:
        """The value found under a known `key`, in an object that stands under `parent`."""
        if key in known.SCHEMA_KEYS:
            return self._schemas.schema(value)
        if isinstance(value, Clean):
            return value
        if isinstance(value, str):
            return (self._short_string if len(value) < 100 else self._string)(value, key, parent)
        if isinstance(value, list):
            return [self.clean(item, key, parent) for item in value]
        if not isinstance(value, dict):
            return value if key in known.NUMBER_KEYS else self.texts.data(value)
        is_record = key in known.CONTENT_KEYS and str(value.get("type")) not in known.WORDS
        if is_record or key == "metadata":
            # In the user's own record, even a known key holds the user's data.
            return dict(self._unknown(name, item) for name, item in value.items())
        return dict(self._member(name, item, value, key) for name, item in value.items())

    def _member(self, key: str, value: Any, holder: dict[str, Any], parent: str) -> tuple[str, Any]:
        if key not in known.KEYS:
            return self._unknown(key, value)
        is_call_input = key == "input" and "name" in holder
        if (is_call_input or key in known.ARGUMENT_KEYS) and not isinstance(value, str):
            return key, self.texts.data(value)
        if key in known.OPAQUE_KEYS:
            return key, self.stand_ins.opaque(value)
        return key, self.clean(value, key, parent)

    def _unknown(self, key: str, value: Any) -> tuple[str, Any]:
        if key == "type" and isinstance(value, str):
            return key, self.stand_ins.word(value)
        return key if key == "user_id" else self.stand_ins.text(key), self.stand_ins.opaque(value)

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
        if key == "data":
            return stand_ins.base64(text)
        if key == "model":
            return stand_ins.model(text)
        if key == "path":
            return stand_ins.path(text)
        if key == "error" or (key == "message" and parent in ("error", "")):
            return stand_ins.error(text)
        if key in known.NUMBER_KEYS and _SMALL_NUMBER.fullmatch(text):
            return text
        is_word = text in known.WORDS or text.lower() in known.WORDS
        if key == "type" or (is_word and key in known.WORD_KEYS):
            return stand_ins.word(text)
        if (key == "timestamp" and _TIME.fullmatch(text)) or _KIT_CODE.fullmatch(text):
            return text
        return whole(self.texts.prose(text))
