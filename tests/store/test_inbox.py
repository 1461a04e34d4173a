"""Bursts of writes, which wait beside the SQLite file for a moment."""

import os
import stat
from contextlib import closing

import pytest

from seekmend.store import StoreError, open_store, sqlite_inbox
from tests.store.helpers import child, eventually, get, go, key, put
from tests.store.test_sqlite import locked

pytestmark = pytest.mark.skipif(os.name != "posix", reason="bursts are written one by one there")

BURST = """
from seekmend.store import sqlite_inbox, sqlite_upkeep
sqlite_inbox.BURST_GAP_SECONDS = 60
sqlite_upkeep.Upkeep.start = lambda self: None
for n in range(100):
    store.put([key(n), key(-n - 1)], b"private %d" % n, wait=True)
put(store, 98, b"another")
print(flush=True); input()
"""


@pytest.fixture
def inbox(path):
    """A process was killed in a burst, before its upkeep had moved anything in."""
    with child(path, BURST) as process:
        go(process)
        process.stdout.readline()
        process.kill()
    return path.with_name(f"{path.name}-inbox")


def assert_whole(store):
    assert [get(store, n) for n in range(98)] == [b"private %d" % n for n in range(98)]
    assert (get(store, 98), get(store, -99)) == (None, b"private 98")


def test_a_burst_is_private_and_survives_kill_9(opened, path, inbox, monkeypatch):
    (file,) = inbox.iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (inbox, file)] == [0o700, 0o600]
    with file.open("ab") as torn:
        torn.write(file.read_bytes()[:30])
    store = opened(path)
    assert_whole(store)
    assert store.stats().entries == 200
    monkeypatch.setattr(sqlite_inbox, "ORPHAN_SECONDS", 0)
    eventually(lambda: not inbox.exists())
    assert_whole(store)
    assert store.stats().entries == 200


def test_a_second_value_beside_a_waiting_one_is_ambiguous(opened, path, inbox):
    store = opened(path)
    put(store, 50, b"another")
    assert get(store, 50) is None


def test_clearing_takes_what_waits_too(opened, path, inbox):
    store = opened(path)
    assert get(store, 50)
    store.clear()
    assert get(store, 50) is None
    assert not any(b"private" in each.read_bytes() for each in path.parent.iterdir())


def test_a_writer_goes_on_after_another_process_has_cleared(opened, path, monkeypatch):
    monkeypatch.setattr(sqlite_inbox, "BURST_WRITES", 0)
    store = opened(path)
    for n in range(3):
        put(store, n, b"before")
    with closing(open_store(str(path))) as other:
        other.clear()
        put(store, 9, b"after")
        assert other.get([key(1), key(9)], wait=True) == {key(9): b"after"}


def test_a_lock_is_reported_in_a_burst_and_loses_nothing(opened, path, monkeypatch):
    monkeypatch.setattr(sqlite_inbox, "BURST_WRITES", 0)
    store, written = opened(path), []

    def refused():
        written.append(len(written))
        try:
            put(store, written[-1], b"x")
        except StoreError:
            return True
        return False

    refused()
    with locked(path):
        eventually(refused)
    store.close()
    assert all(get(opened(path), n) == b"x" for n in written)
