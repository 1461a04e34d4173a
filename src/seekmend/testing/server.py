"""The fake on a loopback socket, served from a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Self

from aiohttp import web

from seekmend.testing.answer import new_id
from seekmend.testing.refusal import Refusal
from seekmend.testing.script import Request, Script
from seekmend.testing.service import CONTEXT_LIMIT, JSON, Response, Service, refused

MAX_BODY_BYTES = 48 * 2**20
SLOW_PACE = 0.05


class FakeDeepSeek(Service):
    """Use it in `with` or `async with`; `url` is the base URL while it runs.

    An exception in a script answers that request with a 500, and is raised when the block ends.
    """

    def __init__(
        self,
        script: Script = (),
        *,
        faults: Iterable[str] = (),
        api_key: str | None = None,
        recall: bool = False,
        extra_models: Iterable[str] = (),
        context_limit: int = CONTEXT_LIMIT,
        pace: float = 0,
        port: int = 0,
        on_answered: Callable[[Request], None] | None = None,
    ) -> None:
        super().__init__(
            script,
            faults=faults,
            api_key=api_key,
            recall=recall,
            extra_models=extra_models,
            context_limit=context_limit,
        )
        #: Seconds to wait before each event.
        self.pace = pace
        self.port = port
        #: Everything received, in order of arrival.
        self.requests: list[Request] = []
        self._on_answered = on_answered
        self._crash: BaseException | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        # Connections queue on the socket from here on, so nothing has to wait for the thread.
        listener = socket.create_server(("127.0.0.1", self.port), backlog=1024)
        self.port = listener.getsockname()[1]
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(listener)], name="fake-deepseek", daemon=True
        )
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set_result(None)
        self._thread.join()
        if self._crash:
            raise self._crash

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.__exit__)

    async def _serve(self, listener: socket.socket) -> None:
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        await asyncio.wrap_future(self._stop)
        await runner.cleanup()

    async def _handle(self, incoming: web.BaseRequest) -> web.StreamResponse:
        request = Request(incoming.method, incoming.path, incoming.query_string, incoming.headers)
        response = await self._response(incoming, request)
        request.status = response.status
        if self._on_answered:
            self._on_answered(request)
        headers = {"content-type": response.content_type, "x-ds-trace-id": new_id()}
        outgoing = web.StreamResponse(status=response.status, headers=headers)
        outgoing.headers.update(response.headers)
        try:
            await self._send(incoming, outgoing, response)
        except ConnectionError:
            request.hung_up = True
        except asyncio.CancelledError:
            request.hung_up = True
            raise
        return outgoing

    async def _response(self, incoming: web.BaseRequest, request: Request) -> Response:
        if incoming.headers.get("expect", "").lower() == "100-continue":
            await incoming.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        try:
            request.body = await incoming.clone(client_max_size=MAX_BODY_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return refused(request, Refusal("Request body is larger than 48 MiB", 413))
        finally:
            self.requests.append(request)
        try:
            return self.respond(request)
        except BaseException as crash:  # pytest.fail() in a script is no Exception.
            self._crash = self._crash or crash
            return refused(request, Refusal(f"The fake's script raised {crash!r}", 500))

    async def _send(
        self, incoming: web.BaseRequest, outgoing: web.StreamResponse, response: Response
    ) -> None:
        faults = response.faults
        if "silent" in faults:
            await asyncio.Future()
        pace = self.pace or (SLOW_PACE if "slow" in faults else 0)
        if response.content_type == JSON and not faults:
            outgoing.content_length = sum(map(len, response.writes))
        await outgoing.prepare(incoming)
        for write in response.writes if incoming.method != "HEAD" else ():
            await asyncio.sleep(pace)
            await outgoing.write(write)
        if "stall" in faults:
            await asyncio.Future()
        if "reset" in faults and incoming.transport:
            incoming.transport.close()
