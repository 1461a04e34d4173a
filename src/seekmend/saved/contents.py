"""What a file holds, once it is read."""

from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.profiles import OFFICIAL_URL
from seekmend.saved.excerpts import Excerpt, Source

_EVENT_TYPES = ("message_", "content_block_", "response.", "ping", "error")


class Exchange(Struct):
    """A request, a reply, or both."""

    request: Excerpt | None = None
    reply: Excerpt | None = None
    url: str | None = None


class Saved(Struct):
    source: Source
    #: `json` is one JSON value and nothing else, `dsh` a conversation of DeepSeek Harness.
    form: Literal["json", "har", "dsh", "text"]
    exchanges: list[Exchange] = []
    #: One line for each part that could not be read.
    problems: list[str] = []


def member(value: Any, *keys: str) -> Any:
    """`value[key][key]...`, or None where anything on the way is absent or no object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_request(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and "role" in item for item in value)
    if not isinstance(value, dict) or is_reply(value):
        return False
    return "messages" in value or ("model" in value and "input" in value)


def is_reply(value: Any) -> bool:
    """Whether this is a whole reply, an error body or one event of a stream, in any dialect."""
    if not isinstance(value, dict) or "messages" in value:
        return False
    kind = value.get("type")
    return (
        "choices" in value
        or value.get("object") in ("response", "chat.completion", "chat.completion.chunk")
        or (kind == "message" and "stop_reason" in value)
        or (isinstance(kind, str) and kind.startswith(_EVENT_TYPES))
        or (isinstance(value.get("error"), dict) and "message" in value["error"])
    )


def whole_url(url: Any) -> str | None:
    """A URL as files give it. Where a variable or a bare path names no host, it is DeepSeek's."""
    if not isinstance(url, str):
        return None
    if url.startswith(("/", "$", "%")):
        url = f"{OFFICIAL_URL}/{url.partition('/')[2]}"
    elif "://" not in url:
        url = f"http://{url}"
    try:
        return url if urlsplit(url).hostname else None
    except ValueError:
        return None


def checked_url(url: str) -> str:
    """A base URL that the user gave."""
    whole = whole_url(url)
    if not whole or urlsplit(whole).scheme not in ("http", "https"):
        raise InputError(f"the base URL must be an http or https URL, such as {OFFICIAL_URL}/beta")
    return whole
