"""A whole reply to the client, in one write."""

from http import HTTPStatus

from aiohttp import hdrs, web
from aiohttp.http import HttpVersion11
from multidict import CIMultiDict

_OK = f"HTTP/1.1 {HTTPStatus.OK} {HTTPStatus.OK.phrase}"


class _Written(web.StreamResponse):
    """Tells aiohttp that the reply has gone out, and that the connection stays open."""

    keep_alive = True

    async def prepare(self, request: web.BaseRequest) -> None:
        pass

    async def write_eof(self, data: bytes = b"") -> None:
        pass


_WRITTEN = _Written()


async def send_whole(
    request: web.BaseRequest, status: int, headers: CIMultiDict[str], body: bytes
) -> web.StreamResponse:
    if status != HTTPStatus.OK or request.version != HttpVersion11 or not request.keep_alive:
        return web.Response(status=status, body=body, headers=headers)
    # The usual case needs none of what a response object works out.
    headers[hdrs.CONTENT_LENGTH] = str(len(body))
    await request.writer.write_headers(_OK, headers)
    await request.writer.write_eof(body)
    return _WRITTEN
