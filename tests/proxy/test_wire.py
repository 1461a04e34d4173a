"""HTTP as clients and hosts really write it, byte by byte."""

import asyncio
import gc
import gzip
import json
import random
import socket
import ssl
from contextlib import suppress
from itertools import pairwise
from unittest.mock import Mock
from urllib.parse import urlsplit

import h11
import pytest
import zstandard
from yarl import URL

from seekmend.core.exchange import UpstreamError
from seekmend.core.profiles import RELAY
from seekmend.proxy import call
from seekmend.proxy.http import upstream_side
from seekmend.proxy.http.client_side import SCRATCH_BYTES, Client
from seekmend.proxy.http.connection import Connection
from seekmend.proxy.http.pool import Pool
from tests.agent import Agent

BODY = Agent().body()
MESSAGE = {"role": "assistant", "content": "ok"}
ANSWER = json.dumps(
    {"choices": [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}]}
).encode()
OK = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n"
POST = b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\n"
UPLOAD = b"PUT /v1/files HTTP/1.1\r\nhost: localhost\r\n"


def sized(head, body):
    return b"%bcontent-length: %d\r\n\r\n%b" % (head, len(body), body)


def chunked(head, body, trailer=b""):
    size = 40 + len(body) // 20
    pieces = [body[at : at + size] for at in range(0, len(body), size)]
    chunks = b"".join(b"%X;a=b\r\n%b\r\n" % (len(each), each) for each in pieces)
    return b"%btransfer-encoding: chunked\r\n\r\n%b0\r\n%b\r\n" % (head, chunks, trailer)


