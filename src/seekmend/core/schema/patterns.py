"""The regular expressions that DeepSeek compiles, and other spellings for those it does not.

The service reads a pattern with Rust's `regex` parser and narrows the shorthand classes to ASCII.
If it meets a look-around or a back-reference, it hands the whole pattern to `fancy-regex` instead.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from seekmend.core.schema.judge import regex_compiles

ESCAPE = (
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}"
    r"|\\[pPux]\{[^{}]*\}|\\x[0-9a-fA-F]{2}|\\c[A-Za-z]|\\0[0-7]{0,2}|\\k<\w+>|\\."
)
OUTSIDE = re.compile(
    rf"\\Q.*?(?:\\E|\Z)|{ESCAPE}|\[\^?\](?![^\[\]]*\])|\[\^?|\(\?<?[=!]|\(\?P?<\w+>|\(\?"
    r"|\{\d+(?:,\d*)?\}|\{,\d+\}|.",
    re.DOTALL,
)
INSIDE = re.compile(rf"{ESCAPE}|\[:\^?[a-z]+:\]|.", re.DOTALL)
NEEDS_BACKTRACKING = re.compile(r"\(\?<?[=!]|\\\d.*")
#: Our release of the library translates these, and the service's does not.
UNTRANSLATED = re.compile(r"\\k<.*|\\u[dD][89a-fA-F].*|\[\^?\]")
ASCII_CLASSES = {r"\w": "[A-Za-z0-9_]", r"\W": "[^A-Za-z0-9_]", r"\d": "[0-9]", r"\D": "[^0-9]"}
SHORTHANDS = {*ASCII_CLASSES, r"\s", r"\S"}
OUTSIDE_SPELLINGS = {"[^]": r"[\s\S]", "[]": r"[^\s\S]", r"\Z": "$", r"\e": r"\x1B", "{": r"\{"}
INSIDE_SPELLINGS = {r"\b": r"\x08", r"\e": r"\x1B", "[": r"\["}


def tokens(pattern: str) -> Iterator[tuple[str, bool]]:
    """Each token, and whether it stands inside a character class."""
    at, members = 0, None
    while match := (OUTSIDE if members is None else INSIDE).match(pattern, at):
        token, at = match[0], match.end()
        if members is None:
            yield token, False
            members = 0 if token in ("[", "[^") else None
        elif token == "]" and members:
            yield token, False
            members = None
        else:
            yield token, True
            members += 1


@lru_cache(maxsize=1024)
def is_accepted(pattern: str) -> bool:
    pieces = [(_escaped(token) if inside else token, inside) for token, inside in tokens(pattern)]
    texts, open_groups = [token for token, _ in pieces], 0
    for at, (token, inside) in enumerate(pieces):
        if not inside and NEEDS_BACKTRACKING.fullmatch(token):
            # The parser gives way only if it had no complaint up to here.
            return _both_compile([*texts[:at], ")" * open_groups], texts)
        if token.startswith(r"\c"):
            texts[at] = _respell_token(token)
        if UNTRANSLATED.fullmatch(token) or (inside and token == r"\b"):
            return False
        open_groups += 0 if inside else token.startswith("(") - (token == ")")
    return _both_compile(texts, [ASCII_CLASSES.get(token, token) for token in texts])


def _escaped(member: str) -> str:
    """The service takes a bracket inside a class as text, where Rust would nest classes."""
    return "\\" + member if member in ("[", "]") else member


def _both_compile(for_parser: list[str], for_engine: list[str]) -> bool:
    return regex_compiles("".join(for_parser), translated=True) and regex_compiles(
        "".join(for_engine), translated=False
    )


def respell(pattern: str) -> str | None:
    """An accepted pattern that matches the same text, if we know of one."""
    pieces = list(tokens(pattern))
    groups = [token for token, inside in pieces if not inside and _opens_group(token)]
    numbers = {token.strip("(?P>").lstrip("<"): number for number, token in enumerate(groups, 1)}
    spelt = []
    for at, (token, inside) in enumerate(pieces):
        neighbours = {text for text, _ in pieces[max(at - 1, 0) : at + 2]}
        if inside and token == "-" and neighbours & SHORTHANDS:
            spelt.append(r"\-")
        elif token.startswith(r"\k<") and token[3:-1] in numbers:
            spelt.append(rf"(?:\{numbers[token[3:-1]]})")
        elif not inside and _opens_group(token):
            spelt.append("(")  # the engine takes no numbered back-reference beside a named group
        else:
            spellings = INSIDE_SPELLINGS if inside else OUTSIDE_SPELLINGS
            spelt.append(spellings.get(token) or _respell_token(token))
    return result if is_accepted(result := "".join(spelt)) else None


def _opens_group(token: str) -> bool:
    return token == "(" or (token.startswith("(?") and token.endswith(">"))


def _respell_token(token: str) -> str:
    if token.startswith(r"\0"):
        return rf"\x{int(token[1:], 8):02X}"
    if token.startswith(r"\c") and len(token) == 3:
        return rf"\x{ord(token[2]) % 32:02X}"
    if token.startswith(r"\u") and token.count("\\") == 2:
        character = bytes.fromhex(token.replace(r"\u", "")).decode("utf-16-be")
        return rf"\u{{{ord(character):X}}}"
    if token.startswith(r"\Q"):
        return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", token[2:].removesuffix(r"\E"))
    if token.startswith("{,"):
        return "{0" + token[1:]
    if token.startswith("\\") and not token.isascii() and len(token) == 2:
        return token[1]
    return token
