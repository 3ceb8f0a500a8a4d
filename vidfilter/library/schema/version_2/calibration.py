"""Second opinions and spot checks."""

SQL = """
ALTER TABLE former_rules ADD review_threshold REAL;

-- Content in which the fallback detector finds something that resembles nothing judged safe.
CREATE TABLE second_opinions (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;
"""
