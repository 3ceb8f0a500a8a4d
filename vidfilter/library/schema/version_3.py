"""The step from library version 2 to 3: one rule, and a stored decision at every place.

`Library._finish_upgrade` then works out the decisions.
"""

_CLEARING = """
DROP VIEW videos;
DROP VIEW IF EXISTS main.places;
DROP TABLE IF EXISTS main.pending_copies;
DROP TABLE IF EXISTS main.stale_opinions;
DROP TABLE IF EXISTS main.touched;
DROP TABLE former_rules;
ALTER TABLE keyframes RENAME video TO reading;
ALTER TABLE scores RENAME video TO reading;
-- By an earlier version of the model. They stand until the content is scanned again.
ALTER TABLE scores ADD outdated INTEGER NOT NULL DEFAULT 0;
-- For a watch, the `changed_at` up to which it has given every record.
ALTER TABLE scans ADD watched_until TEXT;
UPDATE scans SET watched_until = coalesce(ended_at, started_at)
    WHERE json_extract(options, '$.watch');
"""

_READINGS = """
CREATE TABLE new_readings (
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
    has_thumbnails INTEGER NOT NULL DEFAULT 0,
    format TEXT,
    holds_items INTEGER NOT NULL,
    is_current INTEGER NOT NULL DEFAULT 0,  -- the one reading of its content that records show
    model INTEGER NOT NULL REFERENCES models,  -- whose scores they show
    awaits_scan INTEGER NOT NULL DEFAULT 0,  -- it was held by one scan's own options
    states_length INTEGER NOT NULL DEFAULT 0,
    by_score TEXT NOT NULL DEFAULT 'review',  -- by the rule when `model` last was the library's
    positives INTEGER NOT NULL DEFAULT 0,
    votes BLOB NOT NULL DEFAULT x'',  -- these two are as in an Analysis
    passage_starts BLOB NOT NULL DEFAULT x''
);
INSERT INTO new_readings SELECT id, sha256, first_path, status, message, frames, shots, duration_s,
    reader_version, max_shot, fast, has_thumbnails, format, holds_items, is_current, readings.model,
    is_current AND (sha256 IN (SELECT sha256 FROM second_opinions)
        OR coalesce(peak(scores) >= min(threshold, coalesce(review_threshold, 1)), 0)),
    0, 'review', 0, x'', x''
    FROM readings LEFT JOIN scores ON reading = id AND scores.model = readings.model;
DROP TABLE readings;
ALTER TABLE new_readings RENAME TO readings;
CREATE INDEX readings_by_content ON readings (sha256);
CREATE UNIQUE INDEX current_readings ON readings (sha256) WHERE is_current;
"""

# Release 1's starter has the fingerprint of release 2's without ":2". Its scores join that one's.
_STARTERS = """
CREATE TEMP TABLE first AS SELECT * FROM models
    WHERE fingerprint GLOB 'nudenet-*' AND fingerprint NOT GLOB '*:2';
UPDATE scores SET outdated = 1 WHERE model IN (SELECT id FROM first);
UPDATE OR IGNORE models SET fingerprint = fingerprint || ':2' WHERE id IN (SELECT id FROM first);
CREATE TEMP TABLE twins AS SELECT first.*, second.id AS second FROM first
    JOIN models AS second ON second.fingerprint = first.fingerprint || ':2'
    WHERE second.id != first.id;
UPDATE OR IGNORE scores SET model = second FROM twins WHERE model = twins.id;
DELETE FROM scores WHERE model IN (SELECT id FROM twins);
UPDATE OR IGNORE model_contents SET model = second FROM twins WHERE model = twins.id;
DELETE FROM model_contents WHERE model IN (SELECT id FROM twins);
UPDATE readings SET model = second FROM twins WHERE model = twins.id;
UPDATE settings SET value = second FROM twins
    WHERE settings.name = 'standing_model' AND value = twins.id;
UPDATE models SET fallback = second FROM twins WHERE models.fallback = twins.id;
UPDATE models SET last_use = max(models.last_use, twins.last_use),
    threshold_chosen = coalesce(models.threshold_chosen, twins.threshold_chosen),
    review_threshold = coalesce(models.review_threshold, twins.review_threshold)
    FROM twins WHERE models.id = second;
DELETE FROM models WHERE id IN (SELECT id FROM twins);
DROP TABLE temp.first;
DROP TABLE temp.twins;
"""

