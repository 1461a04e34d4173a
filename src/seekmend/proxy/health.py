"""`GET /health`."""

import asyncio
import os
from typing import Any

from seekmend import __version__
from seekmend.core.profiles import Profile
from seekmend.core.redact import public_url, without_keys
from seekmend.proxy.settings import ProxySettings
from seekmend.store import Store, StoreError

#: The mode is spelt as deepseek-compat-kit spells it.
ALIVE = {"ok": True, "name": "seekmend", "mode": "proxy-alpha"}
#: The most keys that fit into a byte limit; each takes at least this much.
_ENTRY_BYTES = 64
#: Counting may take up to this share of the time, however often it is asked for.
_COUNTING_SHARE = 0.05
_SLOW_SECONDS = 0.02


class Health:
    def __init__(self, settings: ProxySettings, profile: Profile, store: Store) -> None:
        variable = settings.key_variable
        self._store = store
        self._ttl_ms = settings.state_ttl_ms
        self._state: dict[str, Any] = {}
        self._good_until = 0.0
        self._counting = asyncio.Lock()
        self._settled = ALIVE | {
            "version": __version__,
            "upstream": without_keys(public_url(settings.upstream)),
            "profile": profile.name,
            "upstream_api_key_env": variable,
            "upstream_api_key_present": bool(variable and os.environ.get(variable)),
            "upstream_response_timeout_ms": settings.header_timeout_ms,
            "idle_timeout_ms": settings.idle_timeout_ms,
            "upstream_extra_header_names": [name.lower() for name, _ in settings.extra_headers],
        }

    async def report(self) -> dict[str, Any]:
        clock = asyncio.get_running_loop().time
        async with self._counting:
            start = clock()
            if start >= self._good_until:
                self._state = await asyncio.to_thread(self._count)
                spent = clock() - start
                self._good_until = start + spent / _COUNTING_SHARE * (spent > _SLOW_SECONDS)
        state = self._state | {"ok": False} if self._store.trouble() else self._state
        return self._settled | {"reasoning_state": state}

    def _count(self) -> dict[str, Any]:
        state = {"ok": False, "cache_entries": 0, "max_entries": None, "ttl_ms": self._ttl_ms}
        try:
            stats = self._store.stats()
        except StoreError:
            return state
        return state | {
            "ok": True,
            "cache_entries": stats.entries,
            "max_entries": stats.max_bytes and stats.max_bytes // _ENTRY_BYTES,
            "bytes": stats.bytes,
            "max_bytes": stats.max_bytes,
        }
