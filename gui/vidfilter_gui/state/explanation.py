"""A file's decision and its reason, in words."""

from vidfilter.results import VideoResult
from vidfilter.text import counted
from vidfilter_gui.state.catalog import Catalog


def name_of(place: VideoResult) -> str:
    return f"{place.item} in {place.path.name}" if place.item else place.path.name


def class_name(part: str) -> str:
    """A detector's class, such as FACE_FEMALE, as words."""
    return part.replace("_", " ").lower()


def explain(row: VideoResult, catalog: Catalog) -> str:
    decision, reason = answer = row.decision, row.reason
    part = row.own
    if (part.decision, part.reason) != answer and row.is_finding:
        items = [item for item in row.items if (item.decision, item.reason) == answer]
        part = max(items, key=lambda item: item.peak or 0, default=part)
    elif decision == "allow":
        part = row
    subject = f"its item {part.item}" if part.item else "it"
    match reason:
        case "verdict" if part.marked and part.verdict != "explicit":
            why = f"a keyframe of {subject} was judged explicit"
        case "verdict":
            why = f"{subject} was judged {'safe' if decision == 'allow' else 'explicit'}"
        case "score" if part.awaits_scan:
            why = f"an earlier scan held {subject} by options of its own; scan it again"
        case "copy":
            original = catalog.place_of(part.copy_of)
            name = name_of(original) if original else "a file that is no longer listed"
            why = f"{subject} shows {part.copy_share:.0%} of what was judged explicit in {name}"
        case "unread":
            why = "it could not be read in full, so it cannot be called clean"
        case "second_opinion":
            why = f"the learnt model passes {subject}, but the detector that it replaced finds"
            why += " something there, or has not scored it yet"
        case "no_video":
            why = "it has no picture to check"
        case _:
            why = f"in {subject}, " * bool(part.item) + _by_score(part, decision)
    return f"{decision.capitalize()}: {why}."


def _by_score(part: VideoResult, decision: str) -> str:
    rule, positives, count = part.rule, part.positive_keyframes, len(part.scores)
    threshold = f"the threshold of {rule.threshold:.2f}"
    if positives and count == 1:
        return f"its score, {part.peak:.2f}, reaches {threshold}"
    if positives:
        found = f"{positives:,} of {counted(count, 'keyframe')} reach{'es' * (positives == 1)}"
        return f"{found} {threshold}" + ", too few to block it" * (decision == "review")
    score = f"its {'highest ' * (count > 1)}score, {part.peak:.2f},"
    if decision == "review":
        return f"{score} reaches the review threshold of {rule.review_threshold:.2f}"
    return f"{score} is below {rule.held_from:.2f}"
