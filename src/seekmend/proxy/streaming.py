"""A streamed reply on its way through the exchange to the client."""

from seekmend.core.exchange import Exchange
from seekmend.core.streams.failures import KEEP_ALIVE
from seekmend.core.streams.stream import Close
from seekmend.proxy.http.client_side import Client
from seekmend.proxy.http.codings import BodyError
from seekmend.proxy.http.upstream_side import Source

KEEP_ALIVE_SECONDS = 1.0


class Stream:
    __slots__ = ("_client", "_exchange", "_holding", "_source", "_unsent")

    def __init__(self, client: Client, source: Source, exchange: Exchange) -> None:
        self._client = client
        self._source = source
        self._exchange = exchange
        #: Bytes that wait for the store, or that go out together with the body's end.
        self._unsent = b""
        #: Seconds since the client last got anything, while a call is held back.
        self._holding: float | None = None

    async def send(self) -> None:
        client, exchange = self._client, self._exchange
        how: Close = "closed"
        client.on_tick = self._keep_alive
        try:
            await self._pass_on()
        except TimeoutError:
            how = "stalled"
        except (ConnectionError, BodyError):
            how = "dropped"
        finally:
            client.on_tick = None
        last = self._unsent + exchange.close(how)
        if exchange.due:
            await exchange.remember()
        if how != "closed" and not exchange.ends_clearly:
            client.write(last)
            raise ConnectionResetError  # the client has to see that its reply was cut
        client.end(last)

    async def _pass_on(self) -> None:
        client, source, exchange = self._client, self._source, self._exchange
        while not (source.complete or exchange.finished):
            if self._unsent or not source.has_arrived():  # or else the head goes with that
                client.write(self._unsent)
                self._unsent = b""
            await client.drain()
            await source.pour(self._take)
            if exchange.due:
                await exchange.remember()
        if not exchange.finished and (piece := source.arrived()):
            self._unsent += exchange.feed(piece)

    def _take(self, piece: bytes) -> bool:
        exchange = self._exchange
        data = exchange.feed(piece)
        if exchange.due or exchange.finished:
            self._unsent = data
            return False
        self._holding = None if data else self._holding or 0.0
        return self._client.write(data)

    def _keep_alive(self, seconds: float) -> None:
        if self._holding is not None:
            self._holding += seconds
            if self._holding >= KEEP_ALIVE_SECONDS:
                self._holding = 0.0
                self._client.write(KEEP_ALIVE)
