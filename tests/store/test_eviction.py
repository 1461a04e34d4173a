"""The size limit, in the stores that keep it themselves."""

import pytest

from tests.store.helpers import eventually, get, key, put

LIMIT = 300_000


@pytest.fixture(params=["memory", "sqlite"])
def store(request, opened, path):
    return opened("memory" if request.param == "memory" else path, max_bytes=LIMIT)


def text(n):
    return b"%05d" % n * 600


def test_the_least_recently_used_go_first_and_ambiguity_last(store):
    put(store, "in use", b"kept")
    put(store, "ambiguous", b"first")
    put(store, "ambiguous", b"second")
    for n in range(400):
        store.put([key(n), key(-n - 1)], text(n), wait=True)
        assert get(store, "in use") == b"kept"
    eventually(lambda: store.stats().bytes <= LIMIT * 1.1)
    kept = [n for n in range(400) if get(store, n)]
    assert len(kept) > 40 and kept[0] > 200 and kept[-1] == 399
    assert all(get(store, n) == text(n) for n in kept)
    put(store, "ambiguous", b"first")
    assert get(store, "ambiguous") is None


def test_ambiguous_keys_cannot_crowd_out_every_value(store):
    for start in range(0, 12_000, 100):
        for value in (b"first", b"second"):
            store.put([key(n) for n in range(start, start + 100)], value, wait=True)
    for n in range(10):
        put(store, ("new", n), text(n))
    eventually(lambda: store.stats().bytes <= LIMIT * 1.1)
    assert get(store, ("new", 9)) == text(9)


def test_a_value_too_large_is_a_miss_and_evicts_nothing(store):
    put(store, "small", b"kept")
    put(store, "reused", b"first")
    store.put([key("large"), key("reused")], b"x" * LIMIT, wait=True)
    assert [get(store, name) for name in ("small", "large", "reused")] == [b"kept", None, None]


def test_a_value_is_kept_once(store):
    store.put([key(n) for n in range(5)], b"x" * 50_000, wait=True)
    store.put([key(n) for n in range(5)], bytes(bytearray(b"x" * 50_000)), wait=True)
    assert 50_000 < store.stats().bytes < 75_000
