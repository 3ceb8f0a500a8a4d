"""What to review next in order to teach a model, and when to learn from it."""

from vidfilter.library import Library, labelling, peaks
from vidfilter.library.models import recent_models
from vidfilter.library.settings import get_setting
from vidfilter.text import counted
from vidfilter.training.folds import MIN_GROUPS_PER_CLASS
from vidfilter.training.sampling import least_certain_first

# Learning again is worth it after this many more reviews, and this share of the earlier ones.
_NEW_REVIEWS, _NEW_SHARE = 10, 0.25


def teaching_order(library: Library) -> list[str]:
    """Hashes of the unjudged files that the current model has scored, the least certain first."""
    with library.reading():
        model = next((stored for stored, _ in recent_models(library)), None)
        rule = labelling.commonest_rule(library, model)
        peak = peaks.with_item_peaks(library, peaks.stored_peaks(library, model))
        judged = peaks.content_verdicts(library).keys() | peaks.holders_of_explicit_items(library)
        hashes = sorted(peaks.file_hashes(library) & peak.keys() - judged)
    if rule is None:
        return []
    return [hashes[i] for i in least_certain_first([peak[one] for one in hashes], rule.threshold)]


def learning_offer(library: Library) -> str | None:
    """A sentence if enough reviews are in to learn, or enough new ones to learn again."""
    with library.reading():
        reviewed, before = len(peaks.reviewed_hashes(library)), get_setting(library, "learnt_from")
        if before and reviewed - before < max(_NEW_REVIEWS, _NEW_SHARE * before):
            return None
        explicit = [*peaks.content_verdicts(library).values()].count("explicit")
        if explicit < MIN_GROUPS_PER_CLASS:
            return None
        from vidfilter.operations.learning import reviews_needed  # late: it imports the features

        if reviews_needed(library):
            return None
    if before:
        return (
            f"You have reviewed {counted(reviewed - before, 'more video')} since you last learnt."
        )
    return f"You have reviewed {counted(reviewed, 'video')}, which is enough to learn from."
