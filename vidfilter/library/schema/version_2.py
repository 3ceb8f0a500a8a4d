"""The step from library version 1 to 2, without the triggers and queues that the next one drops."""

SQL = """
-- Some content may be read with several settings, so that no model loses its scores.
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

-- A compact copy of `vectors`, for searching; see vectors.py.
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
DROP VIEW commonest;

-- From a detector: JSON that maps a keyframe's index to its class and box.
ALTER TABLE scores ADD detections TEXT;

-- These tell a deleted file from an unplugged disk.
ALTER TABLE files ADD volume TEXT;
ALTER TABLE moves ADD source_mount BLOB;

-- Content whose items are all listed.
CREATE TABLE containers (
    sha256 TEXT PRIMARY KEY,
    archives INTEGER NOT NULL,  -- whether archives in it were opened
    failure TEXT,  -- why some may be missing
    retry INTEGER NOT NULL  -- whether something failed for a reason that may pass
) WITHOUT ROWID;

-- Every item of a container, however deeply it is nested. Its reading goes by its own hash.
CREATE TABLE items (
    container TEXT NOT NULL REFERENCES containers ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    sha256 TEXT,
    failure TEXT,
    is_cover INTEGER NOT NULL,
    PRIMARY KEY (container, position)
) WITHOUT ROWID;
CREATE INDEX items_by_content ON items (sha256);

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

ALTER TABLE former_rules ADD review_threshold REAL;

-- For each video that a model was learnt from, its peak by the fold that left it out.
CREATE TABLE held_out_peaks (
    sha256 TEXT NOT NULL,
    model INTEGER NOT NULL REFERENCES models,
    peak REAL NOT NULL,
    PRIMARY KEY (sha256, model)
) WITHOUT ROWID;

-- All the content that was allowed when the spot check began.
CREATE TABLE spot_check (
    sha256 TEXT PRIMARY KEY,
    position INTEGER  -- in the sample; null unless it was drawn
) WITHOUT ROWID;

-- The detector that a learnt model replaced, and the threshold that it last had.
ALTER TABLE models ADD fallback INTEGER REFERENCES models;
ALTER TABLE models ADD fallback_threshold REAL;

-- Content without a verdict in which that detector finds something that resembles nothing judged
-- safe, or which it has not scored.
CREATE TABLE second_opinions (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;

-- Keyframes judged safe that the detector finds positive.
CREATE TABLE false_alarms (keyframe INTEGER PRIMARY KEY, sha256 TEXT NOT NULL);
CREATE INDEX false_alarms_by_content ON false_alarms (sha256);

-- Content without a verdict that has other positive keyframes.
CREATE TABLE fallback_findings (
    sha256 TEXT PRIMARY KEY,
    unexplained INTEGER  -- one of them that resembles no false alarm; null if all resemble one
) WITHOUT ROWID;

CREATE TABLE verdict_commands (
    id INTEGER PRIMARY KEY,
    time TEXT,  -- null for the verdicts that came from version 1
    person TEXT,
    note TEXT,
    undoes INTEGER UNIQUE REFERENCES verdict_commands ON DELETE CASCADE
);
CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    command INTEGER NOT NULL REFERENCES verdict_commands ON DELETE CASCADE,
    path BLOB,  -- where the content was at the time
    sha256 TEXT NOT NULL,
    time_s REAL,  -- null for a verdict on the whole
    verdict TEXT,
    previous TEXT,
    replaced TEXT  -- JSON: each [time_s, verdict] that a keyframe's verdict removed
);
CREATE INDEX history_by_content ON history (sha256);
CREATE INDEX history_by_command ON history (command);

INSERT INTO verdict_commands (id, note)
    SELECT 1, 'From library version 1, which recorded no author or time'
    WHERE EXISTS (SELECT 1 FROM verdicts) OR EXISTS (SELECT 1 FROM keyframe_verdicts);
INSERT INTO history (command, path, sha256, time_s, verdict)
    SELECT 1, coalesce(
        (SELECT min(path) FROM files WHERE sha256 = given.sha256),
        (SELECT min(first_path) FROM readings WHERE sha256 = given.sha256)
    ) AS path, sha256, time_s, verdict
    FROM (SELECT sha256, NULL AS time_s, verdict FROM verdicts
        UNION ALL SELECT sha256, time_s, verdict FROM keyframe_verdicts) AS given
    ORDER BY path, sha256, time_s;

CREATE TABLE changes (
    path BLOB PRIMARY KEY,
    changed_at TEXT,  -- null while the record is as version 1 left it
    state BLOB  -- a digest of the fields that count as a change
) WITHOUT ROWID;
-- The latest `changed_at` ever given, which outlives its row.
CREATE TABLE latest_change (changed_at TEXT);
INSERT INTO latest_change VALUES (NULL);
"""
