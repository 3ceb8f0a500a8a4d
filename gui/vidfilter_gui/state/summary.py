"""What is known of some folders, in sum, and what to do next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidfilter.standings import GUESSES, Standing
from vidfilter.text import counted
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.state.overview import KINDS


class Summary(NamedTuple):
    counts: dict[Standing, int]
    pictures: int
    videos: int
    inside: int  # of those, the items

    @property
    def looked_at(self) -> str:
        if not self.pictures + self.videos:
            return "No picture or video has been read."
        text = f"Looked at {counted(self.pictures, 'picture')} and {counted(self.videos, 'video')}"
        inside = f", {self.inside:,} of them inside archives, documents or other files"
        return f"{text}{inside * bool(self.inside)}."

    @property
    def next_step(self) -> tuple[str, str | None]:
        """The text of a button, and the group that it shows, if any."""
        if guesses := sum(self.counts[standing] for standing in GUESSES):
            return f"Look at the {guesses:,} suspected or possible", "look"
        if explicit := self.counts["explicit"]:
            return f"Show the {explicit:,} confirmed explicit, to move or report", "explicit"
        if unread := self.counts["unexamined"]:
            return f"Show the {unread:,} not examined", "unexamined"
        if any(self.counts.values()):
            return "Look through them yourself", "all"
        return "Scan another folder…", None


def summarise(catalog: Catalog, places: Sequence[str]) -> Summary:
    """Of what lies in these folders or files; without any, of the whole library."""
    rows = catalog.rows
    inside = rows.under(places) if places else np.ones(len(rows), bool)
    read = inside & (rows["keyframes"] > 0)
    videos = int(np.sum(read & (rows["kind"] == KINDS.index("video"))))
    in_container = np.array([bool(folder.container) for folder in rows.folders], bool)
    items = int(np.sum(in_container[rows["folder"][read]]))
    return Summary(catalog.count(inside), int(read.sum()) - videos, videos, items)
