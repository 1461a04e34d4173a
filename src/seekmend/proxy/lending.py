"""Whose key goes to the upstream: the client's, or the proxy's own."""

import os
from hmac import compare_digest
from urllib.parse import unquote, urlsplit

from msgspec import Struct
from multidict import CIMultiDict

from seekmend.core.keys import (
    DEFAULT_KEY_VARIABLE,
    carries_key,
    credential_of,
    key_in,
    keys_in_query,
)
from seekmend.proxy.errors import Refused
from seekmend.proxy.http.fields import basic_credentials
from seekmend.proxy.settings import ProxySettings

TOKEN_HEADER = "x-seekmend-token"


class Lent(Struct, gc=False):
    #: Stands for all keys in the request, so that each has its own reasoning.
    credential: str
    #: The query to send: that of the upstream's URL, which may hold a key, then the client's.
    query: str = ""


class Lender:
    def __init__(self, settings: ProxySettings) -> None:
        variable, url = settings.key_variable, urlsplit(settings.upstream)
        self.key = key_in(os.environ, variable)
        #: There is a key, but it is not for this host.
        self.withheld = variable is None and bool(os.environ.get(DEFAULT_KEY_VARIABLE))
        self.needs_token = settings.exposed or bool(settings.access_token)
        self._token = settings.access_token
        self._own_key_only = settings.own_key_only
        self._headers = settings.extra_headers
        self._beside_a_key = [pair for pair in self._headers if pair[0].lower() != "authorization"]
        self._query = url.query
        self._authorization = f"Bearer {self.key}" if self.key else ""
        if url.username and not self.key:
            user, password = unquote(url.username), unquote(url.password or "")
            self._authorization = basic_credentials(user, password)

    def is_token(self, value: str) -> bool:
        given = credential_of([value]).encode(errors="surrogateescape")
        secrets = (self._token, self.key if self._own_key_only else "")
        return any(secret and compare_digest(given, secret.encode()) for secret in secrets)

    def lend(self, headers: CIMultiDict[str], query: str, *, as_api_key: bool) -> Lent:
        """Edit the headers that go up. `as_api_key` adds the Messages dialect's own header."""
        trusted = not self.needs_token or self._take_token(headers)
        names = list(filter(carries_key, headers))
        credential = credential_of(each for name in names for each in headers.getall(name))
        if self._own_key_only or not credential:
            credential = ""
            for name in names:
                headers.popall(name, None)
        in_query = []
        if query:
            if self._token:
                query = "&".join(
                    part for part in query.split("&") if self._token not in unquote(part)
                )
            in_query = keys_in_query(query)
        if not trusted:
            if not credential and (self._authorization or self._headers or self._query):
                advice = "send it as the API key"
                raise Refused(401, "ACCESS_TOKEN_NEEDED", f"the access token is needed; {advice}")
            return Lent(credential_of([credential, *in_query]), query)
        extra = (
            self._beside_a_key if self._headers and "authorization" in headers else self._headers
        )
        if not credential and self._authorization:
            headers["authorization"] = self._authorization
            if as_api_key and self.key:
                headers["x-api-key"] = self.key
            credential = self.key or self._authorization
        if extra or self._query or in_query:
            headers.update(extra)
            secret = [value for name, value in extra if carries_key(name) or not credential]
            credential = credential_of([credential, self._query, *secret, *in_query])
            query = "&".join(filter(None, (self._query, query)))
        return Lent(credential, query)

    def _take_token(self, headers: CIMultiDict[str]) -> bool:
        """Whether the client has the token. Every header that holds it is removed."""
        presented = [
            name
            for name, value in headers.items()
            if (carries_key(name) or name.lower() == TOKEN_HEADER) and self.is_token(value)
        ]
        holding = [name for name, value in headers.items() if self._token and self._token in value]
        for name in (*presented, *holding, TOKEN_HEADER):
            headers.popall(name, None)
        return bool(presented)
