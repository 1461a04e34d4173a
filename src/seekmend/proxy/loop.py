"""One serving process: its event loop and its signals."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from seekmend.proxy.observer import Board, Observer
from seekmend.proxy.server import serving
from seekmend.proxy.settings import ProxySettings
from seekmend.proxy.store_watch import watch_store
from seekmend.proxy.terminal import Terminal
from seekmend.store import is_remote

T = TypeVar("T")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_REUSED_BYTES = 4 * 2**20


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def _tune_memory() -> None:
    # Traffic makes few cycles, so the collector need not walk the modules again and again.
    # Errors do make some, so a full collection must still come now and then.
    gc.freeze()
    gc.set_threshold(5000, 4, 2)
    # glibc would hand each long body's pages back to the kernel, and fault them in again for the
    # next. Freeing one large block raises its threshold for that: see M_MMAP_THRESHOLD.
    bytes(_REUSED_BYTES)


async def serve_until_stopped(
    settings: ProxySettings,
    listener: socket.socket,
    greeting: str = "",
    *,
    board: Board | None = None,
    signals: tuple[signal.Signals, ...] = STOP_SIGNALS,
) -> None:
    """The first signal lets open requests end, and the second does not wait."""
    loop, task, terminal = asyncio.get_running_loop(), asyncio.current_task(), Terminal()
    stopping = asyncio.Event()

    def stop() -> None:
        if stopping.is_set() and task:
            task.cancel()
        stopping.set()

    for number in signals:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    observer = Observer(settings, terminal=terminal, board=board)
    with suppress(asyncio.CancelledError):
        async with serving(settings, observer=observer, listener=listener) as proxy:
            _tune_memory()
            if greeting:
                print(greeting, file=sys.stderr)
            remote = is_remote(settings.state) and not settings.options.observe
            watch = asyncio.create_task(watch_store(proxy.store, terminal.say, is_remote=remote))
            await stopping.wait()
            watch.cancel()
            if proxy.store.trouble():
                terminal.say("The store is still failing. Reasoning held in memory may be lost.")
            if proxy.open:
                terminal.say(f"Open requests: {proxy.open}. Signal again to cut them off.")