async def message_from(reader, parser):
    """The next message's head and body as h11 reads them, which is strict. None at the end."""
    head, body = None, b""
    while not isinstance(event := parser.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            parser.receive_data(await reader.read(2**16))
        elif isinstance(event, h11.ConnectionClosed):
            return None
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            head = event
    return head, body


class Wire:
    """A client that sends bytes as they are given."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def ask(self, *packets, method="POST"):
        for packet in packets:
            self.writer.write(packet)
            await asyncio.sleep(0.001)
        parser = h11.Connection(h11.CLIENT)
        parser.send(h11.Request(method=method, target="/", headers=[("host", "localhost")]))
        async with asyncio.timeout(10):
            head, body = await message_from(self.reader, parser)
        assert not parser.trailing_data[0]
        return head.status_code, dict(head.headers), body

    async def is_closed(self):
        async with asyncio.timeout(10):
            return await self.reader.read() == b""


class Host:
    """An upstream that answers with `packets`. None among them closes the connection."""

    def __init__(self):
        self.packets, self.requests, self.writers = [sized(OK, ANSWER)], [], []

    async def serve(self, reader, writer):
        self.writers.append(writer)
        while request := await message_from(reader, h11.Connection(h11.SERVER)):
            self.requests.append((request[0], dict(request[0].headers), request[1]))
            for packet in self.packets:
                writer.close() if packet is None else writer.write(packet)
                await asyncio.sleep(0.001)
        writer.close()


@pytest.fixture
def listen(stack):
    async def listening(serve, tls=None):
        server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls)
        stack.callback(server.close)
        return f"http{'s' * bool(tls)}://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    return listening


@pytest.fixture
async def host(listen):
    host = Host()
    host.url = await listen(host.serve)
    return host


@pytest.fixture
def connect(stack, start, host):
    async def connected(**settings):
        proxy = await start(**{"upstream": host.url, "profile": RELAY} | settings)
        wire = Wire(*await asyncio.open_connection("127.0.0.1", urlsplit(proxy.url).port))
        stack.callback(wire.writer.close)
        return wire

    return connected


def cut(rng, data):
    places = {0, len(data), *rng.sample(range(len(data)), rng.randrange(6))}
    return [data[start:end] for start, end in pairwise(sorted(places))]


async def test_any_framing_and_packets_carry_the_same_messages(connect, host):
    wire, rng = await connect(), random.Random(0)
    extras = [
        b"",
        b"x-empty:\r\n",
        b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMA\r\n",
    ]
    for number in range(120):
        head = rng.choice([POST, UPLOAD]) + rng.choice(extras) + b"X-Number:  %d \r\n" % number
        asked = Agent(task=rng.randbytes(rng.choice([5, 5, 16_000, 200_000])).hex()).body()
        request = rng.choice([sized(head, asked), chunked(head, asked, b"x-number: late\r\n")])
        head = OK + b"x-number: %d\r\n" % number
        early = rng.choice([b"", b"HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n"])
        reply = rng.choice([sized(head, ANSWER), chunked(head, ANSWER, b"x-number: late\r\n")])
        host.packets = cut(rng, early + reply)
        status, headers, body = await wire.ask(*cut(rng, request))
        _, received, sent = host.requests[-1]
        assert (status, body, sent) == (200, ANSWER, asked)
        assert headers[b"x-number"] == received[b"x-number"] == b"%d" % number
        assert not {b"upgrade", b"http2-settings", b"link"} & {*received, *headers}
    assert len(host.writers) == 1


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"\x16\x03\x01\x02\x00\x01",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        b"CONNECT example.test:443 HTTP/1.1\r\n\r\n",
        POST + b"content-length: 2\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n",
        POST + b"content-length: 2\r\ncontent-length: 3\r\n\r\n{} ",
        UPLOAD + b"transfer-encoding:\r\ncontent-length: 2\r\n\r\n{}",
        POST + b"content-length: -1\r\n\r\n",
        POST + b"x-a: 1\nx-b: 2\r\n\r\n",
        POST + b"x-a: 1\r\n folded\r\n\r\n",
        POST + b"transfer-encoding: chunked\r\n\r\nsecret\r\n",
    ],
)
async def test_what_is_not_http_goes_no_further(connect, host, request_bytes):
    wire = await connect()
    status, _, body = await wire.ask(request_bytes)
    assert (status, host.requests) == (400, [])
    assert b"secret" not in body
    assert await wire.is_closed()


async def test_a_head_has_limits(connect, host):
    wire = await connect()
    for head in (POST + b"x-a: 1\r\n" * 300, POST + b"x-a: %b\r\n" % (b"a" * 2**17)):
        assert (await wire.ask(sized(head, BODY)))[0] == 431
    assert (await wire.ask(sized(POST + b"x-a: %b\r\n" % (b"a" * 30_000), BODY)))[0] == 200


@pytest.mark.parametrize("start_of", [POST, chunked(POST, BODY)[:-2]], ids=["head", "trailers"])
async def test_fields_without_end_are_cut_off(connect, start_of):
    wire = await connect()
    wire.writer.write(start_of)
    with pytest.raises(ConnectionError):
        for _ in range(2000):
            wire.writer.write(b"x-a: %b\r\n" % (b"a" * 10_000))
            await wire.writer.drain()
            await asyncio.sleep(0)


async def test_a_pipelined_request_is_left_to_be_sent_again(connect, host):
    wire = await connect()
    status, headers, _ = await wire.ask(sized(POST, BODY) * 2)
    assert (status, headers[b"connection"], len(host.requests)) == (200, b"close", 1)
    assert await wire.is_closed()


async def test_http_1_0_gets_no_chunks(connect, host):
    wire, host.packets = await connect(), [chunked(OK, ANSWER)]
    status, headers, body = await wire.ask(b"GET /models HTTP/1.0\r\n\r\n")
    assert (status, body) == (200, ANSWER)
    assert b"transfer-encoding" not in headers


async def test_a_body_is_asked_for_only_if_it_is_wanted(connect):
    wire = await connect()
    head = POST + b"expect: 100-continue\r\ncontent-length: %d\r\n\r\n"
    wire.writer.write(head % len(BODY))
    assert b" 100 " in await wire.reader.readuntil(b"\r\n\r\n")
    assert (await wire.ask(BODY))[0] == 200
    wire.writer.write(head % 2**30)
    assert b" 413 " in await wire.reader.readline()


@pytest.mark.parametrize(
    ("method", "reply"),
    [
        ("HEAD", OK + b"content-length: 50\r\n\r\n"),
        ("HEAD", OK + b"transfer-encoding: chunked\r\n\r\n"),
        ("GET", b"HTTP/1.1 304 Not Modified\r\ncontent-length: 50\r\n\r\n"),
        ("DELETE", b"HTTP/1.1 204 No Content\r\n\r\n"),
    ],
)
async def test_a_reply_without_a_body_leaves_the_connection_usable(connect, host, method, reply):
    wire, host.packets = await connect(), [reply]
    for path in ("/v1/files/a", "/v1/files/a", *["/health"] * (method == "HEAD")):
        status, _, body = await wire.ask(
            f"{method} {path} HTTP/1.1\r\n\r\n".encode(), method=method
        )
        assert (status, body) == (int(reply.split()[1]), b"")


@pytest.mark.parametrize(
    "packets",
    [
        [OK + b"\r\n", ANSWER, None],
        [sized(OK, ANSWER), None],
        [sized(OK + b"connection: close\r\n", ANSWER)],
        [sized(OK, ANSWER) + sized(OK, b"stray")],
        [sized(OK, ANSWER), b"HTTP/1.1 408 Request Timeout\r\n"],
        [sized(OK.replace(b"\r\n", b"\n"), ANSWER), None],
    ],
    ids=["until-closed", "closed", "closing", "stray", "timeout", "bare-lf"],
)
async def test_a_spent_connection_to_the_upstream_is_not_used_again(connect, host, packets):
    wire, host.packets = await connect(), packets
    for _ in range(3):
        assert (await wire.ask(sized(POST, BODY)))[::2] == (200, ANSWER)
        await asyncio.sleep(0.02)
    assert len(host.writers) == 3


async def test_an_unused_connection_to_the_upstream_is_closed(connect, host, monkeypatch):
    monkeypatch.setattr(upstream_side, "IDLE_SECONDS", 0.01)
    wire = await connect(idle_timeout_ms=200)
    await wire.ask(sized(POST, BODY))
    await asyncio.wait_for(host.writers[0].wait_closed(), 10)
    await asyncio.sleep(0.3)
    assert (await wire.ask(sized(POST, BODY)))[0] == 200


@pytest.mark.parametrize(
    ("coding", "pack"), [(b"gzip", gzip.compress), (b"zstd", zstandard.compress)]
)
async def test_a_body_compressed_in_parts_is_read_whole(connect, host, coding, pack):
    wire, field = await connect(), b"content-encoding: %b\r\n" % coding
    host.packets = [chunked(OK + field, pack(ANSWER[:9]) + pack(ANSWER[9:]))]
    status, headers, body = await wire.ask(sized(POST + field, pack(BODY[:9]) + pack(BODY[9:])))
    _, received, sent = host.requests[0]
    assert (status, body, sent) == (200, ANSWER, BODY)
    assert b"content-encoding" not in {*headers, *received}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (sized(OK + b"content-encoding: br\r\n", b"x"), b"compressed"),
        (sized(OK + b"content-encoding: gzip\r\n", ANSWER), b"not valid gzip"),
        (sized(OK + b"content-encoding: zstd\r\n", zstandard.compress(bytes(2**27))), b"64 MiB"),
        (sized(OK, ANSWER)[:-1], b"broke off"),
        (chunked(OK, ANSWER)[:-5], b"broke off"),
        (b"SSH-2.0-OpenSSH\r\n", b"no HTTP reply"),
    ],
    ids=["brotli", "gzip", "bomb", "cut", "cut-chunks", "ssh"],
)
async def test_a_reply_that_cannot_be_read_is_a_502_with_its_cause(connect, host, reply, cause):
    wire, host.packets = await connect(), [reply, None]
    status, _, body = await wire.ask(sized(POST, BODY))
    assert status == 502
    assert cause in body


async def test_a_refusal_reaches_a_client_that_is_still_uploading(listen, connect):
    async def refuse(reader, writer):
        await reader.readline()
        writer.write(sized(b"HTTP/1.1 413 Too Large\r\n", b"no"))
        await reader.read()
        writer.close()

    wire = await connect(upstream=await listen(refuse))
    status, headers, body = await wire.ask(sized(UPLOAD, bytes(2**25)))
    assert (status, headers[b"connection"], body) == (413, b"close", b"no")
    assert await wire.is_closed()


async def test_silence_ends_an_upload_and_a_passing_reply(connect, host):
    wire, host.packets = await connect(idle_timeout_ms=100, header_timeout_ms=100), []
    status, _, body = await wire.ask(b"GET /models HTTP/1.1\r\n\r\n")
    assert (status, json.loads(body)["error"]["code"]) == (504, "UPSTREAM_TIMED_OUT")
    wire.writer.write(sized(POST, BODY)[:-1])
    assert await wire.is_closed()


async def test_a_plain_upstream_is_reached_through_the_users_proxy(connect, host, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", host.url.replace("//", "//me:p%40ss@"))
    wire = await connect(upstream="http://models.test:8000/v1")
    assert (await wire.ask(sized(POST + b"proxy-authorization: other\r\n", BODY)))[0] == 200
    head, received, _ = host.requests[0]
    assert head.target == b"http://models.test:8000/v1/chat/completions"
    assert received[b"host"] == b"models.test:8000"
    assert received[b"proxy-authorization"] == b"Basic bWU6cEBzcw=="


async def test_a_fault_of_ours_names_its_kind_and_nothing_else(connect, monkeypatch):
    monkeypatch.setattr(call, "finding_headers", lambda record: {}["secret"])
    status, _, body = await (await connect()).ask(sized(POST, BODY))
    assert status == 500
    assert b"KeyError" in body
    assert b"secret" not in body


async def test_a_hang_up_while_connecting_leaves_no_connection_to_wait_for(host, monkeypatch):
    def hang_up(source, transport):
        connection_made(source, transport)
        connecting.cancel()

    watched, connection_made = set(), upstream_side.Source.connection_made
    monkeypatch.setattr(upstream_side.Source, "connection_made", hang_up)
    connecting = asyncio.create_task(Pool(URL(host.url), None, None, watched, 10).acquire())
    await asyncio.wait([connecting])
    await asyncio.sleep(0.05)
    assert connecting.cancelled()
    assert not watched


@pytest.mark.parametrize(
    "request_bytes",
    [sized(POST, BODY)[:-1], sized(POST, BODY), sized(UPLOAD, BODY)[:-1], sized(UPLOAD, BODY), b""],
    ids=["sending", "waiting", "uploading", "uploaded", "idle"],
)
async def test_a_hang_up_frees_its_body_without_the_collector(stack, connect, host, request_bytes):
    def count():
        return sum(issubclass(type(each), Connection) for each in gc.get_objects())

    gc.collect()
    gc.disable()
    stack.callback(gc.enable)
    before, wire, host.packets = count(), await connect(), []
    wire.writer.write(request_bytes)
    await asyncio.sleep(0.05)
    wire.writer.close()
    async with asyncio.timeout(5):
        while count() > before:
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("way", ["direct", "http", "https"])
async def test_a_slow_reader_gets_all_that_came_before_the_host_closed(
    listen, own_certificate, way
):
    async def answer_and_leave(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        for packet in (OK + b"\r\n", bytes(2**18), b"the end"):
            await asyncio.sleep(0.05)
            writer.write(packet)
        writer.transport.abort()

    async def pour(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        far_reader, far_writer = await asyncio.open_connection(url.host, url.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        ends = (pour(reader, far_writer), pour(far_reader, writer))
        await asyncio.gather(*ends, return_exceptions=True)

    certificate, tls = own_certificate
    url, trust = (
        URL(await listen(answer_and_leave, tls)),
        ssl.create_default_context(cafile=certificate),
    )
    proxy = None if way == "direct" else URL(await listen(tunnel, tls if way == "https" else None))
    source = await Pool(url, proxy, trust, set(), 10).acquire()
    source.write(b"GET / HTTP/1.1\r\n\r\n")
    await asyncio.sleep(0.3)
    assert (await source.read())[2**18 :] == b"the end"


@pytest.mark.parametrize("reads_on", [False, True])
async def test_a_refusal_that_ends_with_its_connection_does_not_wait_for_the_body(
    listen, connect, reads_on
):
    async def refuse(reader, writer):
        await reader.readline()
        writer.write(b"HTTP/1.1 413 Too Large\r\n\r\nno")
        writer.write_eof()
        with suppress(ConnectionError):
            await (reader.read() if reads_on else answered.wait())
        writer.close()

    wire, answered = await connect(upstream=await listen(refuse)), asyncio.Event()
    for _ in range(2):
        reply = await wire.ask(sized(POST, Agent(task="a" * 2**24).body()))
        assert reply[::2] == (413, b"no")
    answered.set()


async def test_a_cut_reply_does_not_look_whole_in_http_1_0(connect, host):
    wire, host.packets = await connect(), [chunked(OK, ANSWER)[:-20], None]
    with pytest.raises(ConnectionResetError):
        await wire.ask(b"GET /v1/files/a/content HTTP/1.0\r\n\r\n")


async def test_a_burst_of_connections_looks_the_name_up_once(host, monkeypatch):
    async def look_up(name, port, **others):
        names.append(name)
        await asyncio.sleep(0.01)
        if len(names) == 1:
            raise socket.gaierror
        return socket.getaddrinfo("127.0.0.1", port, **others)

    names, pool = [], Pool(URL(host.url).with_host("models.test"), None, None, set(), 10)
    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", look_up)
    with pytest.raises(UpstreamError, match="does not resolve"):
        await pool.acquire()
    impatient, *others = (asyncio.create_task(pool.acquire()) for _ in range(10))
    await asyncio.sleep(0)
    impatient.cancel()
    for source in await asyncio.gather(*others):
        source.release()
    assert names.count("models.test") == 2


@pytest.mark.parametrize(
    ("request_bytes", "times"),
    [
        (b"GET /models HTTP/1.1\r\n\r\n", 2),
        (sized(b"GET /models HTTP/1.1\r\n", b"{}"), 1),
        (sized(b"POST /v1/batches HTTP/1.1\r\n", b""), 1),
        (sized(POST, BODY), 1),
    ],
    ids=["get", "get-with-body", "post", "chat"],
)
async def test_only_a_request_that_does_nothing_is_sent_twice(connect, host, request_bytes, times):
    wire, host.packets = await connect(), [None]
    assert (await wire.ask(request_bytes))[0] == 502
    assert len(host.requests) == times


async def test_the_proxy_closes_first_once_a_host_like_uvicorn_has(host):
    async def unused_for(seconds):
        source = await pool.acquire()
        source.send(POST, BODY)
        await source.read()
        source.release()
        source.tick(seconds)
        return source.transport

    pool = Pool(URL(host.url), None, None, set(), 10)
    first = await unused_for(5)
    assert not first.is_closing()
    host.writers[0].close()
    async with asyncio.timeout(10):
        while not first.is_closing():
            await asyncio.sleep(0.001)
    assert not (await unused_for(3)).is_closing()
    assert (await unused_for(4.5)).is_closing()


async def test_reading_goes_on_after_a_refused_body_that_came_in_one_packet():
    """On Windows, all of a packet is handed over even if reading is paused midway."""

    async def refuse(client):
        client.reply(401, b"", b"")

    scratch, transport = memoryview(bytearray(SCRATCH_BYTES)), Mock(is_closing=lambda: False)
    client, packet = Client(set(), refuse, 10, scratch), sized(POST, bytes(SCRATCH_BYTES))
    client.connection_made(transport)
    client.data_received(packet[:SCRATCH_BYTES])
    client.data_received(packet[SCRATCH_BYTES:])
    await asyncio.sleep(0)
    assert [each[0] for each in transport.method_calls] == [
        "pause_reading",
        "write",
        "resume_reading",
    ]


async def test_http_1_0_gets_no_interim_reply(connect):
    wire = await connect()
    wire.writer.write(sized(POST.replace(b"1.1", b"1.0") + b"expect: 100-continue\r\n", BODY)[:-1])
    await asyncio.sleep(0.02)
    wire.writer.write(BODY[-1:])
    assert b" 200 " in await wire.reader.readline()