_RULE = """
CREATE TABLE rule (model INTEGER REFERENCES models, vote TEXT NOT NULL);  -- one row
INSERT INTO rule VALUES (
    coalesce((SELECT value FROM settings WHERE name = 'standing_model'),
        (SELECT id FROM models WHERE last_use ORDER BY last_use DESC)),
    coalesce((SELECT value FROM settings WHERE name = 'vote'), 'majority'));
DELETE FROM settings WHERE name IN ('standing_model', 'vote', 'rule_changes');

-- `--parts` held for one scan, so the library's starter is the usual one.
CREATE TEMP TABLE with_parts AS SELECT id, threshold_chosen, fingerprint FROM models
    WHERE fingerprint GLOB 'nudenet-*' AND name != 'starter';
UPDATE readings SET awaits_scan = 2 WHERE awaits_scan
    AND model IN (SELECT id FROM with_parts WHERE threshold_chosen IS NULL);
INSERT INTO models (fingerprint, name, last_use)
    SELECT substr(fingerprint, 1, instr(fingerprint, ':')) || 'ANUS_EXPOSED,BUTTOCKS_EXPOSED,'
        || 'FEMALE_BREAST_EXPOSED,FEMALE_GENITALIA_EXPOSED,MALE_GENITALIA_EXPOSED:2', 'starter', 0
    FROM with_parts JOIN rule ON model = id
    WHERE NOT EXISTS (SELECT 1 FROM models WHERE name = 'starter' AND fingerprint GLOB 'nudenet-*');
UPDATE rule SET model = (SELECT id FROM models WHERE name = 'starter'
    AND fingerprint GLOB 'nudenet-*' ORDER BY last_use DESC)
    WHERE model IN (SELECT id FROM with_parts);
DROP TABLE temp.with_parts;
-- Records show the scores of the library's model wherever it has any.
UPDATE readings SET model = rule.model, awaits_scan = min(awaits_scan, 1) FROM rule
    WHERE is_current AND readings.model != rule.model AND EXISTS (
        SELECT 1 FROM scores WHERE reading = readings.id AND scores.model = rule.model);
"""

_SECOND_OPINIONS = """
-- Each content that a second opinion holds, with the strongest of its `findings`.
CREATE TABLE doubts (
    sha256 TEXT PRIMARY KEY,
    model INTEGER NOT NULL REFERENCES models,
    doubted INTEGER,
    score REAL
) WITHOUT ROWID;
INSERT INTO doubts SELECT sha256, fallback, NULL, NULL FROM second_opinions
    JOIN readings USING (sha256) JOIN models ON models.id = model
    WHERE is_current AND fallback NOT NULL;
DROP TABLE second_opinions;
DROP TABLE fallback_findings;
DROP TABLE false_alarms;

CREATE TABLE second_opinions (
    model INTEGER PRIMARY KEY REFERENCES models,
    is_brought INTEGER NOT NULL  -- by the file of the library's model, with which it goes again
);
INSERT INTO second_opinions SELECT fallback, 1 FROM models JOIN rule ON model = id
    WHERE fallback NOT NULL;
INSERT OR IGNORE INTO model_contents SELECT second_opinions.model, brought(content)
    FROM second_opinions, rule JOIN model_contents ON model_contents.model = rule.model;

-- Keyframes judged safe that reach a second opinion's review threshold.
CREATE TABLE false_alarms (
    sha256 TEXT NOT NULL,
    model INTEGER NOT NULL,
    keyframe INTEGER NOT NULL,
    PRIMARY KEY (sha256, model, keyframe)
) WITHOUT ROWID;

-- Content without a verdict that has other such keyframes, or that the model has not scored.
CREATE TABLE findings (
    sha256 TEXT NOT NULL,
    model INTEGER NOT NULL,
    is_explained INTEGER NOT NULL,  -- each of them resembles a false alarm
    keyframe INTEGER,  -- else the highest that does not, and its index in the reading
    doubted INTEGER,
    score REAL,
    PRIMARY KEY (sha256, model)
) WITHOUT ROWID;
"""

