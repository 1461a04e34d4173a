"""The one reading of a call's arguments, where they have exactly one."""

import json
import re
from itertools import pairwise
from typing import Any

import msgspec

from seekmend.core.dsml.calls import WRAPPERS, declarations
from seekmend.core.streams.sse import FAULTS
from seekmend.core.wire import canonical, decode

NOT_JSON: Any = object()

_STRING = r'"(?:[^"\\]++|\\.)*+"'
# The last branch skips a string that never ends, which would otherwise be tried at every quote.
_STRING_OR_LAST_COMMA = re.compile(rf'{_STRING}|(?<=[^\s,{{\[])\s*+,(?=\s*+[}}\]])|".*', re.S)
_OPENER = re.compile(r"\s*+(?=\{)")
_CONTROL = re.compile(r"\\.|[\x00-\x1f]", re.S)
_FENCED = re.compile(r"```(?:json)?\s*+(.*)```", re.S)
_STRAY_TAGS = re.compile(r"(?:\s*+</[｜|]{1,2}DSML[｜|]{1,2} ?\w++>?)++")
_FLAT = re.compile(rf'(?:{_STRING}|[^"}}\]]++)*+[\s}}\]]++', re.S)


def _refuse(_: str) -> None:
    raise ValueError("not a JSON value")


_DECODER = json.JSONDecoder(parse_constant=_refuse)


def parsed(text: str) -> Any:
    """The value, or `NOT_JSON`."""
    try:
        return decode(text)
    except FAULTS:
        try:
            # Half an emoji and a huge exponent are JSON too.
            return _DECODER.decode(text)
        except (ValueError, RecursionError):
            return NOT_JSON


def without_resends(pieces: list[str]) -> str | None:
    """The object, where fragments that are not JSON when joined hold it more than once."""
    *earlier, last = [piece for piece in pieces if piece] or [""]
    if earlier and type(parsed(last)) is dict:
        growing = all(after.startswith(before) for before, after in pairwise([*earlier, last]))
        if growing or last.startswith("".join(earlier)):
            return last
    objects, rest = _leading_objects("".join(pieces))
    if len(objects) < 2 or rest:
        return None
    # Some hosts put `{}` where others put an empty string.
    objects = [each for each in objects if each != "{}"] or objects
    return objects[0] if len({canonical(each) or each for each in objects}) == 1 else None


def repaired(text: str) -> str | None:
    """The object, where only its spelling is wrong. Nothing is ever added."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    objects, rest = _leading_objects(_STRING_OR_LAST_COMMA.sub(_respell, text))
    if len(objects) != 1:
        return None
    # If anything closed earlier, that closer could be the surplus one: two readings.
    surplus_closers = not rest.strip("}] \n") and _FLAT.fullmatch(objects[0])
    return objects[0] if not rest or surplus_closers or _STRAY_TAGS.fullmatch(rest) else None


def unquoted(text: str) -> str | None:
    """The object that a string holds, however often it was encoded."""
    while type(value := parsed(text)) is str:
        text = value
    return text if type(value) is dict else None


def unwrapped(text: str, value: dict[str, Any], name: str, schema: Any) -> str | None:
    """The inside of `{"arguments": ...}`, if that key is no parameter and the inside fits."""
    from seekmend.core.schema.validate import Checker

    outer, inside = value, None
    while key := _wrapper_of(value, name, schema):
        wrapped = value[key]
        text = wrapped if type(wrapped) is str else _member(text, key)
        if type(value := parsed(text)) is not dict:
            return None
        inside = text
    checker = Checker(schema)
    if inside is None or checker.violations(value):
        return None
    # A schema that takes any key may have been sent a real `arguments`.
    only_declared = all(declarations(schema, key) for key in value) and "properties" in schema
    is_open = schema.get("additionalProperties") or schema.get("patternProperties")
    return inside if checker.violations(outer) or (only_declared and not is_open) else None


def _wrapper_of(value: dict[str, Any], name: str, schema: Any) -> str | None:
    keys = [key for key in value if key != "name" or value[key] != name]
    if len(keys) != 1 or keys[0] not in WRAPPERS or type(value[keys[0]]) not in (dict, str):
        return None
    return None if any(declarations(schema, key) for key in value) else keys[0]


def _member(text: str, key: str) -> str:
    """A member's own JSON text, so that every digit is kept."""
    try:
        return bytes(msgspec.json.decode(text, type=dict[str, msgspec.Raw])[key]).decode()
    except FAULTS:
        return ""


def _respell(found: re.Match[str]) -> str:
    if not found[0].startswith('"'):
        return ""
    return _CONTROL.sub(lambda c: c[0] if len(c[0]) > 1 else json.dumps(c[0])[1:-1], found[0])


def _leading_objects(text: str) -> tuple[list[str], str]:
    """The JSON objects with which the text starts, and what follows them."""
    objects, at = [], 0
    while opener := _OPENER.match(text, at):
        try:
            _, at = _DECODER.raw_decode(text, opener.end())
        except (ValueError, RecursionError):
            break
        objects.append(text[opener.end() : at])
    return objects, text[at:].strip()
