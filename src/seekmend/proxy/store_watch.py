"""Telling the user when the store stops working, and when it works again."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from seekmend.core.redact import printable
from seekmend.store import Store, StoreError, load

_SECONDS = 0.5
_NO_KEY = bytes(16)


async def watch_store(store: Store, say: Callable[[str], None], *, is_remote: bool) -> None:
    """A server is asked at once, which shows a wrong address and spares a request the wait."""
    was_failing, ask = False, is_remote
    while True:
        if ask:
            with suppress(StoreError):
                await load(store, [_NO_KEY])
        trouble = store.trouble()
        if trouble and not was_failing:
            say(f"Requests go on, but {printable(trouble)}.")
        elif was_failing and not trouble:
            say("The store works again.")
        was_failing = ask = bool(trouble)
        await asyncio.sleep(_SECONDS)
