"""Perceptual hashes, and which content shows the same footage."""

SQL = """
CREATE TABLE hashed (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256 TEXT NOT NULL UNIQUE,
    fast INTEGER NOT NULL,
    crowded INTEGER NOT NULL DEFAULT 0,  -- too much resembles it for every pair to be compared
    footage TEXT NOT NULL  -- JSON: the spans that have hashes, so neither black nor flat
);
CREATE TABLE frame_hashes (
    content INTEGER PRIMARY KEY,  -- it outlives `hashed` until its keys have left the index
    packed BLOB NOT NULL  -- see extractors/hash_track.py
);
CREATE TABLE hash_index (
    key INTEGER NOT NULL,
    content INTEGER NOT NULL,
    position INTEGER NOT NULL,
    sketch INTEGER NOT NULL,  -- 64 further bits of the hash
    PRIMARY KEY (key, content)
) WITHOUT ROWID;

-- Each pair is stored both ways.
CREATE TABLE matches (
    content INTEGER NOT NULL REFERENCES hashed ON DELETE CASCADE,
    other INTEGER NOT NULL,
    kind TEXT NOT NULL,  -- see library/copies/matches.py
    coverage REAL NOT NULL,
    spans TEXT NOT NULL,  -- JSON: in seconds, what it shares with the other, unless that is only
    intro TEXT NOT NULL,  -- an intro, an outro or a slide
    PRIMARY KEY (content, other)
) WITHOUT ROWID;
CREATE INDEX matches_by_kind ON matches (kind, content, other);

-- As verdicts do, these outlive every rescan.
CREATE TABLE rejected_matches (
    sha256 TEXT NOT NULL,
    other TEXT NOT NULL,
    PRIMARY KEY (sha256, other)
) WITHOUT ROWID;
CREATE INDEX rejected_by_other ON rejected_matches (other);

-- Hashed content that is judged explicit.
CREATE TABLE originals (
    content INTEGER PRIMARY KEY REFERENCES hashed ON DELETE CASCADE,
    spans TEXT NOT NULL,  -- JSON: the footage that counts
    marked INTEGER NOT NULL  -- whether keyframe verdicts chose it
);

-- Content that shows footage judged explicit.
CREATE TABLE explicit_copies (
    sha256 TEXT PRIMARY KEY,
    original TEXT NOT NULL,
    share REAL NOT NULL  -- how much it shows of what is explicit in the original
) WITHOUT ROWID;

-- What the next commit must look at again. Repeats are allowed, since the statement that fires a
-- trigger overrides its conflict clause.
CREATE TABLE pending_copies (content INTEGER NOT NULL);

CREATE TRIGGER hashes_dropped AFTER DELETE ON hashed BEGIN
    INSERT INTO pending_copies VALUES (old.id);
END;
CREATE TRIGGER match_dropped AFTER DELETE ON matches BEGIN
    INSERT INTO pending_copies VALUES (old.other);
    DELETE FROM matches WHERE content = old.other AND other = old.content;
END;
CREATE TRIGGER keyframe_spans_changed AFTER UPDATE OF is_current ON readings
WHEN new.is_current AND NOT old.is_current BEGIN
    INSERT INTO pending_copies SELECT id FROM hashed JOIN keyframe_verdicts USING (sha256)
    WHERE sha256 = new.sha256 LIMIT 1;
END;
CREATE TRIGGER hashed_content_erased AFTER DELETE ON readings
WHEN NOT EXISTS (SELECT 1 FROM readings WHERE sha256 = old.sha256) BEGIN
    DELETE FROM hashed WHERE sha256 = old.sha256;
    DELETE FROM explicit_copies WHERE sha256 = old.sha256;
    DELETE FROM rejected_matches WHERE sha256 = old.sha256 OR other = old.sha256;
END;
""" + "".join(
    f"""
CREATE TRIGGER copies_after_{event.lower()}_on_{table} AFTER {event} ON {table} BEGIN
    INSERT INTO pending_copies SELECT id FROM hashed WHERE sha256 = {row}.sha256;
END;
"""
    for table in ("verdicts", "keyframe_verdicts")
    for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old"))
)
