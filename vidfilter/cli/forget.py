"""vidfilter forget"""

from vidfilter.cli.common import Db, say
from vidfilter.cli.paths import Paths
from vidfilter.text import counted


def forget(paths: Paths, db: Db = None) -> None:
    """Erase the results, thumbnails, verdicts and history of files or folders.

    They are removed from the library file itself. The videos are not touched.
    """
    from vidfilter.library import Library
    from vidfilter.operations import forgetting

    with Library(db) as library:
        report = forgetting.forget(library, paths)
    for path, holder in report.kept.items():
        say(f"The results and thumbnails of {path} stay: {holder} holds the same video.")
    for (path, holder), count in report.kept_items.items():
        items = counted(count, "item")
        say(f"The results and thumbnails of {items} in {path} stay: {holder} holds the same.")
    for path in report.in_quarantine:
        say(f"{path} is in quarantine: its two paths and its hash stay, for `restore`.")
    say(f"Forgot {counted(report.paths, 'path')}.")
