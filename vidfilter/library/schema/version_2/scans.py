"""Each scan, what it passed over, and each file's size and dates."""

SQL = """
CREATE TABLE scans (
    id INTEGER PRIMARY KEY,
    started_at TEXT NOT NULL,
    ended_at TEXT,  -- null if it is running or was stopped
    options TEXT NOT NULL,  -- JSON
    model TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    version TEXT NOT NULL
);
CREATE TABLE scan_roots (
    scan INTEGER NOT NULL REFERENCES scans ON DELETE CASCADE,
    path BLOB NOT NULL,
    PRIMARY KEY (scan, path)
) WITHOUT ROWID;

CREATE TABLE skipped (
    path BLOB PRIMARY KEY,
    size INTEGER,
    reason TEXT NOT NULL,  -- a key of SKIP_REASONS
    seen_at TEXT NOT NULL
) WITHOUT ROWID;

ALTER TABLE files ADD size INTEGER;
ALTER TABLE files ADD modified_at TEXT;
ALTER TABLE files ADD created_at TEXT;  -- where the system tells it
ALTER TABLE files ADD arrived_at TEXT;  -- when a scan first saw this content at this path
"""
