"""What the exchanges with one upstream share."""

from functools import lru_cache, partial

import msgspec
from msgspec import Struct

from seekmend.core.catalog import codes_off
from seekmend.core.findings import Code
from seekmend.core.options import Options
from seekmend.core.profiles import Profile
from seekmend.core.reasoning.lately import Lately
from seekmend.core.reasoning.memory import scope_of
from seekmend.core.request.reader import Reader

MAX_LEARNT_MODELS = 256
_MAX_FRESH_SECONDS = 60.0


class _Named(Struct):
    model: object = None


_named = msgspec.json.Decoder(_Named).decode


class Host:
    def __init__(self, address: str, profile: Profile, options: Options, ttl: float) -> None:
        """`address` is `routes.service_address`. `ttl` is the store's, in seconds."""
        self.profile = profile
        self.options = options
        self.reader = Reader(profile, options)
        self.scope = lru_cache(1024)(partial(scope_of, address))
        self.lately = Lately(min(_MAX_FRESH_SECONDS, ttl / 4))
        self._off = codes_off(profile, options.ignore)
        self._off_by_model: dict[str, frozenset[str]] = {}

    def codes_off(self, body: bytes) -> frozenset[str]:
        if not self._off_by_model:
            return self._off
        return self._off_by_model.get(_model_in(body), self._off)

    def learn(self, body: bytes, causes: list[Code]) -> bool:
        """Switch on the rules of DeepSeek's own host that this host has just shown to share."""
        off = self.codes_off(body)
        shared = {code.name for code in causes if code.official_only} - self.options.ignore
        if not shared & off:
            return False
        if len(self._off_by_model) >= MAX_LEARNT_MODELS:
            self._off_by_model.clear()
        self._off_by_model[_model_in(body)] = off - shared
        return True


def _model_in(body: bytes) -> str:
    try:
        return str(_named(body).model)[:200]
    except (ValueError, RecursionError):
        return ""
