"""Paths, headers, bodies and broken connections."""

import asyncio
import gzip
import json
import random

import pytest
import zstandard
from aiohttp import web

from seekmend.core.profiles import RELAY
from seekmend.proxy import call, streaming
from seekmend.proxy.http.codings import MAX_BODY_BYTES
from seekmend.saved.logs import events
from seekmend.testing import Reply, ToolCall
from tests.agent import DIALECTS, Agent, ReplyError, read
from tests.support import free_port

WHOLE = {
    "choices": [
        {"index": 0, "message": {"role": "assistant", "content": "ok"}, "finish_reason": "stop"}
    ]
}


@pytest.fixture
async def echo(serve):
    """An upstream that keeps what it gets."""

    async def handle(request):
        handle.seen.append((request, await request.content.read()))
        return web.json_response(WHOLE, headers=[("set-cookie", "a=1"), ("set-cookie", "b=2")])

    handle.seen = []
    handle.url = await serve(handle)
    return handle


async def until(holds):
    async with asyncio.timeout(20):
        while not holds():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("dialect", "path"),
    [
        *(("chat", f"{base}/chat/completions") for base in ("", "/v1", "/beta")),
        *(("messages", f"{base}/messages") for base in ("", "/v1", "/anthropic", "/anthropic/v1")),
        *(("responses", f"{base}/responses") for base in ("", "/v1")),
    ],
)
@pytest.mark.parametrize("base", ["", "/v1/"])
async def test_every_path_is_mended(start, fake_deepseek, dialect, path, base):
    proxy, agent = await start(upstream=fake_deepseek.url + base), Agent(dialect)
    agent.path = path
    await proxy.turn(agent)
    await proxy.turn(agent)
    assert proxy.records[-1].restored == 1


async def test_a_host_that_wants_v1_is_found_once(start, serve):
    async def only_v1(request):
        seen.append(request.path)
        return web.json_response(WHOLE, status=200 if request.path.startswith("/v1/") else 404)

    seen = []
    proxy = await start(upstream=await serve(only_v1), profile=RELAY)
    await proxy.turn(Agent())
    await proxy.turn(Agent())
    assert seen == ["/chat/completions", "/v1/chat/completions", "/v1/chat/completions"]


async def test_an_upload_passes_with_its_query_and_headers(start, echo):
    proxy, data = await start(upstream=echo.url + "/api/v1"), random.Random(0).randbytes(3 * 2**20)
    response = await proxy.ask(
        "/v1/files/a%2Fb?x=1%262&x=",
        data,
        "PUT",
        content_encoding="gzip",
        x_custom="kept",
        connection="x-hop",
        x_hop="dropped",
        expect="100-continue",
    )
    request, body = echo.seen[0]
    assert (request.method, request.raw_path) == ("PUT", "/api/v1/files/a%2Fb?x=1%262&x=")
    assert body == data
    assert (request.headers["x-custom"], request.headers["content-encoding"]) == ("kept", "gzip")
    assert "x-hop" not in request.headers
    assert response.headers.getall("set-cookie") == ["a=1", "b=2"]


async def test_a_cookie_of_one_client_never_reaches_another(start, echo):
    proxy = await start(upstream=echo.url.replace("127.0.0.1", "localhost"))
    await proxy.turn(Agent())
    await proxy.turn(Agent(), x_request_id="r1")
    assert "cookie" not in echo.seen[-1][0].headers
    assert echo.seen[-1][0].headers["x-request-id"] == "r1"


@pytest.mark.parametrize("stream", [False, True])
async def test_a_compressed_reply_is_read(start, serve, client_of, fake_deepseek, stream):
    async def compressing(request):
        reply = await client_of(fake_deepseek.url).ask(request.path, await request.read())
        headers = {"content-encoding": "gzip", "content-type": reply.content_type}
        return web.Response(status=reply.status, body=gzip.compress(reply.data), headers=headers)

    proxy, agent = await start(upstream=await serve(compressing)), Agent(stream=stream)
    await proxy.turn(agent)
    await proxy.turn(agent)
    assert proxy.records[-1].restored == 1


@pytest.mark.parametrize(
    ("coding", "pack"), [("gzip", gzip.compress), ("zstd", zstandard.compress)]
)
async def test_a_compressed_request_is_read_within_the_limit(start, coding, pack):
    proxy, agent = await start(), Agent()
    for body, status in ((agent.body(), 200), (b" " * (MAX_BODY_BYTES + 1), 413)):
        assert (await proxy.ask(agent.path, pack(body), content_encoding=coding)).status == status
    assert (await proxy.ask(agent.path, b"plain text", content_encoding=coding)).status == 400


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not JSON"),
        (b'{"model": ', 400, "not JSON"),
        (b'{"messages": [{"role": "user", "content": "\xff"}]}', 400, "UTF-8"),
        (b'{"messages": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", 400, "nested"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "64 MiB"),
    ],
    ids=["empty", "cut", "latin", "deep", "large"],
)
async def test_a_bad_body_is_refused_and_the_proxy_goes_on(
    start, fake_deepseek, body, status, cause
):
    proxy = await start()
    response = await proxy.ask("/v1/chat/completions", body)
    assert response.status == status
    assert cause in json.loads(response.data)["error"]["message"]
    assert not fake_deepseek.requests
    await proxy.turn(Agent())


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_an_upstream_that_is_down_gives_502_without_its_secrets(start, dialect):
    proxy = await start(upstream=f"http://me:hunter2@127.0.0.1:{free_port()}/?key=hunter2")
    agent = Agent(dialect)
    for response in (await proxy.ask(agent.path, agent.body()), await proxy.get("/models")):
        assert response.status == 502
        assert "connection" in json.loads(response.data)["error"]["message"]
        assert b"hunter2" not in response.data
    assert b"hunter2" not in (await proxy.get("/health")).data


