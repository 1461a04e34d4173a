"""Decompressing a body piece by piece, within a limit."""

import zlib
from collections.abc import Callable
from io import BytesIO
from typing import Any

#: Above DeepSeek's 48 MiB, so that the upstream stays the judge of what it could take.
MAX_BODY_BYTES = 64 * 2**20
_MAX_GZIP_MEMBERS = 4096
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class BodyError(Exception):
    """The message completes "the body is". The status is for a request with such a body."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def too_large() -> BodyError:
    return BodyError(413, f"larger than {MAX_BODY_BYTES >> 20} MiB")


def decoder_for(coding: bytes) -> Callable[[bytes], bytes]:
    match coding.strip().lower():
        case b"identity" | b"":
            return bytes
        case b"gzip" | b"x-gzip" | b"deflate":
            return _Gzip().decode
        case b"zstd":
            return _Zstd().decode
    raise BodyError(415, "compressed with something other than gzip, deflate or zstd")


class _Room(BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + len(data) > MAX_BODY_BYTES:
            raise too_large()
        return super().write(data)

    def emptied(self) -> bytes:
        data = self.getvalue()
        self.truncate(self.seek(0))
        return data


class _Gzip:
    def __init__(self) -> None:
        self._member = zlib.decompressobj(_GZIP_OR_ZLIB)
        self._members = 1

    def decode(self, piece: bytes) -> bytes:
        room = _Room()
        while piece:
            if self._member.eof:
                self._member, self._members = zlib.decompressobj(_GZIP_OR_ZLIB), self._members + 1
            if self._members > _MAX_GZIP_MEMBERS:
                raise BodyError(400, f"made of more than {_MAX_GZIP_MEMBERS} gzip members")
            try:
                room.write(self._member.decompress(piece, MAX_BODY_BYTES + 1))
            except zlib.error:
                raise BodyError(400, "not valid gzip") from None
            piece = self._member.unused_data
        return room.getvalue()


class _Zstd:
    def __init__(self) -> None:
        import zstandard

        self._invalid = zstandard.ZstdError
        self._room = _Room()
        self._writer = zstandard.ZstdDecompressor().stream_writer(self._room)

    def decode(self, piece: bytes) -> bytes:
        try:
            self._writer.write(piece)
        except self._invalid:
            raise BodyError(400, "not valid zstd") from None
        return self._room.emptied()
