"""The tables, as the steps that build them. A released step is never edited: add one."""

APPLICATION_ID = int.from_bytes(b"VIDF", "big")

_VERSION_1 = """
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    last_use INTEGER NOT NULL  -- the highest is the library's current model
);
CREATE TABLE model_contents (
    model INTEGER PRIMARY KEY REFERENCES models,
    content BLOB NOT NULL
);

CREATE TABLE videos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256 TEXT NOT NULL UNIQUE,
    first_path BLOB NOT NULL,  -- lets `forget` find content that was since overwritten
    status TEXT NOT NULL,
    message TEXT,
    frames INTEGER NOT NULL,
    shots INTEGER NOT NULL,
    duration_s REAL,
    reader_version INTEGER NOT NULL,
    max_shot REAL NOT NULL,
    fast INTEGER NOT NULL,
    has_thumbnails INTEGER NOT NULL,
    model INTEGER NOT NULL REFERENCES models,  -- with the next two, what labels it now
    threshold REAL NOT NULL,
    vote TEXT NOT NULL
);
CREATE TABLE files (
    path BLOB PRIMARY KEY,
    stamp TEXT,
    sha256 TEXT,
    failure TEXT  -- when set, this path has no result
) WITHOUT ROWID;
CREATE INDEX files_by_content ON files (sha256);

CREATE TABLE keyframes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- rises with time within a video
    video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    shot INTEGER NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    frame INTEGER,
    time_s REAL NOT NULL
);
CREATE INDEX keyframes_by_video ON keyframes (video);
CREATE TABLE signatures (
    keyframe INTEGER PRIMARY KEY REFERENCES keyframes ON DELETE CASCADE,
    vector BLOB NOT NULL  -- little-endian float16
);
CREATE TABLE thumbnails (
    keyframe INTEGER PRIMARY KEY REFERENCES keyframes ON DELETE CASCADE,
    jpeg BLOB NOT NULL
);
CREATE TABLE scores (
    video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    model INTEGER NOT NULL REFERENCES models,
    scores BLOB NOT NULL,  -- a little-endian float64 for each keyframe
    PRIMARY KEY (video, model)
) WITHOUT ROWID;

-- Verdicts refer to content and time, not to rows, so that they outlive every rescan.
CREATE TABLE verdicts (
    sha256 TEXT PRIMARY KEY,
    verdict TEXT NOT NULL CHECK (verdict IN ('explicit', 'safe'))
) WITHOUT ROWID;
CREATE TABLE keyframe_verdicts (
    sha256 TEXT NOT NULL,
    time_s REAL NOT NULL,
    verdict TEXT NOT NULL CHECK (verdict IN ('explicit', 'safe')),
    PRIMARY KEY (sha256, time_s)
) WITHOUT ROWID;

-- What a model labelled with when a rescore replaced it, for going back.
CREATE TABLE former_rules (
    model INTEGER PRIMARY KEY REFERENCES models,
    threshold REAL NOT NULL,
    vote TEXT NOT NULL
);

-- Every path that some content has left, so that `forget` finds it by any of them.
CREATE TABLE former_files (
    path BLOB NOT NULL,
    sha256 TEXT NOT NULL,
    PRIMARY KEY (sha256, path)
) WITHOUT ROWID;
CREATE TRIGGER file_replaced BEFORE INSERT ON files BEGIN
    INSERT OR REPLACE INTO former_files SELECT path, sha256 FROM files
    WHERE path = new.path AND sha256 != coalesce(new.sha256, ''); END;
CREATE TRIGGER file_dropped AFTER DELETE ON files WHEN old.sha256 IS NOT NULL BEGIN
    INSERT OR REPLACE INTO former_files VALUES (old.path, old.sha256); END;

-- The quarantine's journal.
CREATE TABLE moves (
    id INTEGER PRIMARY KEY,
    original BLOB NOT NULL,
    quarantined BLOB NOT NULL UNIQUE,
    sha256 TEXT NOT NULL,
    mount BLOB NOT NULL,  -- of the quarantine: tells a deleted file from an unplugged disk
    partial TEXT  -- the name for an unfinished copy, set while the file is on its way
);
"""

_VERSION_2 = """
-- Some content may be read with several settings, so that no model loses its scores.
-- The `video` columns of other tables hold the id of a reading.
CREATE TABLE new_videos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256 TEXT NOT NULL,
    first_path BLOB NOT NULL,
    status TEXT NOT NULL,
    message TEXT,
    frames INTEGER NOT NULL,
    shots INTEGER NOT NULL,
    duration_s REAL,
    reader_version INTEGER NOT NULL,
    max_shot REAL NOT NULL,
    fast INTEGER NOT NULL,
    has_thumbnails INTEGER NOT NULL,
    model INTEGER NOT NULL REFERENCES models,
    threshold REAL NOT NULL,
    vote TEXT NOT NULL,
    is_current INTEGER NOT NULL DEFAULT 0  -- the one reading of its content that results show
);
INSERT INTO new_videos SELECT *, 1 FROM videos;
DROP TABLE videos;
ALTER TABLE new_videos RENAME TO videos;
ALTER TABLE videos RENAME TO readings;  -- this second step makes the foreign keys follow
CREATE INDEX readings_by_content ON readings (sha256);
CREATE UNIQUE INDEX current_readings ON readings (sha256) WHERE is_current;
CREATE VIEW videos AS SELECT * FROM readings WHERE is_current;

-- Every extractor's vectors. Signatures stay in their table, which may be too large to copy.
CREATE TABLE vectors (
    keyframe INTEGER NOT NULL REFERENCES keyframes ON DELETE CASCADE,
    extractor TEXT NOT NULL,
    vector BLOB NOT NULL,  -- little-endian float16
    UNIQUE (keyframe, extractor)
);

-- A compact copy of `vectors`, for searching; see search_index.py.
CREATE TABLE search_blocks (
    block INTEGER NOT NULL,
    extractor TEXT NOT NULL,
    packed BLOB NOT NULL,
    UNIQUE (block, extractor)
);
CREATE TRIGGER vector_added AFTER INSERT ON vectors BEGIN
    DELETE FROM search_blocks WHERE block = new.keyframe / 256;
END;
CREATE TRIGGER vector_dropped AFTER DELETE ON vectors BEGIN
    DELETE FROM search_blocks WHERE block = old.keyframe / 256;
END;

-- The library's rule: each model's chosen threshold, and the vote among the settings.
ALTER TABLE models ADD threshold_chosen REAL;
CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
-- Version 1 did not record who set a rule, so the current model's commonest one is taken.
CREATE VIEW commonest AS SELECT model, threshold, vote FROM videos
    WHERE model = (SELECT id FROM models ORDER BY last_use DESC LIMIT 1)
    GROUP BY threshold, vote ORDER BY count(*) DESC, max(id) DESC LIMIT 1;
UPDATE models SET threshold_chosen = (SELECT threshold FROM commonest WHERE model = models.id);
INSERT INTO settings SELECT 'vote', vote FROM commonest;
INSERT OR REPLACE INTO former_rules SELECT * FROM commonest;
DROP VIEW commonest;

-- From a detector: JSON that maps a keyframe's index to its class and box.
ALTER TABLE scores ADD detections TEXT;

-- These tell a deleted file from an unplugged disk.
ALTER TABLE files ADD volume TEXT;
ALTER TABLE moves ADD source_mount BLOB;
"""

MIGRATIONS = [_VERSION_1, _VERSION_2]

# No step reads or changes these, so an upgrade is quick and a read-only one fits in memory.
LARGE_TABLES = ("keyframes", "signatures", "thumbnails", "model_contents")
