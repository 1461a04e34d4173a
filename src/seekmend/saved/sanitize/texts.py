"""Sanitizing text whose shape a rule reads: a call's arguments, and leaked markup.

Both may be broken, so they are taken apart token by token and never parsed. The result is a list
of pieces, from which `recut` can divide it over a stream's events as the original was divided.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

from seekmend.saved.sanitize.stand_ins import StandIns
from seekmend.saved.sanitize.vocabulary import JSON_WORDS, TAG_WORDS

#: A stretch of the original, and what stands for it.
Piece = tuple[str, str]

_JSON_TOKEN = re.compile(
    r'"(?P<string>(?:[^"\\]++|\\.?)*+)(?P<closer>"?)(?=(?P<colon>\s*+:)?)'
    r"|(?P<word>[^\s{}\[\],:\"'`]+)",
    re.S,
)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")

_TAG = re.compile(
    r"</? ?(?:[｜|‖ ]{1,4}(?:DSML|tool▁|end▁)"
    r"|(?:(?:tool_|function_)?calls|invoke|parameter|think)\b)"
    r"[^<>\r\n]*+>?"
)
_IN_TAG = re.compile(r"""(?<==)["'“”‘’](?P<value>[^"'“”‘’]*)|[^\s<>/=｜|‖▁"'“”‘’]+""")
#: Everything but what decides whether markup is quoted: line breaks, indents, `>` and fences.
_PROSE = re.compile(
    r"~{3,}|(?:[-+*]|[0-9][.)])(?= {1,4}(?:```|~~~))|(?P<words>[^\s`>](?:[^\r\n`]*[^\s`])?)"
)


def whole(pieces: Iterable[Piece]) -> str:
    return "".join(stand_in for _, stand_in in pieces)


def recut(pieces: Iterable[Piece], offsets: Iterable[int]) -> tuple[str, list[int]]:
    """The sanitized text, and the places in it that answer to offsets in the original."""
    pieces = [*(piece for piece in pieces if piece[0]), ("end", "")]
    old = [0, *accumulate(len(original) for original, _ in pieces)]
    new = [0, *accumulate(len(stand_in) for _, stand_in in pieces)]

    def moved(offset: int) -> int:
        index = bisect_right(old, offset) - 1
        original, stand_in = pieces[index]
        return new[index] + (offset - old[index]) * len(stand_in) // len(original)

    return whole(pieces), list(map(moved, offsets))


def _replacing(
    pattern: re.Pattern[str], text: str, replace: Callable[[re.Match[str]], str]
) -> Iterator[Piece]:
    """What the pattern does not match is kept."""
    end = 0
    for match in pattern.finditer(text):
        yield (text[end : match.start()],) * 2
        yield match[0], replace(match)
        end = match.end()
    yield (text[end:],) * 2


class Texts:
    def __init__(self, stand_ins: StandIns) -> None:
        self._stand_ins = stand_ins

    def data(self, value: Any) -> Any:
        """The user's own JSON value: only its shape and its types survive."""
        if isinstance(value, dict):
            return {self._stand_ins.key(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, str):  # it may be arguments that were encoded twice
            return whole(self.arguments(value) if value.startswith("{") else self.prose(value))
        if value is None or isinstance(value, bool):
            return value
        return self._stand_ins.number(value)

    def arguments(self, text: str) -> Iterator[Piece]:
        """JSON that is as whole, or as broken, as the original."""
        return _replacing(_JSON_TOKEN, text, self._json_token)

    def name(self, text: str) -> Iterator[Piece]:
        yield text, self._stand_ins.name(text)

    def prose(self, text: str, *, is_system: bool = False) -> Iterator[Piece]:
        """One stand-in, unless there is markup: then its tags and their quoting survive."""
        tags = list(_TAG.finditer(text))
        if not tags:
            yield text, (self._stand_ins.system_text if is_system else self._stand_ins.text)(text)
            return
        before, end = "", 0
        for tag in tags:
            yield from self._between(before, text[end : tag.start()], tag[0])
            yield from self._tag(tag[0])
            before, end = tag[0], tag.end()
        yield from self._between(before, text[end:], "")

    def _json_token(self, token: re.Match[str]) -> str:
        if word := token["word"]:
            if _NUMBER.fullmatch(word):
                return json.dumps(self._stand_ins.number(_number(word)))
            return word if word in JSON_WORDS else self._stand_ins.name(word)
        raw = token["string"]
        try:
            decoded, damage = json.loads(f'"{raw}"', strict=False), ""
        except json.JSONDecodeError:
            decoded, damage = raw, "\\q" if token["closer"] else ""
        if re.search(r"[\x00-\x1f]", raw):
            damage += "\n"
        stand_in = self._stand_ins.key(decoded) if token["colon"] else self.data(decoded)
        # Half an emoji stays as it came: bare, or as an escape.
        quoted = json.dumps(stand_in, ensure_ascii=raw.isascii() or "\\ud" in raw.lower())
        return f"{quoted[:-1]}{damage}{token['closer']}"

    def _tag(self, tag: str) -> Iterator[Piece]:
        stand_in = (
            self._stand_ins.name if "invoke" in tag.partition("=")[0] else self._stand_ins.key
        )

        def replace(part: re.Match[str]) -> str:
            if (value := part["value"]) is not None:
                return part[0] if value in ("true", "false") else part[0][0] + stand_in(value)
            known = any(word.startswith(part[0]) for word in TAG_WORDS)
            return part[0] if known else self._stand_ins.text(part[0])

        return _replacing(_IN_TAG, tag, replace)

    def _between(self, before: str, text: str, after: str) -> Iterable[Piece]:
        opens = not before.startswith("</")
        if opens and "parameter" in before.partition("=")[0] and after.startswith("</"):
            is_text = re.search(r"string=.true", before)
            return [(text, self.data(text))] if is_text else self.arguments(text)
        holds_json = opens and "invoke" in before and text.lstrip().startswith("{")
        if holds_json or "▁sep" in before or "▁sep" in after:
            return self.arguments(text)
        return _replacing(
            _PROSE, text, lambda run: self._stand_ins.text(run[0]) if run["words"] else run[0]
        )


def _number(literal: str) -> float:
    return int(literal[:40]) if literal.lstrip("-").isdigit() else float(literal)
