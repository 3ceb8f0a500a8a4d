"""Who gave each verdict, and when each record last changed."""

SQL = """
CREATE TABLE changes (path BLOB PRIMARY KEY, changed_at TEXT) WITHOUT ROWID;
"""
