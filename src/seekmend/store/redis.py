"""The store that replicas share: Redis or Valkey, one server or a cluster.

Each call is one script, so it is atomic and takes one round trip. A value is stored under each
of its keys: the server evicts keys one by one, and a script may touch only keys that it is given.
"""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from seekmend.core.errors import InputError
from seekmend.core.redact import public_url
from seekmend.store.backlog import Backlog
from seekmend.store.base import FORMAT, Busy, Stats, StoreError, agreed, lag

PREFIX = f"seekmend:{FORMAT}:"
SCOPE_BYTES = 4
TIMEOUT_SECONDS = 1.0
PAUSE_SECONDS = 0.5
#: After an outage, the other replicas need this long to notice its end and write what they held.
SETTLING_SECONDS = 3.0

# A value is stored behind "=", and "?" marks an ambiguous key. ARGV[1] is the life to give a key,
# in milliseconds. It is a little over the ttl, so that not every read has to renew it.
GET = """
local found = {}
for i, key in ipairs(KEYS) do
    found[i] = redis.call('GET', key)
    if found[i] and redis.call('PTTL', key) < tonumber(ARGV[2]) then
        redis.call('PEXPIRE', key, ARGV[1])
    end
end
return found"""
PUT = """
for _, key in ipairs(KEYS) do
    local held = redis.call('GET', key)
    redis.call('SET', key, (not held or held == ARGV[2]) and ARGV[2] or '?', 'PX', ARGV[1])
end"""

# The server's and the library's own texts can quote the URL or a value, so none is passed on.
TROUBLES: tuple[tuple[type[Exception], str], ...] = (
    (exceptions.AuthenticationError, "refused the user name or password"),
    (exceptions.NoPermissionError, "does not allow this user the commands or keys it needs"),
    (exceptions.OutOfMemoryError, "is full: give it a maxmemory-policy such as volatile-lru"),
    (exceptions.ReadOnlyError, "is a read-only replica"),
    (exceptions.ClusterDownError, "is a cluster that is down"),
    (exceptions.TimeoutError, "does not answer"),
    (exceptions.ResponseError, "refused a command"),
)


