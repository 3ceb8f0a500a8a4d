"""Second opinions and spot checks."""

SQL = """
-- Content in which the fallback detector finds something that resembles nothing judged safe.
CREATE TABLE second_opinions (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;
"""