_MODELS = """
CREATE TABLE new_models (
    id INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    last_use INTEGER NOT NULL DEFAULT 0,  -- rises each time that a model becomes the library's
    default_threshold REAL NOT NULL,
    default_review_threshold REAL NOT NULL,
    threshold REAL,  -- these two are null unless the user chose them
    review_threshold REAL
);
INSERT INTO new_models SELECT id, fingerprint, name, last_use, 0.5, 0.4,
    threshold_chosen, review_threshold FROM models WHERE fingerprint NOT GLOB '*-*';
INSERT INTO new_models SELECT id, fingerprint, name, last_use, 0.8, 0.3,
    coalesce(threshold_chosen, 0.5), review_threshold FROM models
    WHERE fingerprint GLOB 'classifier-*';
-- The starter's 0.4 was its default. A review threshold above it must let nothing through.
INSERT INTO new_models SELECT id, fingerprint, name, last_use, 0.6, 0.3,
    nullif(threshold_chosen, 0.4),
    iif(coalesce(threshold_chosen, 0.4) = 0.4, min(review_threshold, 0.4), review_threshold)
    FROM models WHERE fingerprint GLOB 'nudenet-*';
DROP TABLE models;
ALTER TABLE new_models RENAME TO models;
"""

_PLACES = """
ALTER TABLE files ADD inode TEXT;  -- finds the path that a renamed file had
ALTER TABLE files ADD decision TEXT;
ALTER TABLE files ADD reason TEXT;
ALTER TABLE files ADD state BLOB;  -- a digest of the fields that count as a change
ALTER TABLE files ADD changed_at TEXT;  -- null while the record is as version 1 left it
ALTER TABLE files ADD trashed_at TEXT;  -- when the window moved it to the trash
UPDATE files SET inode = inode(stamp),
    (state, changed_at) = (SELECT state, changed_at FROM changes WHERE path = files.path);
DROP TABLE changes;
CREATE INDEX files_by_inode ON files (inode);
CREATE INDEX files_by_size ON files (size);
CREATE INDEX files_by_time ON files (changed_at);
CREATE INDEX files_by_decision ON files (decision, changed_at);
CREATE INDEX trashed_files ON files (trashed_at) WHERE trashed_at NOT NULL;

ALTER TABLE items ADD is_hashed INTEGER NOT NULL DEFAULT 1;  -- else `sha256` is a stand-in
ALTER TABLE items ADD size INTEGER;
ALTER TABLE items ADD decision TEXT;
ALTER TABLE items ADD reason TEXT;
ALTER TABLE items ADD state TEXT;  -- equal for items that count alike in their container's record
ALTER TABLE items ADD copy_share REAL;
ALTER TABLE items ADD changed_at TEXT;  -- null until it changes after its container was read
UPDATE items SET is_hashed = 0, sha256 = stand_in(container, name) WHERE sha256 IS NULL;
CREATE INDEX items_by_state ON items (container, state, copy_share);
CREATE INDEX items_by_size ON items (size);
CREATE INDEX items_by_name ON items (container, name);
CREATE INDEX items_by_time ON items (changed_at) WHERE changed_at NOT NULL;

-- Each path with all the content at it: its own, which has no `item`, and its items'.
CREATE VIEW places AS
    SELECT path, NULL AS item, sha256, failure FROM files
    UNION ALL SELECT path, name, items.sha256, files.failure
    FROM items JOIN files ON files.sha256 = container;
"""

