"""Who may use the proxy, and whose key goes where."""

import asyncio
import json

import pytest
from aiohttp import web
from multidict import CIMultiDict

from seekmend.proxy.lending import Lender
from seekmend.proxy.settings import ProxySettings
from tests.agent import Agent

TOKEN = "a-long-access-token"
TEAM = {"allow_hosts": ("*.tunnel.example",), "extra_headers": (("x-secret", "hush"),)}


@pytest.fixture(autouse=True)
def own_key(monkeypatch, private_environment):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-own")


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://evil.example"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"origin": "chrome-extension://abc"},
        {"sec_fetch_site": "cross-site"},
        {"host": "evil.example:8787"},
        {"host": "127.0.0.1.evil.example"},
    ],
)
async def test_a_web_page_is_refused(start, fake_deepseek, headers):
    proxy, agent = await start(), Agent()
    assert (await proxy.ask(agent.path, agent.body(), key=None, **headers)).status == 403
    for path in ("/", "/health", "/metrics", "/seekmend/view.json", "/user/balance"):
        assert (await proxy.get(path, **headers)).status == 403
    assert not fake_deepseek.requests


async def test_a_desktop_program_is_no_web_page(start):
    await (await start()).turn(Agent(), origin="tauri://localhost", sec_fetch_site="cross-site")


@pytest.mark.parametrize(
    ("headers", "authorization"),
    [
        ({"key": "sk-theirs"}, "Bearer sk-theirs"),
        ({"key": None}, "Bearer sk-own"),
        ({"key": None, "authorization": "Bearer "}, "Bearer sk-own"),
        ({"key": None, "x_api_key": "sk-theirs"}, None),
    ],
)
async def test_the_clients_key_wins(start, fake_deepseek, headers, authorization):
    await (await start()).turn(Agent("messages"), **headers)
    assert fake_deepseek.requests[-1].headers.get("authorization") == authorization


def test_the_default_key_is_for_deepseek_and_loopback_alone():
    def key_for(upstream, **others):
        return Lender(ProxySettings(upstream=upstream, **others)).key

    assert key_for("https://api.deepseek.com/beta") == "sk-own"
    assert key_for("https://api.deepseek.com.relay.example") == ""
    assert key_for("http://api.deepseek.com") == ""
    assert key_for("https://relay.example", api_key_env="DEEPSEEK_API_KEY") == "sk-own"


@pytest.mark.parametrize(
    "headers",
    [{"key": TOKEN}, {"key": None, "x_api_key": TOKEN}, {"key": None, "x_seekmend_token": TOKEN}],
)
async def test_the_token_is_swapped_for_the_key(start, fake_deepseek, headers):
    proxy = await start(access_token=TOKEN, **TEAM)
    await proxy.turn(Agent(), host="a.tunnel.example", x_copy=f"it is {TOKEN}", **headers)
    received = fake_deepseek.requests[-1].headers
    assert (received["authorization"], received["x-secret"]) == ("Bearer sk-own", "hush")
    assert TOKEN not in repr(received)


@pytest.mark.parametrize("token", [TOKEN, ""])
async def test_nothing_is_lent_without_the_token(start, fake_deepseek, token):
    proxy, agent = await start(access_token=token, **TEAM), Agent()
    assert (await proxy.ask(agent.path, agent.body(), key=None)).status == 401
    assert (await proxy.get("/user/balance")).status == 401
    await proxy.turn(agent, key="sk-theirs")
    (received,) = fake_deepseek.requests
    assert received.headers["authorization"] == "Bearer sk-theirs"
    assert "x-secret" not in received.headers


async def test_the_page_needs_the_token_off_loopback(start):
    proxy = await start(access_token=TOKEN, **TEAM)
    for path in ("/", "/metrics", "/seekmend/view.json", "/?token=wrong"):
        assert (await proxy.get(path)).status == 401
        assert (await proxy.get(path, key=TOKEN)).status == 200
    assert (await proxy.get(f"/?token={TOKEN}")).status == 200
    assert "upstream" not in json.loads((await proxy.get("/health")).data)


async def test_a_redirect_carries_no_key_to_another_host(start, serve, fake_deepseek):
    async def moved(request):
        return web.Response(status=307, headers={"location": fake_deepseek.url + request.path})

    proxy, agent = await start(upstream=await serve(moved)), Agent("messages")
    for path in (agent.path, "/files"):
        assert (await proxy.ask(path, agent.body(), key=None)).status == 307
        assert (await proxy.ask(path, agent.body(), key=None, x_api_key="sk-theirs")).status == 502
    assert not fake_deepseek.requests


@pytest.mark.parametrize("target", ["/v1/../../admin", "/v1/%2e%2e/admin"])
async def test_a_path_cannot_leave_the_base_url(start, fake_deepseek, target):
    proxy = await start(upstream=fake_deepseek.url + "/v1")
    reader, writer = await asyncio.open_connection("127.0.0.1", proxy.url.rpartition(":")[2])
    writer.write(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    writer.close()
    assert not fake_deepseek.requests


@pytest.mark.parametrize(("key", "sent"), [("sk-theirs", "Bearer sk-theirs"), (None, "Basic x")])
async def test_the_clients_key_wins_over_an_extra_header(start, fake_deepseek, key, sent):
    proxy, agent = await start(extra_headers=(("authorization", "Basic x"),)), Agent()
    await proxy.ask(agent.path, agent.body(), key=key)
    assert fake_deepseek.requests[-1].headers["authorization"] == sent


async def test_a_key_in_the_upstreams_path_is_not_shown(start):
    proxy = await start(upstream="http://127.0.0.1:9/sk-0123456789abcdefgh/v1")
    assert json.loads((await proxy.get("/health")).data)["upstream"].endswith("/REDACTED/v1")


def test_a_key_in_the_query_counts_and_the_token_there_stays_behind():
    lender = Lender(ProxySettings(access_token=TOKEN))

    def lend(query):
        return lender.lend(CIMultiDict(authorization=TOKEN), query, as_api_key=False)

    assert lend("api_key=one").credential != lend("api_key=two").credential
    assert lend("page=1").credential == lend("page=2").credential
    assert lend(f"a=%2F&token={TOKEN}").query == "a=%2F"


async def test_a_key_or_the_token_in_the_query_is_known(start, fake_deepseek):
    proxy, agent = await start(access_token=TOKEN), Agent()
    agent.path += f"?token={TOKEN}&api_key=one"
    await proxy.turn(agent, key=TOKEN)
    assert fake_deepseek.requests[-1].query == "api_key=one"
    agent.path = agent.path.replace("=one", "=two")
    await proxy.turn(agent, key=TOKEN)
    assert proxy.records[-1].restored == 0
