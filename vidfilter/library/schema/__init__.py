"""The tables, as the steps that build them. A released step is never edited: add one."""

from vidfilter.library.schema import version_1, version_2

APPLICATION_ID = int.from_bytes(b"VIDF", "big")
MIGRATIONS = [version_1.SQL, version_2.SQL]

# No step reads or changes these, so an upgrade is quick and a read-only one fits in memory.
LARGE_TABLES = ("keyframes", "signatures", "thumbnails", "model_contents")
