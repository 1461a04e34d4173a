"""The server: who may come in, and where each request goes."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import lru_cache

from aiohttp import hdrs, web

from seekmend.core.dialects import MESSAGES, dialect_at
from seekmend.core.errors import InputError
from seekmend.core.exchange import Exchange, Host, UpstreamError
from seekmend.core.record import Record
from seekmend.core.routes import service_address
from seekmend.proxy.bodies import read_body
from seekmend.proxy.call import Call
from seekmend.proxy.errors import Refused
from seekmend.proxy.guard import Guard
from seekmend.proxy.headers import end_to_end
from seekmend.proxy.health import ALIVE, Health
from seekmend.proxy.lending import TOKEN_HEADER, Lender
from seekmend.proxy.observer import Observer
from seekmend.proxy.relay import relay
from seekmend.proxy.settings import MAX_HEADER_BYTES, ProxySettings
from seekmend.proxy.silence import Silence
from seekmend.proxy.upstream import Upstream
from seekmend.store import Store, open_store

BACKLOG = 2048
_OWN_PATHS = ("/", "/health", "/metrics", "/favicon.ico")
_OWN_FOLDER = "/seekmend/"
_dialect_at = lru_cache(128)(dialect_at)


class Proxy:
    def __init__(self, settings: ProxySettings, store: Store, observer: Observer, url: str) -> None:
        profile = settings.profile_in_force
        address, ttl = service_address(settings.upstream), settings.state_ttl_ms / 1000
        self.url = url
        #: Requests that are being answered.
        self.open = 0
        self.silence = Silence(settings.idle_timeout_ms / 1000)
        self._lender = Lender(settings)
        self._guard = Guard(settings)
        self._host = Host(address, profile, settings.options, ttl)
        self._health = Health(settings, profile, store)
        self._store = store
        self._observer = observer
        self.upstream = Upstream(settings, profile)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        path = request.rel_url.raw_path
        self.open += 1
        try:
            self._guard.check_host(request)
            if request.method in ("GET", "HEAD") and (
                path in _OWN_PATHS or path.startswith(_OWN_FOLDER)
            ):
                return await self._own_page(request, path)
            self._guard.check_not_a_page(request)
            return await self._forward(request, path)
        except Refused as refusal:
            self._observer.passed(request.method, path, refusal.status, str(refusal))
            return refusal.response(path)
        except ConnectionError:
            # The client is gone, or has to see that its reply was cut.
            if request.transport:
                request.transport.close()
            return web.Response()
        finally:
            self.open -= 1

    async def _forward(self, request: web.BaseRequest, path: str) -> web.StreamResponse:
        if not path.startswith("/") or ("." in request.path and ".." in request.path.split("/")):
            raise Refused(400, "PATH_INVALID", "the path leads out of the upstream's base URL")
        dialect = _dialect_at(path) if request.method == "POST" else None
        headers = end_to_end(request.headers, decoded=dialect is not None)
        asked = request.rel_url.raw_query_string
        lent = self._lender.lend(headers, asked, as_api_key=dialect is MESSAGES)
        query = lent.query
        if dialect is None:
            try:
                response = await relay(request, headers, query, self.upstream, self.silence)
            except UpstreamError as error:
                raise Refused(error.status, "UPSTREAM_UNREACHABLE", str(error)) from None
            self._observer.passed(request.method, path, response.status)
            return response
        body = await read_body(request)
        if "json" not in headers.get(hdrs.CONTENT_TYPE, ""):
            headers[hdrs.CONTENT_TYPE] = "application/json"
        call = Call(request, headers, query, self.upstream, self._store, self.silence)
        exchange = Exchange(self._host, call, dialect, path, lent.credential)
        try:
            return await call.serve(exchange, body)
        finally:
            self._observer.observe(exchange.finish(), len(body))

    async def _own_page(self, request: web.BaseRequest, path: str) -> web.Response:
        self._guard.check_not_a_page(request, but_ours=True)
        headers = request.headers
        given = (headers.get(hdrs.AUTHORIZATION), headers.get(TOKEN_HEADER))
        trusted = not self._lender.needs_token or any(
            self._lender.is_token(each) for each in (*given, request.query.get("token")) if each
        )
        if path == "/health":
            return web.json_response(await self._health.report() if trusted else ALIVE)
        if path == "/favicon.ico":
            return web.Response(status=204)
        if not trusted:
            raise Refused(401, "ACCESS_TOKEN_NEEDED", "open the page as /?token=ACCESS_TOKEN")
        self._observer.catch_up()
        page = await self._observer.board.get(path, dict(request.query))
        return web.Response(body=page[0], headers=page[1]) if page else web.Response(status=404)


def listen(settings: ProxySettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        where = f"{settings.host} port {settings.port}"
        raise InputError(
            f"cannot listen on {where}: {cause}; try another --port or --host"
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def store_for(settings: ProxySettings) -> Store:
    ttl = settings.state_ttl_ms / 1000
    return open_store(settings.state, ttl=ttl, max_bytes=settings.state_max_bytes)


@asynccontextmanager
async def serving(
    settings: ProxySettings,
    on_record: Callable[[Record], None] | None = None,
    *,
    observer: Observer | None = None,
    listener: socket.socket | None = None,
) -> AsyncIterator[Proxy]:
    """A running proxy, which prints nothing. Leaving the block waits for its open requests,
    unless the task is cancelled."""
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(listener or listen(settings))
        store = store_for(settings)
        stack.callback(store.close)
        observer = observer or Observer(settings, on_record=on_record)
        stack.push_async_callback(observer.close)
        proxy = Proxy(settings, store, observer, url_of(listener))
        stack.push_async_callback(proxy.upstream.close)
        stack.callback(asyncio.create_task(proxy.silence.watch()).cancel)
        web_server = web.Server(
            proxy.handle,
            handler_cancellation=True,
            access_log=None,
            logger=_silent_logger(),
            auto_decompress=False,
            read_bufsize=2**20,
            max_field_size=MAX_HEADER_BYTES,
        )
        stack.push_async_callback(web_server.shutdown, 0.05)
        loop = asyncio.get_running_loop()
        server = await loop.create_server(web_server, sock=listener.dup(), backlog=BACKLOG)
        try:
            yield proxy
        finally:
            server.close()
            listener.close()
        web_server.pre_shutdown()
        while proxy.open:
            await asyncio.sleep(0.02)


def _silent_logger() -> logging.Logger:
    """aiohttp's messages about a malformed request quote its bytes, which can hold a key."""
    logger = logging.getLogger(__name__)
    logger.disabled = True
    return logger
