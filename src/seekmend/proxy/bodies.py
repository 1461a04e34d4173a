"""Reading a request's body, within the limit."""

import zlib

from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError

from seekmend.proxy.errors import Refused
from seekmend.proxy.settings import MAX_BODY_BYTES

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def _too_large() -> Refused:
    return Refused(413, "REQUEST_TOO_LARGE", f"the body is larger than {MAX_BODY_BYTES >> 20} MiB")


async def say_continue(request: web.BaseRequest) -> None:
    if request.headers[hdrs.EXPECT].lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0


async def read_body(request: web.BaseRequest) -> bytes:
    content = request.content
    if not content.is_eof() and (request.content_length or 0) > MAX_BODY_BYTES:
        raise _too_large()
    if hdrs.EXPECT in request.headers:
        await say_continue(request)
    chunks, size = [], 0
    try:
        while not content.at_eof():
            chunks.append(await content.readany())
            size += len(chunks[-1])
            if size > MAX_BODY_BYTES:
                raise _too_large()
    except (HttpProcessingError, web.RequestPayloadError):
        raise Refused(400, "INPUT_NOT_JSON", "the body's HTTP framing is broken") from None
    body = b"".join(chunks)
    coding = request.headers.get(hdrs.CONTENT_ENCODING)
    return _decompressed(body, coding.lower()) if coding else body


def _decompressed(body: bytes, coding: str) -> bytes:
    import zstandard

    try:
        if coding in ("gzip", "deflate"):
            body = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, MAX_BODY_BYTES + 1)
        elif coding == "zstd":
            body = zstandard.ZstdDecompressor().stream_reader(body).read(MAX_BODY_BYTES + 1)
        elif coding != "identity":
            raise Refused(415, "INPUT_NOT_JSON", "compress the body with gzip, deflate or zstd")
    except (zlib.error, zstandard.ZstdError):
        raise Refused(400, "INPUT_NOT_JSON", f"the body is not valid {coding}") from None
    if len(body) > MAX_BODY_BYTES:
        raise _too_large()
    return body
