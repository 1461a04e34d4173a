"""Every other path and method passes through, with neither body read."""

import aiohttp
from aiohttp import hdrs, web
from multidict import CIMultiDict
from yarl import URL

from seekmend.core.exchange import UpstreamError
from seekmend.core.keys import carries_key
from seekmend.proxy.bodies import say_continue
from seekmend.proxy.direct import Source
from seekmend.proxy.headers import end_to_end
from seekmend.proxy.lending import TOKEN_HEADER
from seekmend.proxy.silence import Flow, Silence
from seekmend.proxy.upstream import Upstream


def check_redirect(request: web.BaseRequest, source: Source, origin: URL) -> None:
    """The proxy follows no redirect. A client does, and drops only `Authorization` on the way."""
    if not 300 <= source.status < 400:
        return
    names = {name.lower() for name in request.headers} - {"authorization"}
    if any(carries_key(name) or name == TOKEN_HEADER for name in names):
        try:
            target = origin.join(URL(source.headers.get(hdrs.LOCATION, ""))).origin()
        except ValueError:
            target = None
        if target != origin:
            raise UpstreamError("The upstream redirects to another host, which would get the key.")


async def relay(
    request: web.BaseRequest,
    headers: CIMultiDict[str],
    query: str,
    upstream: Upstream,
    silence: Silence,
) -> web.StreamResponse:
    if hdrs.EXPECT in request.headers:
        await say_continue(request)
    body = request.content.iter_any() if request.body_exists else None
    source = await upstream.relay(request.method, request.rel_url.raw_path, query, headers, body)
    flow = Flow(request, source)
    silence.flows.add(flow)
    try:
        check_redirect(request, source, upstream.origin)
        passed = end_to_end(source.headers, decoded=False)
        response = web.StreamResponse(status=source.status, headers=passed)
        await response.prepare(request)
        try:
            async for chunk in source.content.iter_any():
                flow.quiet = 0
                await response.write(chunk)
        except (TimeoutError, aiohttp.ClientError):
            raise ConnectionResetError from None
        await response.write_eof()
        return response
    finally:
        silence.flows.remove(flow)
        source.close()
