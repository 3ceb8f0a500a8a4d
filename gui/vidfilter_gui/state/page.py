"""What the wall has on screen, and which of it may be marked safe in one go."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from vidfilter.rules import UNREAD
from vidfilter_gui.state.row import Row

NOT_SEEN = "not yet seen"


class Page(NamedTuple):
    rows: Sequence[Row] = ()  # whose cells are wholly on screen
    seen: Container[Row] = ()  # whose pictures have been there long enough to be seen
    without_picture: Container[Row] = ()


def why_not_safe(row: Row, shown_keyframe: int, page: Page) -> str | None:
    """Why a file needs a verdict of its own: its cell does not show all that speaks against it."""
    if row.status in UNREAD:
        return "not read in full"
    if not row.scores or row in page.without_picture:
        return "without a picture"
    if row.copy_share:
        return "with footage judged explicit"
    suspects = sum(part.unjudged().decision != "allow" for part in row.items if not part.verdict)
    suspects += any(map(row.rule.is_positive, row.own_scores))
    if suspects > 1 or (row.decision != "allow" and shown_keyframe != row.most_suspicious()):
        return "with suspicious pictures out of sight"
    return None if row in page.seen else NOT_SEEN
