"""What a library needs to decide on new content, small enough to send to each worker."""

import hashlib

from vidfilter.errors import VidfilterError
from vidfilter.library.database import Database
from vidfilter.library.models import RULE
from vidfilter.library.verdicts import BANNED

_MOST_LISTED = 15_000_000  # SQLite takes an image of 1 GB at most
_IN_RULE = "(SELECT model FROM rule UNION ALL SELECT model FROM second_opinions)"
_ORIGINALS = "(SELECT content FROM originals)"
# What shares an intro with a ban keeps that intro from being banned.
_HASHED = f"""(SELECT content FROM originals
    UNION SELECT other FROM matches WHERE kind = 'intro' AND content IN {_ORIGINALS})"""
_READ = f"sha256 IN ({BANNED} UNION SELECT sha256 FROM false_alarms)"
_READINGS = f"(SELECT id FROM readings WHERE is_current AND {_READ})"
_FALSE_ALARMS = "keyframe IN (SELECT keyframe FROM false_alarms)"
_ROWS = {
    **dict.fromkeys(("models", "rule", "second_opinions", "false_alarms", "originals"), "1"),
    **dict.fromkeys(("verdicts", "keyframe_verdicts", "rejected_matches"), "1"),
    "lists": "size NOT NULL",
    "listed": "list IN (SELECT id FROM lists WHERE size NOT NULL)",
    **dict.fromkeys(("doubts", "findings", "explicit_copies"), _READ),
    **dict.fromkeys(("keyframes", "scores"), f"reading IN {_READINGS}"),
    **dict.fromkeys(("signatures", "vectors"), _FALSE_ALARMS),
    **dict.fromkeys(("frame_hashes", "hash_index"), f"content IN {_ORIGINALS}"),
    "model_contents": f"model IN {_IN_RULE}",
    "settings": "name = 'embed' AND EXISTS (SELECT 1 FROM false_alarms)",
    "readings": f"id IN {_READINGS}",
    "hashed": f"id IN {_HASHED}",
    "matches": f"content IN {_HASHED} AND other IN {_HASHED}",
    "history": f"verdict = 'explicit' AND sha256 IN ({BANNED})",  # or a forgotten ban would go
}
_DECIDING = (
    f"""SELECT fingerprint, id = rule.model, {RULE} FROM models, rule
    WHERE id IN {_IN_RULE} ORDER BY 1""",
    "SELECT * FROM verdicts ORDER BY 1",
    "SELECT * FROM keyframe_verdicts ORDER BY 1, 2",
    "SELECT * FROM rejected_matches ORDER BY 1, 2",
    "SELECT sha256, spans FROM originals JOIN hashed ON id = content ORDER BY 1",
    "SELECT sha256, keyframe FROM false_alarms ORDER BY 1, 2",
    "SELECT * FROM settings",
    "SELECT * FROM lists ORDER BY 1",
)


class Extracts(Database):
    def extract(self) -> bytes:
        """The `image` of a library with this one's rule and verdicts, and no file or picture."""
        if self._value("SELECT total(size) FROM lists") > _MOST_LISTED:
            raise VidfilterError(
                f"the library's lists are over the limit of {_MOST_LISTED:,} hashes for `filter`;"
                " remove one, or give another --db"
            )
        with Database(in_memory=True) as extract, self.reading() as db:
            copy = extract._connection
            copy.executescript("PRAGMA foreign_keys = OFF; DELETE FROM rule")
            for table, condition in _ROWS.items():
                rows = db.execute(f"SELECT * FROM {table} WHERE {condition}")
                marks = ", ".join("?" * len(rows.description))
                copy.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
            copy.execute("UPDATE readings SET has_thumbnails = 0, first_path = x''")
            copy.execute("UPDATE history SET path = NULL")
            return copy.serialize()

    def deciding_digest(self) -> str:
        """Of an extract: it changes with whatever may change a decision."""
        with self.reading() as db:
            rows = [db.execute(query).fetchall() for query in _DECIDING]
        return hashlib.sha256(repr(rows).encode()).hexdigest()
