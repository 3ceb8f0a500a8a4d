"""A decision in the plain words of the window and the report, which tell a guess from a verdict."""

from typing import Literal, NamedTuple

from vidfilter.rules import Decision, Reason

Standing = Literal[
    "explicit",
    "listed",
    "copy",
    "suspected",
    "possible",
    "unexamined",
    "nothing",
    "no_picture",
    "known",
    "safe",
]
CONFIRMED: tuple[Standing, ...] = ("explicit", "safe")
# What is held without a person's word.
GUESSES: tuple[Standing, ...] = ("listed", "copy", "suspected", "possible")


class Words(NamedTuple):
    title: str
    meaning: str


WORDS: dict[Standing, Words] = {
    "explicit": Words("Confirmed explicit", "A person judged it explicit."),
    "listed": Words("Listed explicit", "Its hash is on a list of explicit files."),
    "copy": Words("Suspected copy", "It looks like something confirmed explicit. This is a guess."),
    "suspected": Words("Suspected", "The model guesses that it is explicit, and may be wrong."),
    "possible": Words("Possible", "There are weak signs, enough for a person to take a look."),
    "unexamined": Words("Not examined", "It could not be read in full, so it may hold anything."),
    "nothing": Words("Nothing found", "The model found nothing in it, but can miss things."),
    "no_picture": Words("No picture", "It holds no picture or video, as with a sound file."),
    "known": Words("Listed safe", "Its hash is on a list of safe files."),
    "safe": Words("Confirmed safe", "A person judged it safe."),
}

METADATA_TITLES = {
    "old_name": "Old name",
    "recycled": "Recycled",
    "created": "Created",
    "modified": "Modified",
    "accessed": "Accessed",
    "camera": "Camera",
    "taken": "Taken",
    "position": "Position",
    "sender": "Sender",
    "subject": "Subject",
    "sent": "Sent",
}


def standing_of(decision: Decision, reason: Reason) -> Standing:
    match decision, reason:
        case "block", "verdict":
            return "explicit"
        case _, "list":
            return "listed" if decision == "block" else "known"
        case "block", "copy":
            return "copy"
        case "block", _:
            return "suspected"
        case "review", "unread":
            return "unexamined"
        case "review", _:
            return "possible"
        case _, "verdict":
            return "safe"
        case _, "no_video":
            return "no_picture"
    return "nothing"
