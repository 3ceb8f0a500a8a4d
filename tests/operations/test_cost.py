"""A change costs work for the content that it touches, not for its container or the library."""

from pathlib import Path

import pytest

from container_fixtures import hash_of, stock_archive
from library_fixtures import CLEAN, stock
from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.operations.verdicts import judge


def steps_by_change(folder, size):
    """How many instructions SQLite runs for each, with so many items in the container."""
    members = {f"photos/{number}.jpg": (b"%d" % number, [0.1]) for number in range(size)}
    item, loose, steps = folder / "a.zip/photos/7.jpg", folder / "loose.jpg", {}
    with Library(folder / "library.db", create=True) as library:
        with library.writing() as db:
            stock_archive(library, folder / "a.zip", {"in.zip": members, **members})
        changes = {
            "read again": lambda: stock(library, loose, CLEAN, content=b"7"),
            "known": lambda: library.record_file(loose, Stamp.of(loose), hash_of(b"7")),
            "ban": lambda: judge(library, [item], "explicit"),
            "undo": library.undo,
            "ban by hash": lambda: judge(library, [Path(hash_of(b"7"))], "explicit"),
            "lift": lambda: judge(library, [loose], None),
            "clear": lambda: judge(library, [folder / "a.zip/in.zip/photos/7.jpg"], "safe"),
        }
        for name, change in changes.items():
            ticks = []
            db.set_progress_handler(lambda ticks=ticks: ticks.append(1), 1)
            change()
            db.set_progress_handler(None, 1)
            steps[name] = len(ticks)
            blocked = library.count_decisions()["block"]
            assert blocked == (2 if name.startswith("ban") else 0)
    return steps


@pytest.mark.slow
def test_a_change_to_one_item_costs_the_same_in_a_container_of_any_size(tmp_path):
    small, large = (steps_by_change(tmp_path / str(size), size) for size in (20, 2000))
    assert min(small.values()) > 100
    assert large == pytest.approx(small, rel=0.1)
