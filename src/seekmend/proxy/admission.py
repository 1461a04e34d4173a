"""What a request's head says: whether it may come in, and with which headers it goes up."""

from functools import lru_cache
from urllib.parse import parse_qsl, unquote

from httptools import HttpParserInvalidURLError, parse_url
from msgspec import Struct
from multidict import CIMultiDict

from seekmend.core.dialects import MESSAGES, dialect_at
from seekmend.core.dialects.base import Dialect
from seekmend.core.keys import carries_key
from seekmend.proxy.errors import Refused
from seekmend.proxy.guard import Guard
from seekmend.proxy.http.fields import Fields, text_lines, text_of
from seekmend.proxy.lending import TOKEN_HEADER, Lender
from seekmend.proxy.settings import ProxySettings

MAX_HEAD_BYTES = 2**17
MAX_FIELDS = 256
_OWN_PATHS = ("/", "/health", "/metrics", "/favicon.ico")
_OWN_FOLDER = "/seekmend/"


class Visit(Struct, frozen=True):
    """A request for one of the proxy's own pages."""

    path: str
    query: dict[str, str]
    trusted: bool


class Route(Struct, frozen=True):
    """A request for the upstream."""

    method: str
    path: str
    query: str
    #: The header lines that go up.
    fields: bytes
    #: None for a request that passes through unread.
    dialect: Dialect | None
    credential: str
    #: The body's `Content-Encoding`.
    coding: bytes
    #: The client holds a key in a header that it would carry along on a redirect.
    shows_key: bool


def path_in(target: bytes) -> str:
    try:
        return text_of(parse_url(target).path or b"/")
    except HttpParserInvalidURLError:
        return ""


class Admission:
    def __init__(self, settings: ProxySettings) -> None:
        self._guard = Guard(settings)
        self._lender = Lender(settings)
        # An agent sends the same head on every turn.
        self.admit = lru_cache(128)(self._admit)

    def _admit(self, verb: bytes, target: bytes, host: bytes, fields: Fields) -> Visit | Route:
        size = len(target) + len(host) + sum(len(name) + len(value) for name, value in fields)
        if size > MAX_HEAD_BYTES or len(fields) > MAX_FIELDS:
            limits = f"{MAX_FIELDS} headers, or {MAX_HEAD_BYTES >> 10} KiB of them"
            raise Refused(431, "REQUEST_TOO_LARGE", f"the request has more than {limits}")
        method, path, site = text_of(verb), path_in(target), text_of(host)
        headers = CIMultiDict((text_of(name), text_of(value)) for name, value in fields)
        is_own = method in ("GET", "HEAD") and (path in _OWN_PATHS or path.startswith(_OWN_FOLDER))
        self._guard.check_host(site)
        self._guard.check_not_a_page(headers, ours=site if is_own else None)
        if not path.startswith("/") or ".." in unquote(path).split("/"):
            raise Refused(400, "PATH_INVALID", "the path leads out of the upstream's base URL")
        query = text_of(parse_url(target).query or b"")
        if is_own:
            return self._visit(path, dict(parse_qsl(query, keep_blank_values=True)), headers)
        return self._route(method, path, query, headers)

    def _visit(self, path: str, query: dict[str, str], headers: CIMultiDict[str]) -> Visit:
        given = (headers.get("authorization"), headers.get(TOKEN_HEADER), query.get("token"))
        lender = self._lender
        trusted = not lender.needs_token or any(lender.is_token(each) for each in given if each)
        return Visit(path, query, trusted)

    def _route(self, method: str, path: str, query: str, headers: CIMultiDict[str]) -> Route:
        dialect = dialect_at(path) if method == "POST" else None
        names = set(headers) - {"authorization"}
        shows_key = any(carries_key(name) or name == TOKEN_HEADER for name in names)
        coding = headers.popall("content-encoding", []) if dialect else []
        lent = self._lender.lend(headers, query, as_api_key=dialect is MESSAGES)
        if dialect:
            headers["accept-encoding"] = "gzip"
            if "json" not in headers.get("content-type", ""):
                headers["content-type"] = "application/json"
        return Route(
            method=method,
            path=path,
            query=lent.query,
            fields=text_lines(headers.items()),
            dialect=dialect,
            credential=lent.credential,
            coding=",".join(coding).encode(errors="replace"),
            shows_key=shows_key,
        )
