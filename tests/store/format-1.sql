-- A store as format 1 wrote it. Later versions must still open it.
PRAGMA page_size = 2048;
PRAGMA journal_mode = wal;
PRAGMA application_id = 1399541092;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE deletions (count INTEGER);
INSERT INTO "deletions" VALUES(1);
CREATE TABLE keys (
    key BLOB PRIMARY KEY,
    digest BLOB,  -- NULL: ambiguous
    text INTEGER,
    used REAL  -- Unix time
) WITHOUT ROWID;
INSERT INTO "keys" VALUES(X'7465616D259AA8EF98A8B91DE574CD90',X'4769FD1C60E8A611',1,1700000000.0);
INSERT INTO "keys" VALUES(X'7465616D7AD47C54939EF72323893E6C',NULL,NULL,1700000000.0);
INSERT INTO "keys" VALUES(X'7465616DA56145270CE6B3BEBD1DD012',X'4769FD1C60E8A611',1,1700000000.0);
CREATE TABLE texts (id INTEGER PRIMARY KEY, holders INTEGER, value BLOB);
INSERT INTO "texts" VALUES(1,2,X'74657874');
CREATE TRIGGER key_deleted AFTER DELETE ON keys BEGIN
    UPDATE deletions SET count = count + 1;
    DELETE FROM texts WHERE id = old.text AND holders = 1;
    UPDATE texts SET holders = holders - 1 WHERE id = old.text;
END;
COMMIT;
