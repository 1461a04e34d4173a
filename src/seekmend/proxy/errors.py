"""The proxy's own error replies."""

from seekmend.core.dialects import dialect_at
from seekmend.core.streams.failures import error_body

JSON_FIELDS = b"content-type: application/json\r\n"


class Refused(Exception):
    """The request goes no further. The message is our own words."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    def body(self, path: str) -> bytes:
        dialect = dialect_at(path)
        name = dialect.name if dialect else "chat"
        return error_body(name, self.code, f"seekmend: {self}", status=self.status)
