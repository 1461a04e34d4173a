"""`--workers`: several processes on one socket. The parent holds the page and the metrics."""

import asyncio
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections import deque
from collections.abc import Mapping
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from threading import Lock, Thread

from seekmend.core.tracking import Event
from seekmend.proxy.loop import STOP_SIGNALS, run_loop, serve_until_stopped
from seekmend.proxy.observer import Page
from seekmend.proxy.pages import Pages
from seekmend.proxy.settings import ProxySettings

SEND_SECONDS = 0.25
RESTART_SECONDS = 0.5
_MAX_UNSENT = 50_000


class ParentBoard:
    """A worker's end of the pipe to the parent."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._lock = Lock()
        self._unsent: deque[Event] = deque(maxlen=_MAX_UNSENT)
        Thread(target=self._keep_sending, daemon=True).start()

    def add(self, event: Event) -> None:
        self._unsent.append(event)

    async def get(self, path: str, query: Mapping[str, str]) -> Page | None:
        return await asyncio.to_thread(self._ask, (path, query))

    def _ask(self, question: tuple[str, Mapping[str, str]] | None) -> Page | None:
        with self._lock:
            self._pipe.send(([self._unsent.popleft() for _ in range(len(self._unsent))], question))
            page: Page | None = self._pipe.recv()
            return page

    def _keep_sending(self) -> None:
        with suppress(OSError, EOFError):
            while True:
                time.sleep(SEND_SECONDS)
                self._ask(None)
        os.kill(os.getpid(), signal.SIGTERM)  # the parent is gone


def _work(settings: ProxySettings, listener: socket.socket, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes Ctrl-C on, once
    board = ParentBoard(pipe)
    run_loop(serve_until_stopped(settings, listener, board=board, signals=(signal.SIGTERM,)))


def supervise(settings: ProxySettings, listener: socket.socket) -> None:
    """Keep the workers running until a signal comes, and answer their questions."""
    pages = Pages(settings.prices, covers=f"all {settings.workers} workers of this proxy")
    context = multiprocessing.get_context("spawn")
    workers: dict[Connection, BaseProcess] = {}
    stopping = False

    def start() -> None:
        ours, theirs = context.Pipe()
        with closing(theirs):
            workers[ours] = context.Process(target=_work, args=(settings, listener, theirs))
            workers[ours].start()

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        listener.close()
        for worker in workers.values():
            worker.terminate()

    for _ in range(settings.workers):
        start()
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    while workers:
        ready = wait(list(workers))
        for pipe in [each for each in workers if each in ready]:
            try:
                events, question = pipe.recv()
                for event in events:
                    pages.add(event)
                pipe.send(pages.get(*question) if question else None)
            except (OSError, EOFError):
                workers.pop(pipe).join()
                pipe.close()
                if not stopping:
                    print("seekmend: a worker ended, and is replaced", file=sys.stderr)
                    time.sleep(RESTART_SECONDS)
                if not stopping:
                    start()
