"""vidfilter undo"""

from collections import Counter

from vidfilter.cli.common import Db, say
from vidfilter.cli.verdict import By, Note
from vidfilter.errors import VidfilterError
from vidfilter.text import clock, counted


def undo(by: By = None, note: Note = None, db: Db = None) -> None:
    """Take back the last verdict command as a whole, whoever gave it, here or in the window.

    Repeat it to go further back. The history keeps both the command and its undoing.
    """
    from vidfilter.library import Library, undoing
    from vidfilter.library.history import Change
    from vidfilter.library.readings import noun_for_files

    def subject(change: Change) -> str:
        file = str(change.path or change.sha256)
        return (
            file if change.time_s is None else f"the keyframe at {clock(change.time_s)} of {file}"
        )

    with Library(db) as library:
        undone = undoing.undo(library, by=by, note=note)
        noun = noun_for_files(library)
    if undone is None:
        raise VidfilterError("there is no verdict command to undo")
    its_note = f" ({undone.note})" if undone.note else ""
    say(f"Undid the verdict command of {undone.time} by {undone.by}{its_note}.")
    steps = Counter((change.verdict, change.previous) for change in undone.changes)
    for (verdict, previous), count in steps.items():
        what = counted(count, noun) if undone.changes[1:] else subject(undone.changes[0])
        if verdict == previous:
            say(f"Still {verdict}, as before it: {what}")
        else:
            say(f"From {verdict or 'no verdict'} back to {previous or 'no verdict'}: {what}")
    for change in undone.overtaken:
        say(f"Left as it is, since its verdict has changed again: {subject(change)}")
