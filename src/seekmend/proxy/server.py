"""The server: where each request goes, and the life of a listening proxy."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from seekmend.core.dialects.base import Dialect
from seekmend.core.errors import InputError
from seekmend.core.exchange import Exchange, Host, UpstreamError
from seekmend.core.record import Record
from seekmend.core.routes import service_address
from seekmend.core.rules import upstream
from seekmend.core.wire import encode
from seekmend.proxy import streaming
from seekmend.proxy.admission import Admission, Route, Visit, path_in
from seekmend.proxy.call import Call
from seekmend.proxy.errors import JSON_FIELDS, Refused
from seekmend.proxy.health import ALIVE, Health
from seekmend.proxy.http.client_side import SCRATCH_BYTES, Client
from seekmend.proxy.http.codings import BodyError, decoder_for
from seekmend.proxy.http.connection import Connection, watch
from seekmend.proxy.http.fields import text_lines, text_of
from seekmend.proxy.observer import Observer
from seekmend.proxy.relay import relay
from seekmend.proxy.settings import ProxySettings
from seekmend.proxy.upstream import Upstream
from seekmend.store import Store, open_store

BACKLOG = 2048


class Proxy:
    def __init__(self, settings: ProxySettings, store: Store, observer: Observer, url: str) -> None:
        profile = settings.profile_in_force
        address, ttl = service_address(settings.upstream), settings.state_ttl_ms / 1000
        self.url = url
        #: Requests that are being answered.
        self.open = 0
        self.connections: set[Connection] = set()
        self._admit = Admission(settings).admit
        self._host = Host(address, profile, settings.options, ttl)
        self._health = Health(settings, profile, store)
        self._scratch = memoryview(bytearray(SCRATCH_BYTES))
        self.store = store
        self._observer = observer
        self._upstream = Upstream(settings, profile, self.connections)

    def accept(self) -> Client:
        return Client(self.connections, self._handle, self._upstream.idle_seconds, self._scratch)

    def clients(self) -> list[Client]:
        return [each for each in self.connections if isinstance(each, Client)]

    async def hang_up(self) -> None:
        while self.connections or self.open:  # each request has a record to hand in
            for connection in list(self.connections):
                connection.transport.abort()
            await asyncio.sleep(0.001)

    async def _handle(self, client: Client) -> None:
        self.open += 1
        try:
            host = client.hop.get(b"host", b"localhost")
            route = self._admit(client.method, client.target, host, client.fields)
            if isinstance(route, Visit):
                await self._own_page(client, route)
            elif route.dialect:
                await self._mend(client, route, route.dialect)
            else:
                await self._pass_through(client, route)
        except Refused as refusal:
            self._refuse(client, refusal)
        except (TimeoutError, ConnectionError):
            raise
        except Exception as error:
            # The error's own text could quote the traffic.
            message = f"the proxy failed with {type(error).__name__}"
            self._refuse(client, Refused(500, upstream.RULE_FAILED.name, message))
        finally:
            self.open -= 1

    def _refuse(self, client: Client, refusal: Refused) -> None:
        path = path_in(client.target)
        self._observer.passed(text_of(client.method), path, refusal.status, str(refusal))
        if client.replying:
            raise ConnectionResetError
        client.reply(refusal.status, JSON_FIELDS, refusal.body(path))

    async def _mend(self, client: Client, route: Route, dialect: Dialect) -> None:
        try:
            if route.coding:
                client.decode = decoder_for(route.coding)
            body = await client.body()
        except BodyError as error:
            code = "REQUEST_TOO_LARGE" if error.status == 413 else "INPUT_NOT_JSON"
            raise Refused(error.status, code, f"the body is {error}") from None
        call = Call(client, route, self._upstream, self.store)
        exchange = Exchange(self._host, call, dialect, route.path, route.credential)
        try:
            await call.serve(exchange, body)
        finally:
            self._observer.observe(exchange.finish(), len(body))

    async def _pass_through(self, client: Client, route: Route) -> None:
        try:
            status = await relay(client, route, self._upstream)
        except UpstreamError as error:
            raise Refused(error.status, error.code.name, str(error)) from None
        self._observer.passed(route.method, route.path, status)

    async def _own_page(self, client: Client, visit: Visit) -> None:
        if visit.path == "/health":
            report = await self._health.report() if visit.trusted else ALIVE
            client.reply(200, JSON_FIELDS, encode(report))
        elif visit.path == "/favicon.ico":
            client.begin_reply(204, b"")
            client.end(b"")
        elif not visit.trusted:
            raise Refused(401, "ACCESS_TOKEN_NEEDED", "open the page as /?token=ACCESS_TOKEN")
        else:
            self._observer.catch_up()
            page = await self._observer.board.get(visit.path, visit.query)
            body, headers = page or (b"", {})
            client.reply(200 if page else 404, text_lines(headers.items()), body)


def listen(settings: ProxySettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server(
            (settings.host, settings.port), family=family, backlog=BACKLOG
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        where = f"{settings.host} port {settings.port}"
        raise InputError(
            f"cannot listen on {where}: {cause}; try another --port or --host"
        ) from None
    # Its connections inherit these.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    return listener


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
        stack.push_async_callback(proxy.hang_up)
        shortest = min(settings.idle_timeout_ms, settings.header_timeout_ms) / 1000
        tick = min(streaming.KEEP_ALIVE_SECONDS / 2, shortest / 5)
        stack.callback(asyncio.create_task(watch(proxy.connections, tick)).cancel)
        loop = asyncio.get_running_loop()
        server = await loop.create_server(proxy.accept, sock=listener.dup(), backlog=BACKLOG)
        try:
            yield proxy
        finally:
            server.close()
            listener.close()
        while clients := proxy.clients():
            for client in clients:
                client.close_when_idle()
            await asyncio.sleep(0.005)
