"""Which headers cross the proxy."""

from aiohttp import hdrs
from multidict import CIMultiDict, CIMultiDictProxy, istr

_ONE_HOP = tuple(
    map(
        istr,
        (
            *("Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection"),
            *("TE", "Trailer", "Transfer-Encoding", "Upgrade", "Host", "Expect"),
        ),
    )
)
#: These describe bytes that are decoded here, and may be changed.
_OF_THE_BYTES = (hdrs.CONTENT_LENGTH, hdrs.CONTENT_ENCODING, hdrs.ACCEPT_ENCODING)


def end_to_end(headers: CIMultiDictProxy[str], *, decoded: bool) -> CIMultiDict[str]:
    kept = CIMultiDict(headers)
    for name in _ONE_HOP + _OF_THE_BYTES if decoded else _ONE_HOP:
        if name in kept:
            del kept[name]
    for listed in kept.popall(hdrs.CONNECTION, ()):
        for each in listed.split(","):
            kept.popall(each.strip(), None)
    return kept
