"""The model traffic in a HAR export. Every other entry is passed over."""

import base64
import json
import re
from typing import Any

from seekmend.core.errors import InputError
from seekmend.files import decode
from seekmend.saved.contents import Exchange, Saved, is_request, member, whole_url
from seekmend.saved.excerpts import Excerpt, Source
from seekmend.saved.locator import DECODER, Locator

_MODEL_ROUTE = re.compile(r"/(?:chat/completions|v1/messages|anthropic/messages|responses)/?(\?|$)")


def is_har(value: Any) -> bool:
    return isinstance(member(value, "log", "entries"), list)


def read_har(source: Source, document: Excerpt, har: Any) -> Saved:
    saved = Saved(source, "har")
    locator = Locator(document)
    for index, entry in enumerate(har["log"]["entries"]):
        if str(member(entry, "request", "method") or "POST").upper() != "POST":
            continue
        path = f"log.entries[{index}]"
        url = whole_url(member(entry, "request", "url"))
        routed = bool(url and _MODEL_ROUTE.search(url))
        try:
            request = _body(locator, entry, path, "request", "postData")
            sent = DECODER.decode(request.text) if request else None
            if is_request(sent) or (routed and (request is None or member(sent, "model"))):
                reply = _body(locator, entry, path, "response", "content")
                saved.exchanges.append(Exchange(request, reply, url))
        except ValueError as error:
            if routed:
                is_json = isinstance(error, json.JSONDecodeError)
                cause = "the request's body is not JSON" if is_json else str(error)
                saved.problems.append(source.problem(locator.find(path), cause))
    return saved


def _body(locator: Locator, entry: Any, path: str, *keys: str) -> Excerpt | None:
    text = member(entry, *keys, "text")
    if not text or not isinstance(text, str):
        return None
    path = ".".join((path, *keys, "text"))
    if member(entry, *keys, "encoding") != "base64":
        return locator.string(path, text)
    try:
        data = base64.b64decode(text)
    except ValueError:
        raise InputError(f"the {keys[0]}'s body is not base64") from None
    return Excerpt(decode(data, f"the {keys[0]}'s body"), lambda _: locator.find(path))
