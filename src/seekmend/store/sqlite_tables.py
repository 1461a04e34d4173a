"""The tables of the SQLite store and the statements on them.

A value is kept once, in `texts`, with a count of the keys that point at it. A key carries its
value's digest, which tells a second value from a repeat and a damaged text from a sound one.
There is no index by age: it would cost every `put` one more page, and only upkeep would read it.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, takewhile
from sqlite3 import Connection, IntegrityError
from typing import TypeVar

from xxhash import xxh3_64_digest

from seekmend.store.base import FORMAT

T = TypeVar("T")

APPLICATION_ID = int.from_bytes(b"SkMd")
PAGE_BYTES = 2048
KEY_BYTES = 56  # a key's row, with its share of the page's free room
KEYS_A_QUERY = 512
ROWS_A_STATEMENT = 190
ROWS_A_SWEEP = 50_000
SECONDS_A_TRANSACTION = 0.005

SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE texts (id INTEGER PRIMARY KEY, holders INTEGER, value BLOB);
CREATE TABLE keys (
    key BLOB PRIMARY KEY,
    digest BLOB,  -- NULL: ambiguous
    text INTEGER,
    used REAL  -- Unix time
) WITHOUT ROWID;
CREATE TABLE deletions (count INTEGER);
INSERT INTO deletions VALUES (0);
CREATE TRIGGER key_deleted AFTER DELETE ON keys BEGIN
    UPDATE deletions SET count = count + 1;
    DELETE FROM texts WHERE id = old.text AND holders = 1;
    UPDATE texts SET holders = holders - 1 WHERE id = old.text;
END;
COMMIT;
"""
#: For each connection; it is no part of the file.
PAIR_WRITER = """
CREATE TEMP VIEW new_pair (first, second, digest, used, value) AS VALUES (0, 0, 0, 0, 0);
CREATE TEMP TRIGGER pair_written INSTEAD OF INSERT ON new_pair BEGIN
    INSERT INTO texts VALUES (NULL, 2, new.value);
    INSERT INTO keys VALUES
        (new.first, new.digest, last_insert_rowid(), new.used),
        (new.second, new.digest, last_insert_rowid(), new.used);
END;
"""


def read(
    db: Connection, keys: Sequence[bytes], alive_since: float, uses: Mapping[bytes, float]
) -> tuple[dict[bytes, bytes | None], float]:
    """The live keys among these (None if ambiguous), and the oldest use on record for them.

    `uses` holds the times of use that are not yet in the file.
    """
    found: dict[bytes, bytes | None] = {}
    oldest = float("inf")
    for start in range(0, len(keys), KEYS_A_QUERY):
        batch = keys[start : start + KEYS_A_QUERY]
        if len(batch) > 8:
            # A growing conversation would otherwise compile a new statement on every turn.
            batch = [*batch, *[b""] * (-len(batch) % 32)]
        for key, digest, used, value in db.execute(_select(len(batch)), batch):
            if used > alive_since or uses.get(key, 0) > alive_since:
                sound = value is not None and xxh3_64_digest(value) == digest
                found[key] = value if sound else None
                if used < oldest:
                    oldest = used
    return found, oldest


@cache
def _select(count: int) -> str:
    # The casts keep a damaged row from being anything worse than a miss.
    return f"""
        SELECT key, digest, ifnull(used + 0, 0), CAST(value AS BLOB)
        FROM (VALUES {",".join(["(?)"] * count)})
        CROSS JOIN keys ON key = column1 LEFT JOIN texts ON id = text"""


def write(
    db: Connection,
    keys: Sequence[bytes],
    value: bytes | None,
    alive_since: float,
    uses: Mapping[bytes, float],
) -> None:
    """Put `value` under the keys, in one transaction. None makes them ambiguous."""
    digest = None if value is None else xxh3_64_digest(value)
    now = time.time()
    if digest and len(keys) == 2:
        # The usual case takes one statement. A key that is already there undoes it.
        with suppress(IntegrityError):
            db.execute("INSERT INTO new_pair VALUES (?, ?, ?, ?, ?)", (*keys, digest, now, value))
            return
    holders = 0
    with db:
        run = db.execute("BEGIN IMMEDIATE").execute
        (text,) = run("SELECT ifnull(max(id), 0) + 1 FROM texts").fetchone()
        for key in set(keys):
            row = (key, digest, digest and text, now)
            if not run("INSERT OR IGNORE INTO keys VALUES (?, ?, ?, ?)", row).rowcount:
                held, alive, same = run(
                    "SELECT digest, max(used, ?) > ?, value = ?"
                    " FROM keys LEFT JOIN texts ON id = text WHERE key = ?",
                    (uses.get(key, 0), alive_since, value, key),
                ).fetchone() or (None, False, False)
                if (held == digest and same) or (alive and held is None):
                    run("UPDATE keys SET used = ? WHERE key = ?", (now, key))
                    continue
                if alive and held != digest:
                    row = (key, None, None, now)
                # Not REPLACE, which skips the trigger.
                run("DELETE FROM keys WHERE key = ?", (key,))
                run("INSERT INTO keys VALUES (?, ?, ?, ?)", row)
            holders += row[1] is not None
        if holders:
            run("INSERT INTO texts VALUES (?, ?, ?)", (text, holders, value))
        run("COMMIT")


