"""Noticing silent replies with one timer, where a timeout on each read would cost one a chunk."""

import asyncio

from aiohttp import web

from seekmend.proxy.direct import Source

KEEP_ALIVE_SECONDS = 1.0


class Flow:
    """One reply on its way from the upstream to the client."""

    __slots__ = ("holding", "quiet", "request", "source")

    def __init__(self, request: web.BaseRequest, source: Source) -> None:
        self.request = request
        self.source = source
        #: Ticks since a chunk came. The mover sets it back to 0.
        self.quiet = 0
        #: Ticks since the mover last had bytes to pass on, counted from 1; 0 while none are held.
        self.holding = 0

    def keep_alive(self) -> None:
        """Show the client that the reply goes on, where its format has a way to."""


class Silence:
    def __init__(self, idle_seconds: float) -> None:
        self.seconds = idle_seconds
        self.flows: set[Flow] = set()
        self._tick = min(KEEP_ALIVE_SECONDS / 2, idle_seconds / 5)

    async def watch(self) -> None:
        limit, between = self.seconds / self._tick, KEEP_ALIVE_SECONDS / self._tick
        while True:
            await asyncio.sleep(self._tick)
            for flow in self.flows:
                flow.quiet += 1
                transport = flow.request.transport
                if transport and transport.get_write_buffer_size():
                    if flow.quiet > limit:  # it is the client that has stopped reading
                        transport.abort()
                elif flow.quiet > limit:
                    flow.source.content.set_exception(TimeoutError())
                    flow.source.close()
                elif flow.holding:
                    flow.holding += 1
                    if flow.holding > between:
                        flow.holding = 1
                        flow.keep_alive()
