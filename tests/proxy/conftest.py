import asyncio
import sys
from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web

from seekmend.core.profiles import OFFICIAL
from seekmend.proxy.server import serving
from seekmend.proxy.settings import ProxySettings
from tests.support import server_tls


def pytest_asyncio_loop_factories(item):
    """The proxy runs on uvloop, and on Windows on asyncio's own loop. Their transports differ."""
    loops = {"asyncio": asyncio.new_event_loop}
    if item.path.name == "test_wire.py" and sys.platform != "win32":
        import uvloop

        loops["uvloop"] = uvloop.new_event_loop
    return loops


class Through:
    """A client of a proxy that runs on the test's own loop."""

    def __init__(self, url, http, records, proxy=None):
        self.url, self.http, self.records, self._proxy = url, http, records, proxy

    async def ask(self, path, body=None, method="POST", key="sk-one", **headers):
        sent = {"authorization": f"Bearer {key}"} if key else {}
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        async with self.http.request(
            method, self.url + path, data=body, headers=sent, allow_redirects=False
        ) as response:
            response.data = await response.read()
        # A request's record follows its last byte.
        while self._proxy and self._proxy.open:
            await asyncio.sleep(0.001)
        return response

    async def get(self, path, key=None, **headers):
        return await self.ask(path, method="GET", key=key, **headers)

    async def turn(self, agent, **others):
        response = await self.ask(agent.path, agent.body(), **others)
        assert response.status == 200, response.data
        agent.take(response.data)
        return response

    def codes(self):
        return [finding.code for finding in self.records[-1].findings]


@pytest.fixture
async def stack():
    async with AsyncExitStack() as opened:
        yield opened


@pytest.fixture
async def http(stack):
    return await stack.enter_async_context(aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(30)))


@pytest.fixture
def start(stack, http, fake_deepseek):
    async def started(**settings):
        records = []
        chosen = {"upstream": fake_deepseek.url, "profile": OFFICIAL, "port": 0} | settings
        proxy = await stack.enter_async_context(serving(ProxySettings(**chosen), records.append))
        return Through(proxy.url, http, records, proxy)

    return started


@pytest.fixture
def client_of(http):
    return lambda url: Through(url, http, [])


@pytest.fixture(scope="session")
def own_certificate(tmp_path_factory):
    return server_tls(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def serve(stack):
    """An upstream of the test's own making. Returns its URL."""

    async def served(handler, tls=None):
        server = web.Server(handler, handler_cancellation=True, auto_decompress=False)
        runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        return f"http{'s' * bool(tls)}://127.0.0.1:{runner.addresses[0][1]}"

    return served
