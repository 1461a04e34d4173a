"""The proxy's own error replies."""

from aiohttp import web

from seekmend.core.dialects import dialect_at
from seekmend.core.streams.failures import error_body


class Refused(Exception):
    """The request goes no further. The message is our own words."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    def response(self, path: str) -> web.Response:
        dialect = dialect_at(path)
        name = dialect.name if dialect else "chat"
        body = error_body(name, self.code, f"seekmend: {self}", status=self.status)
        return web.Response(status=self.status, body=body, content_type="application/json")
