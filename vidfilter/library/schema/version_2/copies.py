"""Perceptual hashes, and which content shows the same footage."""

SQL = """
-- Content that shows footage judged explicit.
CREATE TABLE explicit_copies (
    sha256 TEXT PRIMARY KEY,
    original TEXT NOT NULL,
    share REAL NOT NULL  -- how much it shows of what is explicit in the original
) WITHOUT ROWID;
"""
