"""The models that a library was scored with."""

from typing import NamedTuple

from vidfilter.library.database import Library, checked
from vidfilter.library.settings import get_setting, set_setting
from vidfilter.text import printable

# Older models keep their name and their scores, but not their megabytes.
_CONTENTS_KEPT = 5


class StoredModel(NamedTuple):
    id: int
    name: str
    content: bytes


def model_id(library: Library, fingerprint: str) -> int | None:
    with library.reading() as db:
        row = db.execute("SELECT id FROM models WHERE fingerprint = ?", (fingerprint,)).fetchone()
    return row[0] if row else None


def reserve_model(library: Library, fingerprint: str, name: str) -> int:
    """The id under which to store a model's scores, whether or not it is ever the current one."""
    with library.writing() as db:
        return db.execute(
            """INSERT INTO models (fingerprint, name, last_use) VALUES (?, ?, 0)
            ON CONFLICT (fingerprint) DO UPDATE SET last_use = last_use RETURNING id""",
            (fingerprint, printable(name)),
        ).fetchone()[0]


def use_model(
    library: Library, fingerprint: str, name: str, content: bytes, *, for_one_scan: bool = False
) -> int:
    """Make a model the current one and, unless `for_one_scan`, the standing one. Return its id."""
    with library.writing() as db:
        model = reserve_model(library, fingerprint, name)
        kept = standing_model(library) if for_one_scan else None
        standing = kept.id if kept else model
        set_setting(library, "standing_model", standing)
        db.execute(
            """UPDATE models SET name = ?, last_use = (SELECT max(last_use) + 1 FROM models)
            WHERE id = ?""",
            (printable(name), model),
        )
        db.execute("INSERT OR IGNORE INTO model_contents VALUES (?, ?)", (model, content))
        db.execute(
            """DELETE FROM model_contents WHERE model != ? AND model NOT IN
            (SELECT id FROM models ORDER BY last_use DESC LIMIT ?)""",
            (standing, _CONTENTS_KEPT),
        )
    return model


def set_fallback(library: Library, model: int, fallback: int, threshold: float) -> None:
    """Name the detector that gives second opinions on what a model labels."""
    with library.writing() as db:
        db.execute(
            """UPDATE models SET fallback = :fallback, fallback_threshold = :threshold
            WHERE id = :model AND (fallback, fallback_threshold) IS NOT (:fallback, :threshold)""",
            {"model": model, "fallback": fallback, "threshold": threshold},
        )


def recent_model(library: Library, steps_back: int = 0) -> StoredModel | None:
    """The model last scanned or rescored with, or one of those before it."""
    with library.reading() as db:
        row = db.execute(
            """SELECT id, name, content FROM models JOIN model_contents ON model = id
            WHERE id = (SELECT id FROM models ORDER BY last_use DESC LIMIT 1 OFFSET ?)""",
            (steps_back,),
        ).fetchone()
        return _stored(row)


def standing_model(library: Library) -> StoredModel | None:
    """The model that a plain scan uses: the last one that was not chosen for one scan alone."""
    with library.reading() as db:
        row = db.execute(
            "SELECT id, name, content FROM models JOIN model_contents ON model = id WHERE id = ?",
            (get_setting(library, "standing_model"),),
        ).fetchone()
        return _stored(row) or recent_model(library)


def _stored(row: tuple[int, str, bytes] | None) -> StoredModel | None:
    return StoredModel(row[0], checked(row[1], str), bytes(row[2])) if row else None


def recent_models(library: Library) -> list[tuple[int, str]]:
    """The id and name of the current model and the one before it, without loading either."""
    with library.reading() as db:
        rows = db.execute(
            "SELECT id, name FROM models WHERE last_use > 0 ORDER BY last_use DESC LIMIT 2"
        )
        return [(model, checked(name, str)) for model, name in rows]
