"""What calibration stores, and second opinions."""

_CALIBRATION = """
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

CREATE TRIGGER calibration_forgotten AFTER DELETE ON readings
WHEN NOT EXISTS (SELECT 1 FROM readings WHERE sha256 = old.sha256) BEGIN
    DELETE FROM held_out_peaks WHERE sha256 = old.sha256;
    DELETE FROM spot_check WHERE sha256 = old.sha256;
END;
"""

_SECOND_OPINIONS = """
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

-- Content for which the open transaction may have changed those three. It has no key, because a
-- statement's own conflict clause would override a trigger's OR IGNORE.
CREATE TABLE stale_opinions (sha256 TEXT NOT NULL);
"""

# Each event, with the query for the content that it concerns.
_EVENTS = {
    "UPDATE OF fallback, fallback_threshold ON models": (
        "SELECT sha256 FROM videos WHERE model = new.id"
    ),
    "UPDATE OF model, is_current ON readings": (
        "SELECT new.sha256 WHERE (old.model, old.is_current) != (new.model, new.is_current)"
    ),
    "DELETE ON readings": "SELECT old.sha256",
    "INSERT ON scores": "SELECT sha256 FROM videos WHERE id = new.video",
    "INSERT ON vectors": (
        "SELECT sha256 FROM keyframes JOIN videos ON videos.id = video"
        " WHERE keyframes.id = new.keyframe"
    ),
    **{
        f"{event} ON {table}": f"SELECT {row}.sha256"
        for table in ("verdicts", "keyframe_verdicts")
        for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old"))
    },
}
_TRIGGERS = "".join(
    f"""CREATE TRIGGER opinion_stale_{number} AFTER {event}
    WHEN EXISTS (SELECT 1 FROM models WHERE fallback NOT NULL)
    BEGIN INSERT INTO stale_opinions {query}; END;
    """
    for number, (event, query) in enumerate(_EVENTS.items())
)

SQL = _CALIBRATION + _SECOND_OPINIONS + _TRIGGERS
