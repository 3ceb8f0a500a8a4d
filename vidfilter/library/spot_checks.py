"""The stored spot check: some content, and a random sample of it."""

from collections.abc import Iterable

from vidfilter.library.database import Library


def population(library: Library) -> set[str]:
    """The hashes that the sample is drawn from."""
    with library.reading() as db:
        return {sha256 for (sha256,) in db.execute("SELECT sha256 FROM spot_check")}


def sample(library: Library) -> list[str]:
    """Hashes, in the order in which they were drawn."""
    with library.reading() as db:
        rows = db.execute("SELECT sha256 FROM spot_check WHERE position NOT NULL ORDER BY position")
        return [sha256 for (sha256,) in rows]


def begin(library: Library, hashes: Iterable[str]) -> None:
    """Replace the spot check by one of this content, with nothing drawn yet."""
    with library.writing() as db:
        db.execute("DELETE FROM spot_check")
        db.executemany("INSERT INTO spot_check VALUES (?, NULL)", [(one,) for one in hashes])


def add_to_sample(library: Library, hashes: Iterable[str]) -> None:
    with library.writing() as db:
        (last,) = db.execute("SELECT coalesce(max(position), 0) FROM spot_check").fetchone()
        db.executemany(
            "UPDATE spot_check SET position = ? WHERE sha256 = ?", enumerate(hashes, last + 1)
        )
