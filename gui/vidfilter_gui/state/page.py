"""What the wall has on screen, and which of it may be marked safe in one go."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from vidfilter.results import VideoResult
from vidfilter.rules import UNREAD
from vidfilter_gui.state.row import most_suspicious

NOT_SEEN = "not yet seen"


class Page(NamedTuple):
    rows: Sequence[VideoResult] = ()  # whose cells are wholly on screen
    seen: Container[VideoResult] = ()  # whose pictures have been there long enough to be seen
    without_picture: Container[VideoResult] = ()


def why_not_safe(row: VideoResult, shown_keyframe: int, page: Page) -> str | None:
    """Why a file needs a verdict of its own: its cell does not show all that speaks against it."""
    if row.status in UNREAD:
        return "not read in full"
    if not row.scores or row in page.without_picture:
        return "without a picture"
    if row.copy_share:
        return "with footage judged explicit"
    suspects = sum(part.decision != "allow" for part in row.parts)
    if suspects > 1 or (row.decision != "allow" and shown_keyframe != most_suspicious(row)):
        return "with suspicious pictures out of sight"
    return None if row in page.seen else NOT_SEEN
