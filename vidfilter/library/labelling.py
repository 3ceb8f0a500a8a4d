"""Which model and rule label the library's videos."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vidfilter.library.database import Library
from vidfilter.rules import Label, Rule, Verdict


class Standing(NamedTuple):
    path: Path
    sha256: str
    label: Label | None
    verdict: Verdict | None


def standings(library: Library, path: Path | None = None) -> Iterator[Standing]:
    """The label and verdict of one file, or of all in order of path, without their keyframes."""
    only, values = ("AND path = ?", [os.fsencode(path)]) if path else ("", [])
    with library.reading() as db:
        rows = db.execute(
            f"""SELECT path, files.sha256, verdict, status, threshold, vote, scores FROM files
            LEFT JOIN verdicts ON verdicts.sha256 = files.sha256
            LEFT JOIN videos ON videos.sha256 = files.sha256 AND failure IS NULL
            LEFT JOIN scores ON video = id AND scores.model = videos.model
            WHERE files.sha256 IS NOT NULL {only} ORDER BY path""",
            values,
        )
        for name, sha256, verdict, status, threshold, vote, packed in rows:
            label = None
            if packed:
                positive = [score >= threshold for (score,) in struct.iter_unpack("<d", packed)]
                partial = status == "partial"
                label = Rule(threshold, vote).label(sum(positive), len(positive), partial=partial)
            yield Standing(Path(os.fsdecode(name)), sha256, label, verdict)


def model_id(library: Library, fingerprint: str) -> int | None:
    with library.reading() as db:
        row = db.execute("SELECT id FROM models WHERE fingerprint = ?", (fingerprint,)).fetchone()
    return row[0] if row else None


def reserve_model(library: Library, fingerprint: str, name: str) -> int:
    """An id under which to store a model's scores before it becomes the current one."""
    with library.writing() as db:
        (model,) = db.execute(
            """INSERT INTO models (fingerprint, name, last_use) VALUES (?, ?, 0)
            ON CONFLICT (fingerprint) DO UPDATE SET last_use = last_use RETURNING id""",
            (fingerprint, name),
        ).fetchone()
    return int(model)


def count_scored(library: Library, model: int | None) -> tuple[int, int]:
    """Of the files that have keyframes, how many have a model's scores and how many lack them."""
    with library.reading() as db:
        scored, total = db.execute(
            """SELECT count(scores.video), count(*) FROM files JOIN videos USING (sha256)
            LEFT JOIN scores ON scores.video = videos.id AND scores.model = ?
            WHERE failure IS NULL
                AND EXISTS (SELECT 1 FROM keyframes WHERE keyframes.video = videos.id)""",
            (model,),
        ).fetchone()
    return scored, total - scored


def relabel_scored(library: Library, model: int, rule: Rule) -> None:
    """Label by a model every video that has its scores, and note the rules that this replaces."""
    with library.writing() as db:
        db.execute(  # the commonest rule comes last, and so stays
            """INSERT OR REPLACE INTO former_rules SELECT model, threshold, vote FROM videos
            GROUP BY model, threshold, vote ORDER BY count(*), max(id)"""
        )
        db.execute(
            """INSERT OR IGNORE INTO scores SELECT id, ?, x'' FROM videos
            WHERE NOT EXISTS (SELECT 1 FROM keyframes WHERE video = videos.id)""",
            (model,),
        )
        db.execute(
            """UPDATE videos SET model = :model, threshold = :threshold, vote = :vote
            WHERE EXISTS (SELECT 1 FROM scores WHERE video = id AND scores.model = :model)""",
            {"model": model, "threshold": rule.threshold, "vote": rule.vote},
        )


def change_rule(library: Library, model: int, rule: Rule) -> None:
    with library.writing() as db:
        db.execute(
            "UPDATE videos SET threshold = ?, vote = ? WHERE model = ?",
            (rule.threshold, rule.vote, model),
        )


def rule_of(library: Library, model: int | None) -> Rule | None:
    """The commonest rule among the videos that a model labels, or else labelled last."""
    with library.reading() as db:
        rows = db.execute(
            """SELECT threshold, vote FROM videos WHERE model = ?
            GROUP BY threshold, vote ORDER BY count(*) DESC, max(id) DESC LIMIT 1""",
            (model,),
        ).fetchall()
        rows += db.execute("SELECT threshold, vote FROM former_rules WHERE model = ?", (model,))
    return Rule(*rows[0]) if rows else None


def has_scores(library: Library, video: int, model: int) -> bool:
    with library.reading() as db:
        found = db.execute("SELECT 1 FROM scores WHERE video = ? AND model = ?", (video, model))
        return found.fetchone() is not None
