"""Half an emoji."""

import re
from collections.abc import Callable
from functools import partial

from msgspec import Raw

from seekmend.core.findings import Code
from seekmend.core.request.entry import Entry
from seekmend.core.request.view import Request

LONE_SURROGATE = Code(
    "LONE_SURROGATE",
    "error",
    "client",
    "A string holds half of a UTF-16 pair.",
    "A JavaScript client that shortens text can cut an emoji in two. The half is not valid "
    "Unicode, so DeepSeek cannot parse the body, on this turn or any later one. It is replaced "
    "with U+FFFD.",
    "Cut text by code points, or call `toWellFormed()` on it.",
    (
        r"unexpected end of hex escape",
        r"lone (leading|trailing) surrogate",
        r"invalid unicode code",
    ),
)

REPLACEMENT = rb"\uFfFd"  # a spelling that no encoder writes, so that it can be found again
_MEND = "replaced the half with U+FFFD"
_HIDING_OFFSET = 0x10F000 - 0xD800
_HIDDEN = re.compile(rb"\xf4\x8f[\x80-\x9f][\x80-\xbf]")
_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
_LOW_ESCAPE = re.compile(rb"\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_RAW_PAIR_OR_HALF = re.compile(
    rb"\xed(?:[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf]|[\xa0-\xbf])[\x80-\xbf]"
)


def without_lone_surrogates(body: bytes) -> bytes:
    return _halves_replaced(body, lambda _: REPLACEMENT)


def with_halves_hidden(body: bytes) -> bytes:
    """Each half as a private-use character, so that the body can be read and the half kept."""
    return _halves_replaced(body, lambda half: chr(half + _HIDING_OFFSET).encode())


def with_halves_shown(body: bytes) -> bytes:
    return _HIDDEN.sub(lambda found: b"\\u%x" % (ord(found[0].decode()) - _HIDING_OFFSET), body)


def _halves_replaced(body: bytes, spell: Callable[[int], bytes]) -> bytes:
    pieces, done, paired = [], 0, -1
    for escape in _ESCAPE.finditer(body):
        start, end = escape.span()
        run = start
        while run and body[run - 1] == ord("\\"):
            run -= 1
        if start == paired or (start - run) % 2:  # a pair's second half, or an escaped backslash
            continue
        if not _LOW_ESCAPE.match(body, start) and _LOW_ESCAPE.match(body, end):
            paired = end
            continue
        pieces += [body[done:start], spell(int(escape[0][2:], 16))]
        done = end
    return _RAW_PAIR_OR_HALF.sub(partial(_rejoined, spell), b"".join([*pieces, body[done:]]))


def _rejoined(spell: Callable[[int], bytes], found: re.Match[bytes]) -> bytes:
    """Halves written as UTF-8 bytes of their own: a pair is joined, a lone one replaced."""
    halves = found[0].decode(errors="surrogatepass")
    if len(halves) == 1:
        return spell(ord(halves))
    return halves.encode("utf-16", "surrogatepass").decode("utf-16").encode()


def note_replacement(request: Request, entry: Entry) -> None:
    """Keep an element that had a half, so that the next request need not repair it again."""
    element = bytes(request.elements[entry.index])
    if REPLACEMENT in element:
        entry.rewritten = entry.rewritten or Raw(element)
        entry.findings += (LONE_SURROGATE.at(request.where(entry), mend=_MEND),)


def report(request: Request) -> None:
    """For a request that could be read only after `without_lone_surrogates`."""
    keys = [
        key
        for key, raw in request.raw_fields.items()
        if key != request.dialect.history and type(raw) is Raw and REPLACEMENT in bytes(raw)
    ]
    if keys or not any(each.code == LONE_SURROGATE.name for each in request.findings):
        known = keys and keys[0] in ("tools", request.dialect.system)
        request.mends(LONE_SURROGATE, keys[0] if known else "$", _MEND)