def write_all(
    db: Connection,
    records: Sequence[tuple[float, Sequence[bytes], bytes]],
    alive_since: float,
    uses: Mapping[bytes, float],
) -> None:
    """`write` for each time, keys and value. New pairs go in many to a statement."""
    pairs = [record for record in records if len(record[1]) == 2]
    others = [record for record in records if len(record[1]) != 2]
    with db:
        db.execute("BEGIN IMMEDIATE")
        for start in range(0, len(pairs), ROWS_A_STATEMENT):
            batch = pairs[start : start + ROWS_A_STATEMENT]
            rows = [(*keys, xxh3_64_digest(value), used, value) for used, keys, value in batch]
            places = ",".join(["(?, ?, ?, ?, ?)"] * len(rows))
            try:
                db.execute(f"INSERT INTO new_pair VALUES {places}", [*chain(*rows)])
            except IntegrityError:
                others += batch
    for used, keys, value in others:
        if used > alive_since:
            write(db, keys, value, alive_since, uses)


def deletions(db: Connection) -> object:
    """A count that moves whenever a key that was a hit may have stopped being one."""
    return db.execute("SELECT count FROM deletions").fetchone()


def count(db: Connection, alive_since: float) -> int:
    return int(db.execute("SELECT count(*) FROM keys WHERE used > ?", (alive_since,)).fetchone()[0])


def pragma(db: Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def used_bytes(db: Connection) -> int:
    return (pragma(db, "page_count") - pragma(db, "freelist_count")) * PAGE_BYTES


def in_short_transactions(
    db: Connection, items: Iterable[T], change: Callable[[T], object]
) -> None:
    """Make many changes, leaving room between them for the writes that requests wait on."""
    with db:
        started = 0.0
        for item in items:
            if not db.in_transaction:
                db.execute("BEGIN IMMEDIATE")
                started = time.monotonic()
            change(item)
            if time.monotonic() - started > SECONDS_A_TRANSACTION:
                db.commit()
                time.sleep(SECONDS_A_TRANSACTION / 2)


def record_uses(db: Connection, uses: Mapping[bytes, float]) -> None:
    update = "UPDATE keys SET used = max(used, ?) WHERE key = ?"
    in_short_transactions(db, sorted(uses), lambda key: db.execute(update, (uses[key], key)))


def expire(db: Connection, alive_since: float) -> None:
    select = f"SELECT key, used FROM keys WHERE used <= ? LIMIT {ROWS_A_SWEEP}"
    while rows := db.execute(select, (alive_since,)).fetchall():
        if not _delete(db, rows):
            break


def evict(db: Connection, max_bytes: int) -> None:
    """Drop the least recently used keys until a tenth of the room is free."""
    target = max_bytes * 0.9
    while used_bytes(db) > target:
        # Forgetting that a key is ambiguous could make it a wrong hit, so those go last, unless
        # they have come to fill half of the store.
        (ambiguous,) = db.execute("SELECT count(*) FROM keys WHERE digest IS NULL").fetchone()
        surplus = ambiguous - max_bytes // 2 // KEY_BYTES
        kind, limit = ("IS NULL", surplus) if surplus > 0 else ("IS NOT NULL", ROWS_A_SWEEP)
        rows = db.execute(
            f"SELECT key, used FROM keys WHERE digest {kind} ORDER BY used LIMIT ?",
            (min(limit, ROWS_A_SWEEP),),
        ).fetchall()
        if not _delete(db, takewhile(lambda _: used_bytes(db) > target, rows)):
            break


def _delete(db: Connection, rows: Iterable[tuple[bytes, float]]) -> bool:
    """Delete the keys that nobody has used since they were chosen, and say if any went."""
    before = db.total_changes
    delete = "DELETE FROM keys WHERE key = ? AND used = ?"
    in_short_transactions(db, rows, lambda row: db.execute(delete, row))
    return db.total_changes > before


def shrink(db: Connection, max_bytes: int) -> None:
    """Give back the room of a file that grew under a far higher limit."""
    if pragma(db, "page_count") * PAGE_BYTES > 2 * max_bytes + 2**24:
        db.execute("VACUUM")


def checkpoint(db: Connection) -> None:
    """Move the write-ahead log into the file, so that the log starts over."""
    db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()  # the bulk, holding up no writer
    db.execute("PRAGMA wal_checkpoint(RESTART)").fetchone()
    # The first write after a checkpoint syncs the log's new header, which requests never do.
    db.execute(f"PRAGMA user_version = {pragma(db, 'user_version')}")


def erase(db: Connection) -> bool:
    """Delete everything, and say whether its bytes have left both the file and the log."""
    db.executescript("""
        PRAGMA secure_delete = OFF;  -- VACUUM does that job with far fewer writes
        BEGIN IMMEDIATE; DELETE FROM texts; DELETE FROM keys; COMMIT;
        VACUUM;
    """)
    return not pragma(db, "wal_checkpoint(TRUNCATE)")
