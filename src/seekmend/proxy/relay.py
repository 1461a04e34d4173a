"""Every other path and method passes through, with neither body read."""

import asyncio
from contextlib import suppress

from seekmend.proxy.admission import Route
from seekmend.proxy.http.client_side import Client
from seekmend.proxy.http.connection import Connection
from seekmend.proxy.http.fields import lines
from seekmend.proxy.upstream import Unanswered, Upstream


async def relay(client: Client, route: Route, upstream: Upstream) -> int:
    """Returns the reply's status. Only a request that does nothing is ever sent twice."""
    if route.method in ("GET", "HEAD") and client.complete and not client.has_arrived():
        with suppress(Unanswered):
            return await _relay_once(client, route, upstream)
    return await _relay_once(client, route, upstream)


async def _relay_once(client: Client, route: Route, upstream: Upstream) -> int:
    source = await upstream.acquire()
    head = upstream.openings(route.method, route.path, route.query)[0] + route.fields
    if length := client.hop.get(b"content-length"):
        head += b"content-length: %b\r\n" % length
    source.begin(head, chunked=b"transfer-encoding" in client.hop)
    # Beside the wait for the reply, since a refusal can come before the upload is taken.
    upload = asyncio.create_task(_copy(client, source))
    try:
        await upstream.wait_for_head(source, route)
        status = source.status
        client.reusable = client.reusable and upload.done()
        client.begin_reply(status, lines(source.fields), source.hop.get(b"content-length"))
        if route.method == "HEAD":
            client.end(b"")
        else:
            await _copy(source, client)
        return status
    finally:
        source.reusable = source.reusable and upload.done()
        source.release()
        if not upload.done():
            upload.cancel()
            await asyncio.wait([upload])
        elif not upload.cancelled():
            upload.exception()  # only a lost client, which ends this task too


async def _copy(origin: Connection, destination: Connection) -> None:
    while not origin.complete:
        destination.write(origin.arrived())
        await destination.drain()
        await origin.pour(destination.write)
    destination.end(origin.arrived())
