"""Who gave each verdict, and when each record last changed."""

_HISTORY = """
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
"""

_CHANGES = """
CREATE TABLE changes (
    path BLOB PRIMARY KEY,
    changed_at TEXT,  -- null while the record is as version 1 left it
    state BLOB  -- a digest of the fields that count as a change
) WITHOUT ROWID;
CREATE INDEX changes_by_time ON changes (changed_at);
-- The latest `changed_at` ever given, which outlives its row.
CREATE TABLE latest_change (changed_at TEXT);
INSERT INTO latest_change VALUES (NULL);

-- The paths and content that the open transaction may have changed. It has no key, because a
-- statement's own conflict clause would override a trigger's OR IGNORE.
CREATE TABLE touched (
    path BLOB,
    sha256 TEXT,
    low REAL,  -- if set, a threshold moved, which matters only to scores from `low` to `high`
    high REAL
);

CREATE TRIGGER touch_on_reading_update AFTER UPDATE ON readings
WHEN (old.is_current OR new.is_current)
AND (old.is_current, old.status, old.model, old.vote, old.holds_items)
    IS NOT (new.is_current, new.status, new.model, new.vote, new.holds_items) BEGIN
    INSERT INTO touched (sha256) VALUES (new.sha256);
END;
CREATE TRIGGER touch_on_threshold AFTER UPDATE OF threshold ON readings
WHEN new.is_current AND old.threshold != new.threshold BEGIN
    INSERT INTO touched VALUES (
        NULL, new.sha256, min(old.threshold, new.threshold), max(old.threshold, new.threshold));
END;
CREATE TRIGGER touch_on_review_threshold AFTER UPDATE OF review_threshold ON readings
WHEN new.is_current AND old.review_threshold IS NOT new.review_threshold BEGIN
    INSERT INTO touched SELECT NULL, new.sha256, min(was, now), max(was, now) FROM (
        SELECT coalesce(old.review_threshold, 1) AS was, coalesce(new.review_threshold, 1) AS now);
END;
"""

_EVENTS = {"INSERT": ("new",), "UPDATE": ("old", "new"), "DELETE": ("old",)}
# For each table, the column of `touched` that a changed {row} fills, and the query that fills it.
_WATCHED = {
    "files": ("path", "SELECT {row}.path"),
    "readings": ("sha256", "SELECT {row}.sha256 WHERE {row}.is_current"),
    "scores": (
        "sha256",
        "SELECT sha256 FROM videos WHERE id = {row}.video AND model = {row}.model",
    ),
    "verdicts": ("sha256", "SELECT {row}.sha256"),
    "containers": ("sha256", "SELECT {row}.sha256"),
    "items": ("sha256", "SELECT {row}.container"),
    "explicit_copies": ("sha256", "SELECT {row}.sha256"),
    "second_opinions": ("sha256", "SELECT {row}.sha256"),
}
_TRIGGERS = "".join(
    f"CREATE TRIGGER touch_on_{table}_{event.lower()} AFTER {event} ON {table} BEGIN "
    + "".join(f"INSERT INTO touched ({column}) {query.format(row=row)}; " for row in rows)
    + "END;\n"
    for table, (column, query) in _WATCHED.items()
    for event, rows in _EVENTS.items()
    if (table, event) != ("readings", "UPDATE")  # it has narrower triggers, above
)

SQL = _HISTORY + _CHANGES + _TRIGGERS
