"""The SQLite file of results, signatures, thumbnails and verdicts."""
