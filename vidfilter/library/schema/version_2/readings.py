"""Several readings of some content, their vectors, and the library's rule."""

SQL = """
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
    is_current INTEGER NOT NULL DEFAULT 0,  -- the one reading of its content that results show
    review_threshold REAL,
    format TEXT,
    holds_items INTEGER NOT NULL DEFAULT 0
);
INSERT INTO new_videos SELECT *, 1, NULL, NULL, 0 FROM videos;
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

-- The library's rule: each model's chosen thresholds, and the vote among the settings.
ALTER TABLE models ADD threshold_chosen REAL;
ALTER TABLE models ADD review_threshold REAL;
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
