"""Everything that the user can set about a proxy."""

from pathlib import Path

from msgspec import Struct

from seekmend.core.keys import key_variable
from seekmend.core.options import DEFAULT_PORT, Options
from seekmend.core.profiles import OFFICIAL_URL, Profile, is_loopback, profile_for
from seekmend.store.base import DEFAULT_TTL

#: Some relays send no headers until a whole answer is thought out.
HEADER_TIMEOUT_MS = 3_600_000
#: DeepSeek queues a request for up to 15 minutes, and a relay may drop its keep-alives.
IDLE_TIMEOUT_MS = 960_000


class ProxySettings(Struct, frozen=True, kw_only=True):
    upstream: str = OFFICIAL_URL
    #: None: the upstream's address decides.
    profile: Profile | None = None
    options: Options = Options()

    host: str = "127.0.0.1"
    #: 0 takes a free one.
    port: int = DEFAULT_PORT
    allow_hosts: tuple[str, ...] = ()
    access_token: str = ""
    workers: int = 1

    #: The variable that the user named for the upstream's key.
    api_key_env: str | None = None
    #: Never forward a client's key: it may be meant for another vendor.
    own_key_only: bool = False
    extra_headers: tuple[tuple[str, str], ...] = ()
    header_timeout_ms: int = HEADER_TIMEOUT_MS
    idle_timeout_ms: int = IDLE_TIMEOUT_MS

    state: str | None = None
    state_ttl_ms: int = int(DEFAULT_TTL * 1000)
    state_max_bytes: int | None = None
    diagnostics_log: Path | None = None
    prices: Path | None = None

    @property
    def exposed(self) -> bool:
        """Whether anyone but this machine's own programs may reach it."""
        return bool(self.allow_hosts) or not is_loopback(self.host)

    @property
    def profile_in_force(self) -> Profile:
        return self.profile or profile_for(self.upstream)

    @property
    def key_variable(self) -> str | None:
        return key_variable(self.upstream, self.api_key_env)
