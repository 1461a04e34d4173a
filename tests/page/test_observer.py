import asyncio

import pytest

from seekmend.core.exchange import INLINE_BYTES
from seekmend.core.record import Record
from seekmend.proxy.observer import Observer
from seekmend.proxy.settings import ProxySettings


class Screen:
    """Stands for the terminal and the board."""

    def __init__(self):
        self.added, self.shown, self.writes = [], [], []
        self.add, self.show, self.say = self.added.append, self.shown.extend, pytest.fail
        self.written = asyncio.Event()

    def flush(self):
        if self.shown:
            self.writes.append([event.model for event in self.shown])
            self.shown.clear()
            self.written.set()


def observed(sizes):
    screen = Screen()
    observer = Observer(ProxySettings(upstream="http://127.0.0.1:9"), terminal=screen, board=screen)
    for number, size in enumerate(sizes):
        observer.observe(Record(1.0, "/", "chat", b"scope", model=str(number)), size)
    return observer, screen


def test_long_bodies_are_let_go_at_once_and_their_lines_are_printed_together():
    async def run():
        observer, screen = observed([INLINE_BYTES - 1] * 3)
        assert (len(screen.added), screen.writes) == (3, [])
        await screen.written.wait()
        assert screen.writes == [["0", "1", "2"]]
        await observer.close()

    asyncio.run(run())


def test_requests_keep_their_order_around_one_that_takes_a_thread():
    async def run():
        observer, screen = observed([1, INLINE_BYTES, 1, INLINE_BYTES, 1])
        await observer.close()
        assert [event.model for event in screen.added] == list("01234")
        assert [model for write in screen.writes for model in write] == list("01234")

    asyncio.run(run())
