"""Stand-ins for strings and numbers: equal where the originals were, and otherwise unrelated.

They are keyed by a secret that lives only as long as the run, so nobody can test a guess against
them. Each keeps the few yes-or-no properties of its original that a rule asks about.
"""

import binascii
import json
import re
import secrets
from hashlib import blake2b
from typing import Any
from urllib.parse import urlsplit

from seekmend.core.catalog import code_for_error
from seekmend.core.profiles import MODELS, OFFICIAL_URL, RELAY, profile_for
from seekmend.core.tracking.outliner import VOLATILE
from seekmend.saved.contents import whole_url
from seekmend.saved.sanitize.vocabulary import (
    KEYS,
    MEDIA_WORDS,
    ROUTE_WORDS,
    SCHEMA_KEYWORDS,
    TOOL_NAMES,
    WORDS,
    WRAPPER_KEYS,
)

_HALF_EMOJI = re.compile("[\ud800-\udbff](?![\udc00-\udfff])|(?<![\ud800-\udbff])[\udc00-\udfff]")
#: No digits and no hex, which the cache rules take for ids, and no way to spell "json".
_LETTERS = str.maketrans("0123456789abcdef", "ghiklmpqrtuvwxyz")
_MODEL_FAMILIES = ("claude-opus", "claude", "deepseek-v4")
_SERVER_TOOL_TYPES = ("web_search", "deepseek_")
_INLINE = re.compile(r"data:(?:image/(?:png|jpe?g|gif|webp);base64,)?", re.IGNORECASE | re.ASCII)
_NAME_LIMITS = (128, 64)


class StandIns:
    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)

    def digest(self, text: str, length: int = 12) -> str:
        return self._digest(text.encode("utf-8", "surrogatepass"), length)

    def _digest(self, data: bytes, length: int = 12) -> str:
        return blake2b(data, key=self._secret, digest_size=16).hexdigest()[:length]

    def text(self, text: str) -> str:
        """Keeps blankness, the word "json", and half an emoji."""
        if not text.strip():
            return text[:1]
        data = text.encode("utf-8", "surrogatepass")  # in which every surrogate opens with ED
        json_word = "-json" if b"json" in data.lower() else ""
        half_emoji = "\ud83d" if b"\xed" in data and _HALF_EMOJI.search(text) else ""
        return f"x{self._digest(data).translate(_LETTERS)}{json_word}{half_emoji}"

    def system_text(self, text: str) -> str:
        """System prompts that differ only in a clock, a counter or an id still do."""
        steady = VOLATILE.sub("#", text)
        return self.text(text) if steady == text else f"{self.text(steady)} 0{self.digest(text)}"

    def number(self, number: float) -> float:
        """Keeps the sign, and whether it is whole."""
        if number == 0:
            return number
        spelling = repr(number).removesuffix(".0")
        size = 1 + int(self.digest(spelling, 5), 16) + (0.5 if number % 1 else 0)
        return size if number > 0 else -size

    def word(self, word: str) -> str:
        if word in WORDS or word.lower() in WORDS:
            return word
        if word.startswith(_SERVER_TOOL_TYPES):
            return f"web_search_{self.text(word)}"
        return self.text(word) + next((f"_{kind}" for kind in MEDIA_WORDS if kind in word), "")

    def opaque(self, value: Any) -> Any:
        """For a value of any shape. Keeps whether it is empty, and an object or array as one."""
        if not value or value is True:
            return value
        stand_in = self.text(json.dumps(value, ensure_ascii=False, sort_keys=True))
        if isinstance(value, dict):
            return {stand_in: None}
        return [stand_in] if isinstance(value, list) else stand_in

    def key(self, key: str) -> str:
        """A name that the user chose for a property or an argument."""
        return key if key in WRAPPER_KEYS or key in SCHEMA_KEYWORDS else self.text(key)

    def name(self, name: str) -> str:
        """A tool's name. Keeps its namespace, and what would make it invalid."""
        if name in TOOL_NAMES or not name:
            return name
        if "::" in name:
            return "::".join(map(self.name, name.split("::")))
        stand_in = self.text(name) + ("" if re.fullmatch(r"[\w-]+", name, re.ASCII) else ".")
        limit = next((limit for limit in _NAME_LIMITS if len(name) > limit), 0)
        return stand_in.ljust(limit + 1, "x")

    def id(self, original: str) -> str:
        """Keeps DeepSeek's mark for a step without reasoning, and whether the id is long."""
        if original[8:11] == "ET_" or original[6:8] == "ET":
            return f"call_00_ET_{self.digest(original, 24)}"
        stand_in = self.text(original)
        return stand_in + self.digest(stand_in, 19) if len(original) >= 16 else stand_in

    def model(self, model: str) -> str:
        if model in MODELS:
            return model
        for family in _MODEL_FAMILIES:
            if model.startswith(family):
                return f"{family}-{self.text(model)}"
        return ("deepseek-" if "deepseek" in model.lower() else "") + self.text(model)

    def base64(self, data: str) -> str:
        """Keeps whether it decodes."""
        try:
            binascii.a2b_base64(data, strict_mode=True)
        except ValueError:
            return self.text(data) + "!"
        return data and self.digest(data)

    def url(self, original: str) -> str:
        """Keeps the kind of host and the route."""
        url = whole_url(original) if re.match("https?://", original) else None
        if url is None:
            if inline := _INLINE.match(original):
                return inline[0] + self.base64(original[inline.end() :])
            return self.text(original)
        parts, profile = urlsplit(url), profile_for(url)
        host = (
            f"https://x{self.digest(parts.netloc)}.{'invalid' if profile is RELAY else 'internal'}"
        )
        return (OFFICIAL_URL if profile.official else host) + self.route(parts.path)

    def route(self, path: str) -> str:
        return "/".join(
            part if part in ROUTE_WORDS else self.text(part) for part in path.split("/")
        )

    def path(self, path: str) -> str:
        """A finding's JSON path, or a route."""
        if path.startswith("/"):
            return self.route(path)
        steps = re.compile(r"\[\d{1,6}\]|([^.]+?)(?=(?:\[\d{1,6}\])*(?:\.|\Z))", re.S)
        return steps.sub(
            lambda step: step[0] if step[1] in {None, *KEYS} else self.key(step[0]), path
        )

    def error(self, message: str) -> str:
        """Keeps the wording by which one of DeepSeek's errors is known, without what it quotes."""
        for code in code_for_error(message):
            for pattern in code.upstream_errors:
                if found := re.search(pattern, message, re.IGNORECASE):
                    return _only_words_of(pattern, found[0])
        return self.text(message)


def _only_words_of(pattern: str, text: str) -> str:
    known = set(re.findall(r"[a-z]+", re.sub(r"\\[a-z]", " ", pattern.lower())))

    def keep_or_mask(run: re.Match[str]) -> str:
        return run[0] if run[0].lower() in known else "0" if run[0].isdigit() else "x"

    return re.sub(r"[^ -/:-@\[-`{-~]+", keep_or_mask, text)
