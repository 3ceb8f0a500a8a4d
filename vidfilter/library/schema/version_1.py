"""The tables of library version 1, without the triggers that a later step drops."""

SQL = """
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
