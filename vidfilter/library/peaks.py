"""The peak and the verdict of all content, as calibration needs them."""

from collections.abc import Mapping

from vidfilter.library.database import Library
from vidfilter.library.scores import unpack_scores
from vidfilter.rules import Verdict


def stored_peaks(library: Library, model: int | None) -> dict[str, float]:
    """By hash, the highest score that a model gave to some content's own keyframes."""
    with library.reading() as db:
        rows = db.execute(
            """SELECT sha256, scores FROM videos JOIN scores ON video = id
            WHERE scores.model = ? AND length(scores)""",
            (model,),
        )
        return {sha256: max(unpack_scores(packed)) for sha256, packed in rows}


def with_item_peaks(library: Library, peaks: Mapping[str, float]) -> dict[str, float]:
    """The peaks, with each container's raised to those of its items."""
    raised = dict(peaks)
    with library.reading() as db:
        for container, item in db.execute("SELECT container, sha256 FROM items"):
            if item in peaks:
                raised[container] = max(raised.get(container, 0.0), peaks[item])
    return raised


def held_out_peaks(library: Library, model: int | None) -> dict[str, float]:
    """Empty unless the model was learnt from this library's verdicts."""
    with library.reading() as db:
        rows = db.execute("SELECT sha256, peak FROM held_out_peaks WHERE model = ?", (model,))
        return {sha256: float(peak) for sha256, peak in rows}


def record_held_out_peaks(library: Library, model: int, peaks: Mapping[str, float]) -> None:
    """Content that has been forgotten meanwhile is left out."""
    with library.writing() as db:
        db.executemany(
            "REPLACE INTO held_out_peaks SELECT sha256, ?, ? FROM videos WHERE sha256 = ?",
            [(model, peak, sha256) for sha256, peak in peaks.items()],
        )


def content_verdicts(library: Library) -> dict[str, Verdict]:
    """By hash. An explicit keyframe makes a video explicit, unless the whole is judged safe."""
    with library.reading() as db:
        marked = "SELECT sha256, verdict FROM keyframe_verdicts WHERE verdict = 'explicit'"
        return dict(db.execute(marked)) | dict(db.execute("SELECT sha256, verdict FROM verdicts"))


def holders_of_explicit_items(library: Library) -> set[str]:
    with library.reading() as db:
        rows = db.execute(
            "SELECT container FROM verdicts JOIN items USING (sha256) WHERE verdict = 'explicit'"
        )
        return {container for (container,) in rows}


def reviewed_hashes(library: Library) -> dict[int, str]:
    """By the id of its current reading, all content with a verdict on itself or on a keyframe."""
    with library.reading() as db:
        return dict(
            db.execute(
                """SELECT id, sha256 FROM videos WHERE sha256 IN
                (SELECT sha256 FROM verdicts UNION SELECT sha256 FROM keyframe_verdicts)"""
            )
        )


def file_hashes(library: Library) -> set[str]:
    with library.reading() as db:
        return {one for (one,) in db.execute("SELECT sha256 FROM files WHERE sha256 NOT NULL")}
