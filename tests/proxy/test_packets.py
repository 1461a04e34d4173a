"""However the network cuts a stream into packets, the client gets the same bytes."""

import asyncio
import json
import random
import re
import zlib
from itertools import pairwise

import pytest

from tests.agent import Agent
from tests.running import RunningProxy


def events_of(rng):
    deltas = [{"content": rng.choice(["a", "字 ", "5\r\nhello\r\n", "0"])} for _ in range(25)]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    events = [f"data: {json.dumps({'choices': [each]})}\n\n".encode() for each in choices]
    return [*events, b"data: [DONE]\n\n"]


def packets_of(rng, events, framing):
    """Mostly one event a packet, as from a live model, with some joined and some cut."""
    head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n"
    if framing == "gzip":
        packer = zlib.compressobj(wbits=31)
        events = [packer.compress(each) + packer.flush(zlib.Z_SYNC_FLUSH) for each in events]
        events.append(packer.flush())
        head += b"content-encoding: gzip\r\n"
    if framing == "closed":
        pieces = [head + b"connection: close\r\n\r\n", *events]
    else:
        pieces = [head + b"transfer-encoding: chunked\r\n\r\n"]
        pieces += [b"%x\r\n%b\r\n" % (len(each), each) for each in (*events, b"")]
    data, cuts, at = b"".join(pieces), {0}, 0
    for piece in pieces:
        if rng.random() < 0.15:
            cuts.add(at + rng.choice([1, 2, 4, len(piece) // 2, len(piece) - 2, len(piece) - 1]))
        at += len(piece)
        if rng.random() < 0.9:
            cuts.add(at)
    return [data[start:end] for start, end in pairwise(sorted(cuts | {len(data)}))]


@pytest.mark.parametrize("secure", [False, True])
async def test_any_packets_give_the_same_stream(client_of, own_certificate, secure):
    async def upstream(reader, writer):
        connections.append(writer)
        while head := await reader.read(2**16):
            length = int(re.search(rb"(?i)content-length: (\d+)", head)[1])
            await reader.readexactly(length - len(head.partition(b"\r\n\r\n")[2]))
            closing = framing == "closed"
            for packet in packets_of(rng, events, framing):
                await asyncio.sleep(0.001)
                writer.write(packet)
            if closing:
                break
        writer.close()

    (certificate, tls), rng, connections = own_certificate, random.Random(0), []
    server = await asyncio.start_server(upstream, "127.0.0.1", 0, ssl=tls if secure else None)
    url = f"http{'s' * secure}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    with RunningProxy(url, env={"SSL_CERT_FILE": str(certificate)}) as proxy:
        for framing in ["chunked"] * 20 + ["gzip", "closed"] * 4:
            agent, events = Agent(stream=True), events_of(rng)
            response = await client_of(proxy.url).ask(agent.path, agent.body())
            assert response.data == b"".join(events), framing
            await asyncio.sleep(0.01)
    server.close()
    assert len(connections) < 20  # of 28 requests, so they were used again
