"""The proxy's mends inside a Python program, for the `openai` and `anthropic` SDKs.

OpenAI(base_url="https://api.deepseek.com", http_client=seekmend.transport.client())
"""

from typing import Any

import httpx2

from seekmend.core.tracking import Event
from seekmend.transport.asynchronous import AsyncTransport
from seekmend.transport.synchronous import Transport

__all__ = ["AsyncTransport", "Event", "Transport", "async_client", "client"]

#: The SDKs' own defaults. The HTTP library's five seconds would cut off any thinking.
_DEFAULTS: dict[str, Any] = {"timeout": httpx2.Timeout(600, connect=5), "follow_redirects": True}


def client(**settings: Any) -> httpx2.Client:
    """An SDK's `http_client`. It takes the settings of `Transport`."""
    return httpx2.Client(transport=Transport(**settings), **_DEFAULTS)


def async_client(**settings: Any) -> httpx2.AsyncClient:
    """An async SDK's `http_client`. It takes the settings of `AsyncTransport`."""
    return httpx2.AsyncClient(transport=AsyncTransport(**settings), **_DEFAULTS)
