"""Which headers cross the proxy."""

from multidict import CIMultiDict, CIMultiDictProxy

_ONE_HOP = frozenset(
    {"connection", "expect", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}
    | {"proxy-authenticate", "proxy-authorization", "proxy-connection"}
)
#: These describe bytes that are decoded here, and may be changed.
_NOT_WHEN_DECODED = _ONE_HOP | {"accept-encoding", "content-encoding", "content-length"}


def end_to_end(headers: CIMultiDictProxy[str], *, decoded: bool) -> CIMultiDict[str]:
    kept = headers.copy()
    for name in (_NOT_WHEN_DECODED if decoded else _ONE_HOP).intersection(map(str.lower, kept)):
        values = kept.popall(name, [])
        if name == "connection":
            for each in ",".join(values).split(","):
                kept.popall(each.strip(), None)
    return kept
