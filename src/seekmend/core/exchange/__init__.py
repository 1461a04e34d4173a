"""One request's whole life: restore, mend, send, retry, scan the reply, remember.

The proxy and the SDK transport only move bytes. Each gives an `Exchange` a `Port` through which
it reaches the store and the upstream, so every decision is made here, once.
"""

from seekmend.core.exchange.exchange import INLINE_BYTES, Exchange, Whole
from seekmend.core.exchange.host import Host
from seekmend.core.exchange.port import Head, Port, UpstreamError

__all__ = ["INLINE_BYTES", "Exchange", "Head", "Host", "Port", "UpstreamError", "Whole"]
