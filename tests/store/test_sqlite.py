import os
import random
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from seekmend.core.errors import InputError
from seekmend.store import Busy, StoreError, open_store
from tests.store.helpers import child, eventually, finish, get, key, put

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and limits")


def sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def fill(path, count=200):
    with closing(open_store(str(path))) as store:
        for n in range(count):
            put(store, n, b"private %d " % n * 50)


def on_disk(path):
    return b"".join(file.read_bytes() for file in sorted(path.parent.iterdir()))


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


def test_nothing_is_created_or_started_before_use(opened, path):
    threads = set(threading.enumerate())
    store = opened(path)
    assert store.stats().entries == 0
    store.clear()
    assert not path.parent.exists()
    assert set(threading.enumerate()) <= threads
    put(store, 1, b"x")
    store.close()
    assert set(threading.enumerate()) <= threads


def test_only_opening_and_big_writes_leave_the_event_loop(opened, path):
    store = opened(path)
    with pytest.raises(Busy):
        store.get([key(1)], wait=False)
    put(store, 1, b"x")
    with pytest.raises(Busy):
        store.put([key(2)], b"x" * 2**20, wait=False)
    for n in range(1000):  # upkeep may hold the lock for a moment
        with suppress(Busy):
            store.put([key(3)], b"y", wait=False)
            assert store.get([key(2), key(3)], wait=False) == {key(3): b"y"}
            return
        time.sleep(n / 1e5)
    pytest.fail("never inline")


@posix
def test_only_the_owner_can_read_it(opened, path):
    put(opened(path), 1, b"x")
    assert path.parent.stat().st_mode & 0o777 == 0o700
    modes = {file.name: file.stat().st_mode & 0o777 for file in path.parent.iterdir()}
    assert modes == {f"state.db{end}": 0o600 for end in ("", "-wal", "-shm", "-lock", "-behind")}
    path.chmod(0o644)
    get(opened(path), 1)
    assert path.stat().st_mode & 0o777 == 0o600


def test_format_1_opens(opened, tmp_path):
    sql(tmp_path / "old.db", Path(__file__).with_name("format-1.sql").read_text())
    store = opened(tmp_path / "old.db", ttl=1e12)
    assert [get(store, name) for name in ("id", "history", "reused")] == [b"text", b"text", None]
    put(store, "reused", b"text")
    put(store, "new", b"more")
    assert [get(store, name) for name in ("reused", "new")] == [None, b"more"]


def test_a_newer_format_is_reported_and_left_alone(opened, path):
    fill(path)
    sql(path, "PRAGMA user_version = 2")
    before = on_disk(path)
    store = opened(path)
    for call in (lambda: get(store, 1), store.clear, store.stats, lambda: put(store, "a", b"x")):
        with pytest.raises(StoreError, match="format 2"):
            call()
    assert get(store, "a") == b"x"
    store.close()
    assert on_disk(path) == before


@pytest.mark.parametrize("content", [b"x", b"my notes\n" * 500, "DELETE", "WAL"])
def test_another_programs_file_is_refused_untouched(tmp_path, content):
    path = tmp_path / "theirs"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        sql(path, f"PRAGMA journal_mode = {content}; CREATE TABLE keys (a)")
    before = path.read_bytes()
    with pytest.raises(InputError, match="not a seekmend store"):
        open_store(str(path))
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


def test_an_empty_file_with_an_odd_name_becomes_a_store(opened, tmp_path):
    path = tmp_path / "状态 #1 %41 [a].db"
    path.touch()
    put(opened(path), 1, b"x")
    assert get(opened(path), 1) == b"x" and path.stat().st_size


def test_while_locked_it_reads_keeps_writes_and_writes_them_later(opened, path):
    store = opened(path)
    put(store, "old", b"old")
    put(store, "reused", b"first")
    with locked(path):
        with pytest.raises(Busy):
            store.put([key("new")], b"new", wait=False)
        with pytest.raises(StoreError, match="locked"):
            put(store, "new", b"new")
        with pytest.raises(StoreError, match="locked"):
            put(store, "reused", b"second")
        assert [get(store, name) for name in ("old", "new", "reused")] == [b"old", b"new", None]
        other = opened(path)
        assert get(other, "old") == b"old"
    eventually(lambda: get(other, "new") == b"new" and get(other, "reused") is None)


def test_what_waits_in_memory_is_bounded(opened, path):
    store = opened(path, max_bytes=100_000)
    put(store, "old", b"x")
    with locked(path):
        for n in range(100):
            with pytest.raises(StoreError):
                put(store, n, b"%05d" % n * 1000)
        assert get(store, 50) is None and get(store, 99) == b"00099" * 1000