_VERDICTS = """
-- Earlier releases judged a container whole, and not its items one by one.
ALTER TABLE verdicts ADD covers_items INTEGER NOT NULL DEFAULT 0;
UPDATE verdicts SET covers_items = 1 WHERE sha256 IN (SELECT sha256 FROM containers);
-- JSON: where the keyframes of a forgotten ban began, which its keyframe verdicts refer to.
ALTER TABLE hashed ADD starts TEXT;
CREATE INDEX forgotten_bans ON hashed (sha256) WHERE starts NOT NULL;
-- The container with which an item was banned.
ALTER TABLE history ADD through TEXT;
CREATE INDEX history_by_container ON history (through) WHERE through NOT NULL;
-- Each keyframe verdict that a command removed becomes an entry, and `replaced` is no longer read.
INSERT INTO history (command, path, sha256, time_s, previous)
    SELECT command, history.path, sha256, json_extract(value, '$[0]'), json_extract(value, '$[1]')
    FROM history, json_each(replaced) WHERE abs(json_extract(value, '$[0]') - time_s) > 1e-9;
"""

_NOT_EXAMINED = """
-- Of the reader and the file. While both stay the same, a scan need not look at it again.
ALTER TABLE skipped ADD stamp TEXT;
-- The members in which nothing was found, however deeply they are nested.
CREATE TABLE skipped_items (
    container TEXT NOT NULL REFERENCES containers ON DELETE CASCADE,
    batch INTEGER NOT NULL,
    name TEXT NOT NULL,
    size INTEGER NOT NULL,
    reason TEXT NOT NULL,  -- a key of SKIP_REASONS
    PRIMARY KEY (container, batch, name)
) WITHOUT ROWID;
-- The reader finds more now, so the next scan opens each again.
UPDATE containers SET retry = 1;
"""

_EVIDENCE = """
ALTER TABLE containers RENAME archives TO reach;  -- a Reach
ALTER TABLE containers ADD note TEXT;  -- for an E01, the hashes of its disk
-- What has been read of a disk image. The items of batch n have positions from n << 32.
CREATE TABLE batches (
    container TEXT NOT NULL REFERENCES containers ON DELETE CASCADE,
    number INTEGER NOT NULL,
    key TEXT NOT NULL,
    failure TEXT,  -- these three are as in `containers`
    retry INTEGER NOT NULL,
    note TEXT,
    PRIMARY KEY (container, number)
) WITHOUT ROWID;
ALTER TABLE items ADD deleted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE items ADD metadata TEXT;  -- JSON
ALTER TABLE files ADD metadata TEXT;  -- null until a scan has asked for it

CREATE TABLE lists (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    verdict TEXT NOT NULL CHECK (verdict IN ('explicit', 'safe')),
    added_at TEXT NOT NULL,
    size INTEGER  -- null, and the list does not count, until all its hashes are in
);
CREATE TABLE listed (
    list INTEGER NOT NULL,
    hash BLOB NOT NULL,  -- its length tells its kind
    PRIMARY KEY (list, hash)
) WITHOUT ROWID;
CREATE TABLE digests (
    sha256 TEXT PRIMARY KEY,
    md5 TEXT,
    sha1 TEXT,
    list INTEGER  -- the one that decides
) WITHOUT ROWID;
CREATE INDEX digests_on_lists ON digests (list) WHERE list NOT NULL;
ALTER TABLE items ADD list INTEGER;  -- the safe one of a container that it lies in
CREATE INDEX items_on_lists ON items (list) WHERE list NOT NULL;

CREATE TABLE exhibits (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    path BLOB NOT NULL,
    separator TEXT NOT NULL,  -- of the system that scanned it
    is_file INTEGER NOT NULL
) WITHOUT ROWID;
"""

_WITH_ONE_RULE = _STARTERS + _RULE + _SECOND_OPINIONS + _MODELS
SQL = _CLEARING + _READINGS + _WITH_ONE_RULE + _PLACES + _VERDICTS + _NOT_EXAMINED + _EVIDENCE
