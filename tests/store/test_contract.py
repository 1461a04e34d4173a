"""What every store promises."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from seekmend.store import Busy, load, open_store, save
from tests.store.helpers import child, finish, get, go, key, put

SHARED = ["sqlite", "redis", "tls", "cluster"]
between_processes = pytest.mark.parametrize("location", SHARED, indirect=True)


@pytest.fixture(params=["memory", *SHARED])
def location(request, path):
    if request.param in ("memory", "sqlite"):
        return "memory" if request.param == "memory" else path
    url = request.getfixturevalue(f"{request.param}_url")
    with closing(open_store(url)) as store:
        store.clear()
    return url


@pytest.fixture
def store(opened, location):
    return opened(location)


@pytest.mark.parametrize("size", [0, 1, 300, 3_000_000])
def test_a_value_comes_back_under_each_of_its_keys(store, size):
    value = random.Random(size).randbytes(size)
    store.put([key(1), key(2), key(1)], value, wait=True)
    assert store.get([key(1), key(3), key(2), key(2)], wait=True) == {key(1): value, key(2): value}
    assert store.stats().entries == 2


def test_no_keys_is_no_work(store):
    store.put([], b"x", wait=False)
    assert store.get([], wait=False) == {}


def test_no_value_is_taken_for_a_marker(store):
    for value in (b"?", b"=", b"\0"):
        put(store, value, value)
        assert get(store, value) == value


def test_a_second_value_makes_only_that_key_a_lasting_miss(store):
    keys = [key(n) for n in range(20)]
    store.put(keys, b"first", wait=True)
    assert len(store.get(keys, wait=True)) == 20
    store.put([key(0), key("new")], b"second", wait=True)
    assert store.get(keys, wait=True) == dict.fromkeys(keys[1:], b"first")
    assert get(store, "new") == b"second"
    for value in (b"first", b"second", b"third"):
        put(store, 0, value)
        assert get(store, 0) is None


def test_random_calls_agree_with_a_dictionary(store):
    chance = random.Random(1)
    model = {}
    keys = [key(n, scope=b"sc%02d" % (n % 3)) for n in range(200)]
    for _ in range(150):
        value = chance.choice([b"", b"a", b"a", b"a", b"b" * 5000])
        chosen = chance.sample(keys, 2)
        store.put(chosen, value, wait=True)
        model |= {k: value if model.get(k, value) == value else None for k in chosen}
        asked = chance.sample(keys, chance.randrange(1, 40))
        assert store.get(asked, wait=True) == {
            k: model[k] for k in asked if model.get(k) is not None
        }


def test_thousands_of_keys_in_one_call(store):
    keys = [key(n) for n in range(12_000)]
    store.put(keys[::2], b"x", wait=True)
    assert store.get(keys, wait=True) == dict.fromkeys(keys[::2], b"x")


def test_age_counts_from_the_last_use(opened, location):
    store = opened(location, ttl=1)
    for name in ("idle", "used", "idle twice", "used twice"):
        put(store, name, b"first")
    for name in ("idle twice", "used twice"):
        put(store, name, b"second")
    for _ in range(13):
        time.sleep(0.1)
        assert get(store, "used") == b"first"
        assert get(store, "used twice") is None
    assert get(store, "idle") is None
    for name in ("idle", "idle twice", "used twice"):
        put(store, name, b"third")
    assert [get(store, n) for n in ("idle", "idle twice", "used twice")] == [b"third"] * 2 + [None]


def test_clear_forgets_values_and_ambiguity(store):
    keys = [key(n, scope=b"%04d" % n) for n in range(30)]
    store.put(keys, b"x" * 1000, wait=True)
    store.put(keys[:1], b"y", wait=True)
    assert len(store.get(keys, wait=True)) == 29
    stats = store.stats()
    assert (stats.entries, stats.format) == (30, 1) and stats.bytes > 1000
    store.clear()
    assert store.stats().entries == 0
    assert store.get(keys, wait=True) == {}
    store.put(keys[:1], b"z", wait=True)
    assert store.get(keys, wait=True) == {keys[0]: b"z"}


def test_threads_share_a_store(store):
    def work(worker):
        for n in range(40):
            try:
                store.put([key((worker, n)), key(n)], b"%d" % worker, wait=False)
            except Busy:
                store.put([key((worker, n)), key(n)], b"%d" % worker, wait=True)
            assert get(store, (worker, n)) == b"%d" % worker

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert store.get([key(n) for n in range(40)], wait=True) == {}


async def test_an_event_loop_saves_and_loads(store):
    for name, value in (("small", b"x"), ("large", b"x" * 2**20)):
        await save(store, [key(name)], value)
        assert await load(store, [key(name), key("absent")]) == {key(name): value}


@between_processes
def test_processes_that_start_together_agree(store, location):
    code = """
for n in range(100):
    store.put([key(n), key(({0}, n))], b"{0}", wait=True)
    put(store, ("same", n), b"same")
"""
    finish(*(child(location, code.format(worker)) for worker in range(3)))
    for n in range(100):
        names = [n, ("same", n), (0, n), (1, n), (2, n)]
        assert [get(store, name) for name in names] == [None, b"same", b"0", b"1", b"2"]


@between_processes
def test_another_writer_is_seen_at_once(store, opened, location):
    other = opened(location)
    keys = [key(n) for n in range(20)]
    assert store.get(keys, wait=True) == {}
    other.put(keys, b"first", wait=True)
    assert len(store.get(keys, wait=True)) == 20
    put(other, 0, b"second")
    assert list(store.get(keys, wait=True)) == keys[1:]
    other.clear()
    assert store.get(keys, wait=True) == {}


@between_processes
def test_what_was_put_survives_kill_9(store, location):
    code = "for n in range(10**6): put(store, n, b'%d' % n * 500); print(n, flush=True)"
    with child(location, code) as writer:
        go(writer)
        done = [int(writer.stdout.readline()) for _ in range(300)]
        writer.kill()
        done += map(int, writer.stdout.read().split("\n")[:-1])
    assert store.get([key(n) for n in done], wait=True) == {key(n): b"%d" % n * 500 for n in done}
