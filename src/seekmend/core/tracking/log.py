"""The diagnostics log's format."""

from seekmend.core.tracking.event import Event
from seekmend.core.wire import encode


def line(event: Event) -> bytes:
    """One JSON line, with its line end."""
    return encode({"time": event.time, "status": event.status}) + b"\n"
