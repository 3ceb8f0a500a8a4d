"""Where the wall's cells lie, which are on screen, and which may be marked safe in one go."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vidfilter.standings import GUESSES
from vidfilter_gui.state.overview import Row

NOT_SEEN = "not yet seen"


@dataclass(frozen=True)
class Grid:
    """Cells stretch so that a whole number of them fills the view. `blanks` empty places come
    before the first, so that a page can start with any cell, and stay still as others arrive."""

    columns: int = 1
    rows: int = 1  # on one page
    cell_width: int = 1
    cell_height: int = 1
    blanks: int = 0

    @classmethod
    def filling(cls, width: int, height: int, cell_width: int, caption_height: int) -> "Grid":
        columns = max(round(width / cell_width), 1)
        rows = max(round(height / (0.7 * width / columns + caption_height)), 1)
        return cls(columns, rows, max(width // columns, 1), max(height // rows, 1))

    def corner(self, position: int) -> tuple[int, int]:
        row, column = divmod(position + self.blanks, self.columns)
        return column * self.cell_width, row * self.cell_height

    def position_at(self, x: int, y: int) -> int:
        """It may lie outside the list."""
        column = min(max(x // self.cell_width, 0), self.columns - 1)
        return y // self.cell_height * self.columns + column - self.blanks

    def between(self, top: int, bottom: int, count: int, *, wholly: bool) -> range:
        """The positions of the cells that lie between two heights, wholly or in part."""
        slack = 0 if wholly else self.cell_height - 1
        first, last = -((slack - top) // self.cell_height), (bottom + slack) // self.cell_height
        start, stop = (row * self.columns - self.blanks for row in (first, last))
        return range(max(start, 0), min(stop, count))

    def height(self, count: int) -> int:
        return self.corner(count - 1)[1] + self.cell_height if count else 0


class Page(NamedTuple):
    rows: Sequence[Row] = ()  # whose cells are wholly on screen
    seen: Container[int] = ()  # ids of those whose pictures have been there long enough to be seen
    without_picture: Container[int] = ()


def why_not_safe(row: Row, shown_keyframe: int, page: Page) -> str | None:
    """Why a row needs a verdict of its own: its cell does not show all that speaks against it."""
    if row.is_unread:
        return "not read in full"
    if row.id in page.without_picture:
        return "without a preview"
    if row.is_copy:
        return "resembling something confirmed explicit"
    if row.standing in GUESSES and shown_keyframe != row.peak_keyframe:
        return "with a suspicious keyframe out of sight"
    return None if row.id in page.seen else NOT_SEEN