async def test_missing_headers_time_out(start, fake_deepseek):
    fake_deepseek.faults = ["silent"]
    proxy, agent = await start(header_timeout_ms=200), Agent()
    assert (await proxy.ask(agent.path, agent.body())).status == 504
    await until(lambda: fake_deepseek.requests and fake_deepseek.requests[-1].hung_up)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("fault", ["cut", "reset", "stall"])
async def test_a_broken_reply_ends_in_an_error(start, fake_deepseek, dialect, stream, fault):
    fake_deepseek.script = [read("marker/" * 60, "Hm.", faults=frozenset([fault]))]
    proxy, agent = await start(idle_timeout_ms=400), Agent(dialect, stream=stream)
    response = await proxy.ask(agent.path, agent.body())
    assert response.status == (200 if stream else 504 if fault == "stall" else 502)
    assert b"marker" not in response.data
    assert b'"error"' in response.data
    with pytest.raises(ReplyError):
        agent.take(response.data)


@pytest.mark.parametrize("fault", ["silent", "stall"])
async def test_a_hang_up_cancels_the_upstream(start, fake_deepseek, fault):
    fake_deepseek.faults = [fault]
    proxy, agent = await start(), Agent(stream=True)
    asking = asyncio.create_task(proxy.ask(agent.path, agent.body()))
    await until(lambda: fake_deepseek.requests)
    await asyncio.sleep(0.05)
    asking.cancel()
    await until(lambda: fake_deepseek.requests[-1].hung_up and proxy.records)


async def test_a_held_call_keeps_the_client_awake(start, fake_deepseek, monkeypatch):
    monkeypatch.setattr(streaming, "KEEP_ALIVE_SECONDS", 0.04)
    fake_deepseek.script = [Reply(reasoning="Hm.", calls=[ToolCall("read", {"path": "x" * 200})])]
    fake_deepseek.pace = 0.05
    proxy = await start()
    assert b"\n: " in (await proxy.turn(Agent(stream=True))).data


async def test_blank_lines_before_a_slow_reply_are_passed_on(start, fake_deepseek, monkeypatch):
    monkeypatch.setattr(call, "BLANK_LINES_AFTER_SECONDS", 0)
    fake_deepseek.faults, fake_deepseek.pace = ["keep-alive"], 0.1
    response = await (await start()).turn(Agent())
    assert response.data.startswith(b"\n")
    assert "content-length" not in response.headers


async def test_a_large_request_is_recorded_in_its_place(start, fake_deepseek, tmp_path):
    fake_deepseek.script, log = [read(name) for name in "abc"], tmp_path / "log.jsonl"
    proxy, agent = await start(diagnostics_log=log), Agent(task="word " * 300_000)
    for _ in range(3):
        await proxy.turn(agent)
    await proxy.turn(Agent())
    await until(lambda: log.read_text().count("\n") == 4)
    assert [event.turn for event in events(log)] == [1, 2, 3, 1]


async def test_a_slow_reader_slows_its_upstream(start, serve, http):
    async def endless(request):
        nonlocal sent
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        event = {"choices": [{"index": 0, "delta": {"content": "word " * 200}}]}
        while True:
            await response.write(f"data: {json.dumps(event)}\n\n".encode() * 50)
            sent += 1
            await asyncio.sleep(0)

    sent, before = 0, -1
    proxy, agent = await start(upstream=await serve(endless)), Agent(stream=True)
    async with http.post(proxy.url + agent.path, data=agent.body()):
        while before < sent < 1000:
            before = sent
            await asyncio.sleep(0.3)
        assert sent < 1000


async def test_the_users_http_proxy_and_certificates_count(
    start, serve, own_certificate, monkeypatch
):
    async def answer(request):
        return web.json_response(WHOLE)

    async def pour(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        host, port = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode().split(":")
        tunnels.append(host)
        far_reader, far_writer = await asyncio.open_connection(host, port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pour(reader, far_writer), pour(far_reader, writer))

    (certificate, tls), tunnels = own_certificate, []
    upstream, agent = await serve(answer, tls), Agent()
    refused = await (await start(upstream=upstream)).ask(agent.path, agent.body())
    assert b"certificate is not trusted" in refused.data
    server = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"):
        with monkeypatch.context() as patch:
            patch.setenv(variable, str(certificate))
            await (await start(upstream=upstream)).turn(Agent())
    assert len(tunnels) == 3
    server.close()
