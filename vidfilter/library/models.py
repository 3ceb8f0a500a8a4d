"""The models that a library was scored with."""

from typing import NamedTuple

from vidfilter.library.database import Library

# Older models keep their name and their scores, but not their megabytes.
_CONTENTS_KEPT = 5


class StoredModel(NamedTuple):
    id: int
    name: str
    content: bytes


def use_model(library: Library, fingerprint: str, name: str, content: bytes) -> int:
    """Make a model the library's current one, and return its id."""
    with library.writing() as db:
        (model,) = db.execute(
            """INSERT INTO models (fingerprint, name, last_use)
            VALUES (?, ?, (SELECT coalesce(max(last_use), 0) + 1 FROM models))
            ON CONFLICT (fingerprint) DO UPDATE SET name = excluded.name,
                last_use = excluded.last_use
            RETURNING id""",
            (fingerprint, name),
        ).fetchone()
        db.execute("INSERT OR IGNORE INTO model_contents VALUES (?, ?)", (model, content))
        db.execute(
            """DELETE FROM model_contents WHERE model NOT IN
            (SELECT id FROM models ORDER BY last_use DESC LIMIT ?)""",
            (_CONTENTS_KEPT,),
        )
    return int(model)


def recent_model(library: Library, steps_back: int = 0) -> StoredModel | None:
    """The model last scanned or rescored with, or one of those before it."""
    with library.reading() as db:
        row = db.execute(
            """SELECT id, name, content FROM models JOIN model_contents ON model = id
            WHERE id = (SELECT id FROM models ORDER BY last_use DESC LIMIT 1 OFFSET ?)""",
            (steps_back,),
        ).fetchone()
    return StoredModel(*row) if row else None
