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
    """A fragment of a stream that is sanitized already, and stands under a known key."""


one_line = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Bodies:
    def __init__(self) -> None:
        self.stand_ins = StandIns()
        self.texts = Texts(self.stand_ins)
        self._schemas = Schemas(self.stand_ins)
        # Each event of a stream repeats the reply's id, time, model and kind.
        self._small_member = lru_cache(1024, typed=True)(self._member)

    def clean(self, value: Any, key: str = "", parent: str = "", in_system: bool = False) -> Any:
        """The value found under a known `key`, in an object that stands under `parent`."""
        if key in known.SCHEMA_KEYS:
            return self._schemas.schema(value)
        if isinstance(value, dict):
            return self._object(value, key, in_system or _is_system_message(value))
        if isinstance(value, list):
            return [self.clean(item, key, parent, in_system) for item in value]
        if isinstance(value, str):
            return self._string(value, key, parent, in_system)
        return value if key in known.NUMBER_KEYS else self.texts.data(value)

    def _object(self, members: dict[str, Any], parent: str, in_system: bool) -> dict[str, Any]:
        is_record = parent in known.CONTENT_KEYS and str(members.get("type")) not in known.WORDS
        if is_record or parent == "metadata":
            # In the user's own record, even a known key holds the user's data.
            return dict(self._unknown(key, value) for key, value in members.items())
        cleaned = {}
        for key, value in members.items():
            kind = type(value)
            if kind is Clean:
                cleaned[key] = value
            elif key == "input" and kind is not str and "name" in members:  # a call's arguments
                cleaned[key] = self.texts.data(value)
            else:
                is_small = len(value) < 100 if kind is str else kind not in (dict, list)
                member = self._small_member if is_small else self._member
                stand_in, cleaned_value = member(key, value, parent, in_system)
                cleaned[stand_in] = cleaned_value
        return cleaned

    def _member(self, key: str, value: Any, parent: str, in_system: bool) -> tuple[str, Any]:
        if key not in known.KEYS:
            return self._unknown(key, value)
        if key in known.ARGUMENT_KEYS and not isinstance(value, str):
            return key, self.texts.data(value)
        if key in known.OPAQUE_KEYS:
            return key, self.stand_ins.opaque(value)
        return key, self.clean(value, key, parent, in_system or key in known.SYSTEM_KEYS)

    def _unknown(self, key: str, value: Any) -> tuple[str, Any]:
        if key == "type" and isinstance(value, str):
            return key, self.stand_ins.word(value)
        return key if key == "user_id" else self.stand_ins.text(key), self.stand_ins.opaque(value)

    def _string(self, text: str, key: str, parent: str, in_system: bool) -> str:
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
        return whole(self.texts.prose(text, is_system=in_system))


def _is_system_message(members: dict[str, Any]) -> bool:
    if "role" in members:  # Chat reads any role that it does not know as the system's.
        return members["role"] not in ("user", "assistant", "tool")
    return members.get("type") in ("system/message", "developer/message")
