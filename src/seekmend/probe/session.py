"""Sends the probe's requests, a few at a time, and runs the reply rules over what comes back."""

import asyncio
import re
import time
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from msgspec.structs import replace

from seekmend import __version__
from seekmend.core.options import Options
from seekmend.core.profiles import is_loopback
from seekmend.core.streams import mend_whole, open_stream
from seekmend.core.streams.reply import DeclaredTool, Expected
from seekmend.probe.asks import ASKS, Ask
from seekmend.probe.target import Target
from seekmend.probe.verdicts import Exchange, cause_of

#: DeepSeek lets an account with a low balance hold only a few requests open.
CONCURRENCY = 4
MAX_REPLY_BYTES = 4 * 2**20
RETRY_SECONDS, MAX_RETRY_SECONDS = 1, 5
#: Until one request has been answered, these make the rest pointless.
HOPELESS = ("key", "balance", "rate_limit", "model", "timeout", "network", "tls")
UNKNOWN_FIELD = re.compile(rb"unknown|unrecogni|unexpected|unsupported|extra|not allowed", re.I)


class Session:
    def __init__(self, target: Target, http: aiohttp.ClientSession, timeout_ms: int) -> None:
        self.target = target
        self.requests_sent = 0
        #: Whether the model has answered at all.
        self.answered = False
        self._http = http
        self._timeout = timeout_ms / 1000
        self._slots = asyncio.Semaphore(CONCURRENCY)
        self._tasks: dict[str, asyncio.Task[Exchange]] = {}
        self._hopeless: str | None = None

    async def ask(self, name: str, *, again: bool = False) -> Exchange:
        if again or name not in self._tasks:
            self._tasks[name] = asyncio.create_task(self._exchange(ASKS[name]))
        return await self._tasks[name]

    async def _exchange(self, ask: Ask) -> Exchange:
        async with self._slots:
            if self._hopeless and not self.answered and ask.dialect == "chat" and ask.text:
                return Exchange(cause=self._hopeless)
            for url in ask.urls(self.target):
                exchange = await self._fitted(ask, url)
                if exchange.cause != "not_found":
                    break
            if ask.text and exchange.cause is None:
                self.answered = True
            elif ask.text and ask.dialect == "chat" and exchange.cause in HOPELESS:
                self._hopeless = exchange.cause
            return exchange

    async def _fitted(self, ask: Ask, url: str) -> Exchange:
        """Send with the thinking switches, and without them if the host knows no such field."""
        body, switches = ask.body(self.target), ask.switches(self.target)
        exchange = await self._patiently(ask, url, body and body | switches)
        names_a_switch = any(name.encode() in exchange.body for name in switches)
        if exchange.refused and names_a_switch and UNKNOWN_FIELD.search(exchange.body):
            return await self._patiently(ask, url, body)
        return exchange

    async def _patiently(self, ask: Ask, url: str, body: dict[str, Any] | None) -> Exchange:
        exchange, retry_after = await self._send(ask, url, body)
        if exchange.cause == "rate_limit":
            asked = float(retry_after) if retry_after.isdecimal() else RETRY_SECONDS
            await asyncio.sleep(min(asked, MAX_RETRY_SECONDS))
            exchange, _ = await self._send(ask, url, body)
        return exchange

    async def _send(self, ask: Ask, url: str, body: dict[str, Any] | None) -> tuple[Exchange, str]:
        self.requests_sent += 1
        exchange, retry_after, started = Exchange(), "", time.monotonic()
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._http.request(
                    "POST" if body else "GET",
                    url,
                    json=body,
                    headers=self._headers(ask),
                    proxy=_proxy_for(url),
                    allow_redirects=False,
                ) as response,
            ):
                exchange.status = response.status
                exchange.streamed = response.content_type == "text/event-stream"
                retry_after = response.headers.get("retry-after", "")
                await _read(ask, response, exchange, started)
        except TimeoutError:
            exchange.cause = "timeout"
        except aiohttp.ClientSSLError:
            exchange.cause = "tls"
        except (aiohttp.ClientError, OSError, UnicodeError):
            exchange.cause = "network"
        return exchange, retry_after

    def _headers(self, ask: Ask) -> dict[str, str]:
        headers = {"user-agent": f"seekmend-probe/{__version__}"}
        if ask.dialect == "messages":
            headers["anthropic-version"] = "2023-06-01"
        if key := self.target.key:
            headers["authorization"] = f"Bearer {key}"
            if ask.dialect == "messages":
                headers["x-api-key"] = key
        return headers | {header.name: header.value for header in self.target.headers}


async def _read(
    ask: Ask, response: aiohttp.ClientResponse, exchange: Exchange, started: float
) -> None:
    tools = {tool.name: DeclaredTool(tool.name, tool.schema) for tool in ask.tools}
    mending = Expected(tools=tools)
    observing = replace(mending, options=Options(observe=True))
    seen = open_stream(ask.dialect, observing)
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            exchange.cause = "too_large"
            return
        if exchange.streamed:
            seen.feed(chunk)
            if seen.started and exchange.first_token_ms is None:
                exchange.first_token_ms = round((time.monotonic() - started) * 1000)
            if seen.ended:
                break
    exchange.body = bytes(body)
    exchange.cause = cause_of(response.status, exchange.body)
    if exchange.cause or ask.text is None:
        return
    if exchange.streamed:
        mended = open_stream(ask.dialect, mending)
        mended.feed(exchange.body)
        for stream in seen, mended:
            stream.close("closed")
        exchange.seen, exchange.mended = seen.reply, mended.reply
    else:
        exchange.seen = mend_whole(ask.dialect, exchange.body, observing)[2]
        exchange.mended = mend_whole(ask.dialect, exchange.body, mending)[2]


def _proxy_for(url: str) -> str | None:
    # aiohttp's own `trust_env` would also send the passwords in ~/.netrc.
    parts = urlsplit(url)
    host = parts.hostname or ""
    return None if is_loopback(host) or proxy_bypass(host) else getproxies().get(parts.scheme)