@posix
def test_a_full_disk_loses_nothing_once_there_is_room(opened, path):
    code = """
import resource
put(store, "first", b"x")
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
errors = 0
for n in range(100):
    try:
        put(store, n, b"%05d" % n * 4000)
    except StoreError:
        errors += 1
assert errors and all(get(store, n) == b"%05d" % n * 4000 for n in range(100))
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
"""
    finish(child(path, code))
    store = opened(path)
    assert all(get(store, n) == b"%05d" % n * 4000 for n in range(100))


@posix
def test_a_read_only_store_is_reported_and_recovers():
    code = """
import tempfile, pathlib, seekmend.store.sqlite
if os.getuid() == 0:  # root may write anywhere
    os.setuid(65534)
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "state.db")
    store = open_store(str(path))
    put(store, "old", b"old")
    store.close()
    path.chmod(0o400)
    store = open_store(str(path))
    try:
        put(store, "new", b"new")
    except StoreError as error:
        print(error)
    assert (get(store, "old"), get(store, "new")) == (b"old", b"new")
    path.chmod(0o600)
    eventually(lambda: store.stats().entries == 2)
    store.close()
"""
    assert "read-only" in finish(child("memory", code))[0]


DAMAGE = {
    "overwritten": lambda data: b"garbage " * 1000,
    "cut": lambda data: data[: len(data) // 3],
    "pages": lambda data: data[:2048] + b"\xff" * (len(data) - 2048),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_set_aside_and_the_user_told_once(opened, path, damage):
    fill(path)
    broken = DAMAGE[damage](path.read_bytes())
    path.write_bytes(broken)
    store = opened(path)
    with pytest.raises(StoreError, match=r"damaged: it is kept as state\.db\.damaged-"):
        get(store, 1)
    put(store, 1, b"fresh")
    assert get(opened(path), 1) == b"fresh"
    assert min(path.parent.glob("*.damaged-*")).read_bytes() == broken
    store.clear()
    assert not list(path.parent.glob("*.damaged-*"))


def test_two_processes_replace_a_damaged_file_once(opened, path):
    fill(path)
    path.write_bytes(b"garbage " * 1000)
    code = "with suppress(StoreError): put(store, {0}, b'x')"
    finish(*(child(path, code.format(n)) for n in range(3)))
    assert [get(opened(path), n) for n in range(3)] == [b"x"] * 3
    assert len(list(path.parent.glob("*.damaged-*"))) == 1


@pytest.mark.parametrize("seed", range(15))
def test_flipped_bytes_never_give_a_wrong_value(opened, path, seed):
    fill(path)
    chance = random.Random(seed)
    data = bytearray(path.read_bytes())
    for _ in range(60):
        data[chance.randrange(2048, len(data))] = chance.randrange(256)
    path.write_bytes(data)
    store = opened(path)
    for n in range(200):
        with suppress(StoreError):
            assert get(store, n) in (None, b"private %d " % n * 50)
            put(store, n, b"private %d " % n * 50)


@posix
def test_a_deleted_file_is_started_again(opened, path):
    store = opened(path)
    put(store, "old", b"x")
    path.unlink()
    eventually(lambda: get(store, "old") is None)
    put(store, "new", b"y")
    assert get(opened(path), "new") == b"y"


@pytest.mark.parametrize("state", ["in use", "damaged"])
def test_cleared_text_leaves_the_disk(opened, path, state):
    fill(path)
    if state == "damaged":
        path.write_bytes(DAMAGE["cut"](path.read_bytes()))
    else:
        put(opened(path), "late", b"private")
    opened(path).clear()
    assert b"private" not in on_disk(path)


def test_aged_entries_are_deleted_without_being_asked_for(opened, path):
    put(opened(path, ttl=0.1), 1, b"private" * 1000)
    observer = opened(path)
    eventually(lambda: observer.stats().entries == 0)


def test_use_is_remembered_by_a_process_that_never_closes(path):
    fill(path, 2)
    sql(path, "UPDATE keys SET used = used - 3600")
    finish(child(path, "assert get(store, 1)"))
    with closing(open_store(str(path), ttl=600)) as store:
        assert [bool(get(store, n)) for n in range(2)] == [False, True]


def test_the_files_stay_bounded(opened, path):
    store = opened(path, max_bytes=1_000_000)
    for n in range(1000):
        put(store, n, b"%05d" % n * 4000)
    store.close()
    assert len(on_disk(path)) < 5_000_000
