"""The catalog's rows, and the ways to look them up."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from operator import attrgetter

import numpy as np

from vidfilter_gui.state.columns import Columns
from vidfilter_gui.state.row import Row


class RowIndex:
    """Making one is slow, and numbers the rows. Any thread may make one of rows of its own.

    `copy_groups` is by hash: what has the same key shows the same footage.
    """

    def __init__(self, rows: Iterable[Row], copy_groups: Mapping[str, Hashable]) -> None:
        ordered = sorted(rows, key=attrgetter("path"))
        self.by_path = {row.path: row for row in ordered}
        self.columns, self.copy_groups = Columns(ordered), copy_groups
        self.first_of: dict[str, int] = {}  # by hash
        firsts = (self.first_of.setdefault(row.sha256 or row.path, row.number) for row in ordered)
        self.contents = np.fromiter(firsts, int, len(ordered))
        numbers, leaders = np.arange(len(ordered)), dict[Hashable, int]()
        for sha256, key in copy_groups.items():
            if (number := self.first_of.get(sha256)) is not None:
                numbers[number] = leaders.setdefault(key, number)
        self.footage = numbers[self.contents]

    @property
    def containers(self) -> list[Row]:
        return self.columns.rows[self.columns["has_items"]].tolist()

    def numbers_of(self, rows: Sequence[Row] | np.ndarray) -> np.ndarray:
        """For each row, the number of the one here with its path and content, or -1."""
        pairs = ((self.by_path.get(row.path), row) for row in rows)
        numbers = (old.number if old and old.sha256 == new.sha256 else -1 for old, new in pairs)
        return np.fromiter(numbers, int, len(rows))
