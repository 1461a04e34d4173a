"""Fuzz the proxy's HTTP. From the project's root: python -m fuzz.http -max_total_time=60

An input picks a side and real messages, damages their bytes and cuts them into packets. What is
read must not depend on the packets, and must be what h11 reads if both accept it.
"""

import asyncio
import gzip
import sys
import zlib
from contextlib import suppress
from itertools import pairwise

import atheris
import h11
import zstandard

with atheris.instrument_imports(include=["seekmend.proxy"]):
    from seekmend.proxy.http.client_side import Client
    from seekmend.proxy.http.codings import BodyError, decoder_for
    from seekmend.proxy.http.fields import ONE_HOP
    from seekmend.proxy.http.upstream_side import Idle, Source

CHUNKS = b"transfer-encoding: chunked\r\n\r\n2;a=b\r\nab\r\n10\r\n%b\r\n0\r\n" % (b"c" * 16)
ENDINGS = [b"\r\n", b"content-length: 12\r\n\r\nhello, world", CHUNKS + b"\r\n"]
ENDINGS += [CHUNKS + b"x-late: 1\r\n\r\n"]
REQUESTS = [b"POST /v1/a?b=c HTTP/1.1\r\nhost: a\r\n", b"GET / HTTP/1.0\r\nx-a: 1\r\n"]
REPLIES = [b"HTTP/1.1 200 OK\r\nx-a: 1\r\n", b"HTTP/1.1 204 \r\n", b"HTTP/1.0 200 OK\r\n"]
REPLIES += [b"HTTP/1.1 103 Early Hints\r\nlink: a\r\n\r\nHTTP/1.1 200 OK\r\n"]
WORDS = [
    b"\r\n",
    b"\n",
    b" ",
    b"\t",
    b",",
    b"gzip",
    b"chunked",
    b"close",
    b"expect: 100-continue\r\n",
]
WORDS += [b"%b:\r\n" % name for name in sorted(ONE_HOP)]
WORDS += [b"connection: upgrade\r\nupgrade: h2c\r\n", b"content-length: 2\r\n", b"x-a: 2\r\n"]
WORDS += [b"connection: close\r\n", b"transfer-encoding: gzip\r\n"]
TEXT = b"some text, " * 30
PACKED = [
    (b"gzip", gzip.compress(TEXT[:9], mtime=0) + gzip.compress(TEXT[9:], mtime=0)),
    (b"deflate", zlib.compress(TEXT)),
    (b"zstd", zstandard.compress(TEXT[:9]) + zstandard.compress(TEXT[9:])),
]
LOOP = asyncio.new_event_loop()


class Socket(asyncio.Transport):
    """Like the transport of Windows, it hands over all of a packet even if it is paused midway."""

    def __init__(self, protocol):
        super().__init__()
        self.protocol, self.closing, self.paused = protocol, False, False
        protocol.connection_made(self)

    async def receive(self, packets):
        for packet in packets:
            assert self.closing or not self.paused, "nothing will resume reading"
            while packet and not self.closing:
                if isinstance(self.protocol, Source):
                    self.protocol.data_received(packet)
                    break
                room = self.protocol.get_buffer(-1)
                size = min(len(room), len(packet))
                room[:size], packet = packet[:size], packet[size:]
                self.protocol.buffer_updated(size)
            await settle()

    def write(self, data):
        assert not self.closing

    def close(self):
        if not self.closing:
            self.closing = True
            LOOP.call_soon(self.protocol.connection_lost, None)

    abort = close

    def is_closing(self):
        return self.closing

    def pause_reading(self):
        self.paused = True

    def resume_reading(self):
        self.paused = False


class HastyClient(Client):
    _pause_at = 16


async def settle():
    for _ in range(3):
        await asyncio.sleep(0)


