"""Sanitizing a file of requests and replies, and checking that its findings survive."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from seekmend import __version__
from seekmend.core.errors import InputError
from seekmend.core.profiles import OFFICIAL_URL
from seekmend.core.report import Located
from seekmend.saved.contents import Exchange, Saved
from seekmend.saved.dsh import read_events
from seekmend.saved.entries import why_nothing
from seekmend.saved.excerpts import Excerpt, Source
from seekmend.saved.locator import DECODER, parsed
from seekmend.saved.reading import parse
from seekmend.saved.replies import check_replies
from seekmend.saved.requests import check_requests
from seekmend.saved.sanitize.bodies import Bodies, one_line
from seekmend.saved.sanitize.streams import clean_stream
from seekmend.saved.settings import Settings

_CHECKS: tuple[Callable[[Saved, Settings], Located], ...] = (check_requests, check_replies)


def clean_traffic(saved: Saved) -> str:
    """In the form that it came in, or as HAR where no plainer form holds it all."""
    if not saved.exchanges or not saved.source.text.strip():
        raise InputError(why_nothing(saved, "request"))
    try:
        return _cleaned(saved, Bodies())
    except RecursionError:
        raise InputError(f"{saved.source.name}: the JSON is nested too deeply") from None


def differences(saved: Saved, cleaned: str) -> list[str]:
    """A line for each code that the copy has more or less often than the original."""
    copy = parse(Source("copy", cleaned))
    before, after = _codes(saved), _codes(copy)
    return [
        f"{code}: {before[code]} in the original, but {after[code]} in the copy"
        for code in sorted(before | after)
        if before[code] != after[code]
    ]


def _codes(saved: Saved) -> Counter[str]:
    if saved.form == "har":  # Following a finding back into a HAR's strings is slow.
        saved = replace(saved, exchanges=list(map(_unplaced, saved.exchanges)))
    codes: Counter[str] = Counter()
    for check in _CHECKS:
        with suppress(InputError):  # the file has no part of that kind
            codes.update(finding.code for finding in check(saved, Settings())[0].findings)
    return codes


def _unplaced(exchange: Exchange) -> Exchange:
    request, reply = (part and Excerpt(part.text) for part in (exchange.request, exchange.reply))
    return Exchange(request, reply, exchange.url)


def _cleaned(saved: Saved, bodies: Bodies) -> str:
    if saved.form == "dsh":
        events = (bodies.clean(event.fields) for event in read_events(saved.source))
        return "".join(f"{one_line(event)}\n" for event in events)
    requests = [_request(exchange, bodies) for exchange in saved.exchanges]
    replies = [
        clean_stream(each.reply.text, bodies) if each.reply else None for each in saved.exchanges
    ]
    if saved.form != "har" and not any(exchange.url for exchange in saved.exchanges):
        if replies == [None]:
            return json.dumps(requests[0], ensure_ascii=False, indent=2) + "\n"
        if replies.count(None) == len(replies):
            return "".join(f"{one_line(request)}\n" for request in requests)
        if requests == [None] and replies[0]:
            return replies[0]
    urls = [bodies.stand_ins.url(exchange.url or OFFICIAL_URL) for exchange in saved.exchanges]
    log = {
        "version": "1.2",
        "creator": {"name": "seekmend sanitize", "version": __version__},
        "entries": list(map(_har_entry, urls, requests, replies)),
    }
    return json.dumps({"log": log}, ensure_ascii=False, indent=2) + "\n"


def _request(exchange: Exchange, bodies: Bodies) -> Any:
    return bodies.clean(DECODER.decode(exchange.request.text)) if exchange.request else None


def _har_entry(url: str, request: Any, reply: str | None) -> dict[str, Any]:
    """With the fields that HAR requires, empty."""
    blank = {"httpVersion": "", "cookies": [], "headers": [], "headersSize": -1, "bodySize": -1}
    sent = {"method": "POST", "url": url, "queryString": [], **blank}
    if request is not None:
        sent["postData"] = {"mimeType": "application/json", "text": one_line(request)}
    kind = "application/json" if parsed(reply or "") else "text/event-stream"
    content = {"size": len(reply or ""), "mimeType": kind, "text": reply or ""}
    return {
        "startedDateTime": "1970-01-01T00:00:00Z",
        "time": 0,
        "request": sent,
        "response": {"status": 0, "statusText": "", "redirectURL": "", "content": content, **blank},
        "cache": {},
        "timings": {"send": 0, "wait": 0, "receive": 0},
    }
