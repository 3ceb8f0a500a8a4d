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
-- Content in which the fallback detector finds something that resembles nothing judged safe.
CREATE TABLE second_opinions (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;
"""

SQL = _CALIBRATION + _SECOND_OPINIONS