def by_h11(role, data, *, closed=False):
    """The first message's head and body, or None."""
    parser, head, body = h11.Connection(role), None, b""
    if role is h11.CLIENT:
        parser.send(h11.Request(method="POST", target="/", headers=[("host", "a")]))
    parser.receive_data(data)
    if closed:
        parser.receive_data(b"")
    with suppress(h11.RemoteProtocolError):
        while isinstance(event := parser.next_event(), h11.Event):
            if isinstance(event, h11.ConnectionClosed):
                break
            if isinstance(event, h11.EndOfMessage):
                return head, body
            if isinstance(event, h11.Data):
                body += event.data
            else:
                head = event
    return None


async def as_request(packets, how):
    async def handle(client):
        body = await getattr(client, how)() if how else None
        read.append((client.target, client.fields, body))
        # The relay frames the body anew by these.
        coding = client.hop.get(b"transfer-encoding")
        assert coding is None or b"content-length" not in client.hop
        client.reply(200, b"", b"")

    read, watched = [], set()
    client = HastyClient(watched, handle, 1, memoryview(bytearray(64)))
    socket = Socket(client)
    (task,) = asyncio.all_tasks() - {asyncio.current_task()}
    await socket.receive([*packets, b""])
    socket.close()
    await settle()
    assert task.cancelled() or task.result() is None
    assert not watched
    return read[0] if read else None


async def as_reply(packets):
    async def read():
        with suppress(ConnectionError):
            await source.head()
            return source.status, source.fields, await source.read()

    source = Source(set(), Idle())
    socket, task = Socket(source), asyncio.create_task(read())
    await socket.receive(packets)
    socket.close()
    await settle()
    return task.result()


def agree(ours, theirs, name):
    if ours and theirs:
        (start, fields, body), (head, their_body) = ours, theirs
        assert (start, body) == (getattr(head, name), their_body), (ours, theirs)
        assert {key for key, _ in fields} <= {key for key, _ in head.headers} - ONE_HOP
    for _, value in ours[1] if ours else ():
        assert not {*b"\r\n\0"} & {*value}, ours


async def check_request(data, packets):
    whole = await as_request([data], "body")
    for how in ("body", "read"):
        assert await as_request(packets, how) == whole, packets
    await as_request(packets, None)
    agree(whole, by_h11(h11.SERVER, data), "target")


async def check_reply(data, packets):
    whole = await as_reply([data])
    assert await as_reply(packets) == whole, packets
    agree(whole, by_h11(h11.CLIENT, data, closed=True), "status_code")


def decoded(coding, packets):
    with suppress(BodyError):
        return b"".join(map(decoder_for(coding), packets))


def damaged(provider, data):
    """The damaged bytes, whole and in packets."""
    cuts = [provider.ConsumeIntInRange(0, 255) for _ in range(3)]
    while provider.remaining_bytes() > 2:
        start, size = provider.ConsumeIntInRange(0, len(data)), provider.ConsumeIntInRange(0, 15)
        if size > 11:  # at the start of a line
            start, size, new = data.rfind(b"\n", 0, start) + 1, 0, provider.PickValueInList(WORDS)
        elif size > 7:
            size, new = size - 8, provider.PickValueInList(WORDS)
        else:
            new = provider.ConsumeBytes(provider.ConsumeIntInRange(0, 4))
        data = data[:start] + new + data[start + size :]
    places = sorted({0, len(data), *(min(cut, len(data)) for cut in cuts)})
    return data, [data[start:end] for start, end in pairwise(places)]


def check(data):
    provider = atheris.FuzzedDataProvider(data)
    side = provider.PickValueInList([REQUESTS, REQUESTS, REPLIES, REPLIES, PACKED])
    if side is PACKED:
        coding, sound = provider.PickValueInList(PACKED)
        packed, packets = damaged(provider, sound)
        whole, cut = decoded(coding, [packed]), decoded(coding, packets)
        assert whole == cut == TEXT or packed != sound
        assert whole == cut or None in (whole, cut), packets
        return
    message = provider.PickValueInList(side) + provider.PickValueInList(ENDINGS)
    compare = check_request if side is REQUESTS else check_reply
    message, packets = damaged(provider, message)
    try:
        LOOP.run_until_complete(compare(message, packets))
    except AssertionError as error:
        error.add_note(repr(packets))
        raise


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=40", "-len_control=0", *sys.argv[1:]], check)
    atheris.Fuzz()