class RedisStore:
    def __init__(self, url: str, ttl: float) -> None:
        _check_url(url)
        self._url = url
        self._location = public_url(url)
        self._ttl = ttl
        self._renew_below = math.ceil(ttl * 1000)
        self._life = math.ceil((ttl + lag(ttl)) * 1000)
        self._client: Any = None  # Redis or RedisCluster, whichever the server turns out to be
        self._trouble = ""
        self._retry_at = 0.0
        self._backlog = Backlog(self._write_late, ttl)
        self._refusal = ""
        self._settled_at = 0.0

    def get(self, keys: Sequence[bytes], *, wait: bool) -> dict[bytes, bytes]:
        if not keys:
            return {}
        held = self._backlog.unwritten.look_up(keys)
        try:
            with self._connected(wait) as client:
                stored = self._evaluate(client, GET, keys, self._renew_below)
        except StoreError:
            if not held:
                raise
            stored = []
        found = {key: text[1:] if text.startswith(b"=") else None for key, text in stored if text}
        return agreed(found, held)

    def put(self, keys: Sequence[bytes], value: bytes, *, wait: bool) -> None:
        try:
            if keys:
                self._write(keys, value, wait)
        except StoreError as error:
            self._refusal = str(error)
            self._backlog.add(keys, value)
            raise

    def edition(self) -> None:
        return None

    def is_behind(self) -> bool:
        return bool(self._trouble) or time.monotonic() < self._settled_at

    def trouble(self) -> str:
        return self._trouble or ("" if self._backlog.unwritten.is_empty() else self._refusal)

    def stats(self) -> Stats:
        entries = size = 0
        limits = []
        with self._connected(wait=True) as client:
            for server in _primaries(client):
                limits.append(int(server.info("memory").get("maxmemory", 0)))
                lengths: dict[bytes, int] = {}  # a scan may name a key twice
                for names in _our_keys(server):
                    lengths.update(zip(names, _for_each(server, "STRLEN", names), strict=True))
                entries += len(lengths)
                size += sum(lengths.values())
        max_bytes = sum(limits) if all(limits) else None
        return Stats(entries, size, max_bytes, self._ttl, self._location)

    def clear(self) -> None:
        self._backlog.forget()
        with self._connected(wait=True) as client:
            for server in _primaries(client):
                for names in _our_keys(server):
                    _for_each(server, "UNLINK", names)

    def close(self) -> None:
        self._backlog.forget()
        client, self._client = self._client, None
        if client is not None:
            client.close()

    def _write(self, keys: Sequence[bytes], value: bytes | None, wait: bool = True) -> None:
        with self._connected(wait) as client:
            self._evaluate(client, PUT, keys, b"?" if value is None else b"=" + value)

    def _write_late(self, keys: Sequence[bytes], value: bytes | None) -> None:
        self._unsettle()
        self._write(keys, value)

    def _unsettle(self) -> None:
        self._settled_at = time.monotonic() + SETTLING_SECONDS

    def _evaluate(
        self, client: Any, script: str, keys: Sequence[bytes], argument: bytes | int
    ) -> list[tuple[bytes, bytes | None]]:
        """Run a script on the keys, and pair them with what it returns."""
        # A cluster runs a script on one slot. The keys of one request share a scope, and so one.
        groups: defaultdict[bytes, list[bytes]] = defaultdict(list)
        clustered = isinstance(client, redis.RedisCluster)
        for key in keys:
            groups[key[:SCOPE_BYTES] if clustered else b""].append(key)
        results: list[tuple[bytes, bytes | None]] = []
        for group in groups.values():
            names = [f"{PREFIX}{{{k[:SCOPE_BYTES].hex()}}}{k[SCOPE_BYTES:].hex()}" for k in group]
            # EVAL, not EVALSHA, which costs two more round trips after a server's restart.
            returned = client.eval(script, len(names), *names, self._life, argument)
            results += zip(group, returned or (), strict=False)
        return results

    @contextmanager
    def _connected(self, wait: bool) -> Iterator[Any]:
        if (trouble := self._trouble) and time.monotonic() < self._retry_at:
            raise StoreError(trouble)
        if not wait:
            raise Busy
        if self._trouble:
            # This call finds out whether the server is back. The others do not wait for it.
            self._retry_at = time.monotonic() + TIMEOUT_SECONDS
        try:
            # Threads that start together may each connect. One client stays, and none has waited.
            client = self._client = self._client or _connect(self._url)
            yield client
        except Exception as error:  # redis-py lets OSError, ValueError and others through too
            trouble = f"the store {self._location} {_describe(error)}"
            if type(error) in (exceptions.OutOfMemoryError, exceptions.ResponseError):
                # A server that refuses writes still serves reads.
                self._trouble, self._retry_at = "", 0.0
            else:
                self._trouble, self._retry_at = trouble, time.monotonic() + PAUSE_SECONDS
                # After a failover the URL may lead to another server. A cluster's client follows
                # one by itself, for as long as it can reach any node.
                lost = isinstance(error, exceptions.RedisClusterException)
                if lost or not isinstance(self._client, redis.RedisCluster):
                    self._client = None
            self._unsettle()
            raise StoreError(trouble) from None
        if self._trouble:
            self._unsettle()
            self._trouble, self._retry_at = "", 0.0


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        # An unescaped password can end the host early, and its rest would be shown as the path.
        sound = parts.hostname and re.fullmatch(r"/?\d*", parts.path)
        if sound and "@" not in parts.query + parts.fragment:
            redis.ConnectionPool.from_url(url).make_connection()  # opens no socket
            return
    except (ValueError, TypeError, exceptions.RedisError):
        pass
    raise InputError(
        "the store's URL must be redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB][?OPTION=VALUE], "
        "with options that redis-py knows and the password percent-encoded"
    )


def _connect(url: str) -> Any:
    settings: dict[str, Any] = {
        "socket_timeout": TIMEOUT_SECONDS,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "socket_keepalive": True,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
    }
    client = redis.Redis.from_url(url, **settings)
    try:
        client.execute_command("CLUSTER INFO")  # type: ignore[no-untyped-call]
    except exceptions.ResponseError:
        return client
    client.close()
    return redis.RedisCluster.from_url(url, require_full_coverage=False, **settings)


def _describe(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "has a certificate that is not trusted: name its CA with ?ssl_ca_certs=FILE"
    return next((text for kind, text in TROUBLES if isinstance(error, kind)), "cannot be reached")


def _primaries(client: Any) -> list[Any]:
    if isinstance(client, redis.Redis):
        return [client]
    return [client.get_redis_connection(node) for node in client.get_primaries()]


def _our_keys(server: Any) -> Iterator[list[bytes]]:
    cursor = None
    while cursor != 0:
        cursor, names = server.scan(cursor or 0, match=f"{PREFIX}{{*", count=1000)
        yield names


def _for_each(server: Any, command: str, names: Iterable[bytes]) -> list[int]:
    pipeline = server.pipeline(transaction=False)
    for name in names:
        pipeline.execute_command(command, name)
    return list(pipeline.execute())
