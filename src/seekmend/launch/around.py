"""The proxy, for exactly as long as one command runs."""

import asyncio
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from logging.handlers import MemoryHandler
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from seekmend.launch.child import run_child
from seekmend.launch.pointing import point_at_proxy
from seekmend.launch.summary import Summary
from seekmend.proxy.observer import Observer
from seekmend.proxy.server import serving
from seekmend.proxy.settings import ProxySettings

#: How long to wait for requests of processes that the command left behind.
GRACE_SECONDS = 2


async def run_with_proxy(
    words: Sequence[str], settings: ProxySettings, model: str, summary: Summary
) -> int:
    """The command's exit code."""
    settings = replace(settings, port=0, own_key_only=True)
    with (
        _held_warnings(),
        TemporaryDirectory(prefix="seekmend-") as scratch,
        suppress(TimeoutError),
    ):
        async with (
            asyncio.timeout(None) as grace,
            serving(settings, observer=Observer(settings, board=summary)) as proxy,
        ):
            call = point_at_proxy(words, os.environ, Path(scratch), url=proxy.url, model=model)
            code = await run_child(call.words, call.env)
            grace.reschedule(asyncio.get_running_loop().time() + GRACE_SECONDS)
    return code


@contextmanager
def _held_warnings() -> Iterator[None]:
    """A line written now would land in the middle of the command's screen."""
    held = MemoryHandler(10_000, flushLevel=logging.CRITICAL + 1, target=logging.StreamHandler())
    logging.root.addHandler(held)
    try:
        yield
    finally:
        logging.root.removeHandler(held)
        held.close()
