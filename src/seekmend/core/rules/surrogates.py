"""Half an emoji."""

import re

from seekmend.core.findings import Code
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
_REPLACED = re.compile(re.escape(REPLACEMENT))
_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
_LOW_ESCAPE = re.compile(rb"\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_RAW_PAIR_OR_HALF = re.compile(
    rb"\xed(?:[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf]|[\xa0-\xbf])[\x80-\xbf]"
)


def without_lone_surrogates(body: bytes) -> bytes:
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
        pieces += [body[done:start], REPLACEMENT]
        done = end
    return _RAW_PAIR_OR_HALF.sub(_rejoined, b"".join([*pieces, body[done:]]))


def report(request: Request) -> None:
    """For a request that could be read only after `without_lone_surrogates`."""
    history = request.dialect.history
    places = {f"{history}[{at}]": raw for at, raw in enumerate(request.elements)}
    path = next((at for at, raw in places.items() if _REPLACED.search(raw)), "$")
    request.mends(LONE_SURROGATE, path, "replaced the half with U+FFFD")


def _rejoined(found: re.Match[bytes]) -> bytes:
    """Halves written as UTF-8 bytes of their own: a pair is joined, a lone one replaced."""
    if len(found[0]) == 3:
        return REPLACEMENT
    halves = found[0].decode(errors="surrogatepass")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16").encode()
