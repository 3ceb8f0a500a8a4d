"""When enough is reviewed to learn from."""

from vidfilter.library import Library
from vidfilter.text import counted
from vidfilter.training.sampling import MIN_GROUPS_PER_CLASS

# Learning again is worth it after this many more reviews, and this share of the earlier ones.
_NEW_REVIEWS, _NEW_SHARE = 10, 0.25


def learning_offer(library: Library) -> str | None:
    """A sentence if enough reviews are in to learn, or enough new ones to learn again."""
    with library.reading():
        reviewed, before = library.count_reviewed(), library.get_setting("learnt_from")
        if before and reviewed - before < max(_NEW_REVIEWS, _NEW_SHARE * before):
            return None
        explicit = [*library.content_verdicts().values()].count("explicit")
        if explicit < MIN_GROUPS_PER_CLASS:
            return None
        from vidfilter.operations.learning import reviews_needed  # late: it imports the features

        if reviews_needed(library):
            return None
    if before:
        return f"You have reviewed {counted(reviewed - before, 'more file')} since you last learnt."
    return f"You have reviewed {counted(reviewed, 'file')}, which is enough to learn from."
