"""Readings, each one pass over some content; their keyframes and scores; what the rule says."""

import json
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from vidfilter.fs.extensions import is_disk
from vidfilter.library.database import checked
from vidfilter.library.models import RULE, Models, stored_rule
from vidfilter.results import (
    READER_VERSION,
    SCORE_DECIMALS,
    Detection,
    KeyframePosition,
    ReadSettings,
)
from vidfilter.rules import Rule

_SCORED = "EXISTS (SELECT 1 FROM scores WHERE reading = readings.id AND scores.model = :model)"
_SCORES = "scores ON reading = readings.id AND scores.model = readings.model"


class Reading(NamedTuple):
    id: int
    fast: bool
    has_thumbnails: bool
    holds_items: bool
    is_shown: bool  # whether records show it as it is, with the scores of the model asked about


def unpack_scores(packed: bytes | None) -> Sequence[float]:
    return array("d", packed) if packed else ()


class Readings(Models):
    def find_reading(
        self, sha256: str, settings: ReadSettings, model: int | None
    ) -> Reading | None:
        """One that is as thorough as `settings` ask; if possible, one that `model` has scored."""
        with self.reading() as db:
            row = db.execute(
                f"""SELECT id, fast, has_thumbnails, holds_items,
                    is_current AND model IS :model AND NOT awaits_scan FROM readings
                WHERE sha256 = :sha256 AND reader_version = {READER_VERSION}
                    AND max_shot = :max_shot AND fast <= :fast AND has_thumbnails >= :thumbnails
                ORDER BY {_SCORED} DESC, fast, is_current DESC""",
                {"sha256": sha256, "model": model, **vars(settings)},
            ).fetchone()
        return row and Reading(*row)

    def current_reading(self, sha256: str | None) -> int | None:
        return self._value("SELECT id FROM readings WHERE sha256 = ? AND is_current", sha256)

    def scored_in_full(self, sha256: str, model: int) -> bool:
        query = """SELECT 1 FROM readings JOIN scores ON reading = id
            WHERE sha256 = ? AND scores.model = ? AND NOT fast"""
        return bool(self._value(query, sha256, model))

    def frames_read_whole(self, sha256: str) -> int:
        """How many frames this reader has got from some content without finding damage, or 0."""
        query = """SELECT coalesce(max(frames), 0) FROM readings
            WHERE sha256 = ? AND status = 'ok' AND reader_version = ? AND NOT fast"""
        return self._value(query, sha256, READER_VERSION)

    def is_disk(self, reading: int) -> bool:
        return is_disk(self._value("SELECT format FROM readings WHERE id = ?", reading))

    def states_length(self, reading: int | None) -> bool:
        return bool(self._value("SELECT states_length FROM readings WHERE id = ?", reading))

    def votes(self, reading: int) -> bytes:
        """As `Analysis.votes`."""
        with self.reading():
            return checked(self._value("SELECT votes FROM readings WHERE id = ?", reading), bytes)

    def passage_starts(self, reading: int | None) -> Sequence[float]:
        """When the passage that resembles each keyframe or look begins."""
        packed = "SELECT passage_starts FROM readings WHERE id = ?"
        spans = "SELECT start_s FROM keyframes WHERE reading = ? ORDER BY id"
        with self.reading():
            return unpack_scores(self._value(packed, reading)) or self._column(spans, reading)

    def message_of(self, reading: int) -> str | None:
        """What was wrong with the file, if anything was."""
        return self._value("SELECT message FROM readings WHERE id = ?", reading)

    def keyframe_ids(self, reading: int) -> list[int]:
        return self._column("SELECT id FROM keyframes WHERE reading = ? ORDER BY id", reading)

    def keyframe_positions(self, reading: int) -> list[KeyframePosition]:
        with self.reading() as db:
            rows = db.execute(
                """SELECT shot, start_s, end_s, frame, time_s FROM keyframes WHERE reading = ?
                ORDER BY id""",
                (reading,),
            )
            return [
                KeyframePosition(
                    int(shot), float(start), float(end), checked(frame, int | None), float(time)
                )
                for shot, start, end, frame, time in rows
            ]

    def locate_keyframe(self, keyframe: int) -> tuple[str, int, float] | None:
        """Its content's hash, its index there, and its time."""
        with self.reading() as db:
            return db.execute(
                """SELECT sha256, (SELECT count(*) FROM keyframes
                    WHERE reading = this.reading AND id < this.id), time_s
                FROM keyframes AS this JOIN readings ON readings.id = reading
                WHERE is_current AND this.id = ?""",
                (keyframe,),
            ).fetchone()

    def thumbnail(self, sha256: str, keyframe_index: int) -> bytes | None:
        """A keyframe as JPEG, unless it was scanned without thumbnails or is no longer stored."""
        query = """SELECT jpeg FROM thumbnails WHERE keyframe = (
            SELECT keyframes.id FROM readings JOIN keyframes ON reading = readings.id
            WHERE sha256 = ? AND is_current ORDER BY keyframes.id LIMIT 1 OFFSET ?)"""
        return self._value(query, sha256, keyframe_index)

    def thumbnails_at(self, keyframes: Sequence[int]) -> list[bytes]:
        """One for each keyframe id, or none at all if any is missing."""
        query = "SELECT jpeg FROM thumbnails WHERE keyframe = ?"
        with self.reading():
            jpegs = [self._value(query, keyframe) for keyframe in keyframes]
        return [] if None in jpegs else jpegs

    def record_scores(
        self, reading: int, model: int, scores: Iterable[float], detections: Iterable[Any] = ()
    ) -> None:
        """Store a model's scores beside other models', unless the reading has been dropped."""
        packed = array("d", [round(float(score), SCORE_DECIMALS) for score in scores]).tobytes()
        seen = {index: [part, *box] for index, (part, box) in enumerate(detections) if part}
        with self.writing() as db:
            db.execute(
                "REPLACE INTO scores SELECT id, ?, ?, ?, 0 FROM readings WHERE id = ?",
                (model, packed, json.dumps(seen) if seen else None, reading),
            )
            self._touched.opinions.update(
                self._column("SELECT sha256 FROM readings WHERE id = ?", reading)
            )
            self._weigh("readings.id = ? AND readings.model = ?", reading, model)

    def has_scores(self, reading: int, model: int) -> bool:
        query = "SELECT 1 FROM scores WHERE reading = ? AND model = ? AND NOT outdated"
        return bool(self._value(query, reading, model))

    def scores_of(self, reading: int, model: int | None) -> Sequence[float]:
        """Empty unless this version of the model has scored the reading."""
        query = "SELECT scores FROM scores WHERE reading = ? AND model = ? AND NOT outdated"
        with self.reading():
            return unpack_scores(self._value(query, reading, model))

    def unscored_readings(self, model: int) -> list[int]:
        """The current ones for which this version of a model has no scores."""
        query = """SELECT id FROM readings WHERE is_current AND NOT EXISTS (SELECT 1 FROM scores
            WHERE reading = id AND scores.model = ? AND NOT outdated) ORDER BY id"""
        return self._column(query, model)

    def detections(self, sha256: str) -> dict[int, Detection]:
        """What the model behind a decision saw, by keyframe index. Only a detector stores any."""
        query = """SELECT detections FROM readings LEFT JOIN doubts USING (sha256)
            JOIN scores ON reading = id AND scores.model =
                coalesce(iif(by_score = 'allow', doubts.model, NULL), readings.model)
            WHERE sha256 = ? AND is_current"""
        seen = json.loads(self._value(query, sha256) or "{}")
        return {int(index): Detection(*one) for index, one in seen.items()}

    def stored_peaks(self, model: int | None) -> dict[str, float]:
        """By hash, the highest score that a model gave to some content's own keyframes."""
        with self.reading() as db:
            rows = db.execute(
                """SELECT sha256, scores FROM readings JOIN scores ON reading = id
                WHERE is_current AND scores.model = ? AND length(scores)""",
                (model,),
            )
            return {sha256: max(unpack_scores(packed)) for sha256, packed in rows}

    def held_out_peaks(self, model: int | None) -> dict[str, float]:
        """Empty unless the model was learnt from this library's verdicts."""
        with self.reading() as db:
            rows = db.execute("SELECT sha256, peak FROM held_out_peaks WHERE model = ?", (model,))
            return {sha256: float(peak) for sha256, peak in rows}

    def record_held_out_peaks(self, model: int, peaks: Mapping[str, float]) -> None:
        """Content that has been forgotten meanwhile is left out."""
        with self.writing() as db:
            db.executemany(
                "REPLACE INTO held_out_peaks SELECT sha256, ?, ? FROM readings WHERE sha256 = ?",
                [(model, peak, sha256) for sha256, peak in peaks.items()],
            )

    def show_reading(self, reading: int, model: int) -> None:
        """Make a reading the one that records show, with a model's scores."""
        with self.writing() as db:
            sha256 = self._value("SELECT sha256 FROM readings WHERE id = ?", reading)
            db.execute(
                "UPDATE readings SET is_current = 0, awaits_scan = 0 WHERE sha256 = ?", (sha256,)
            )
            db.execute(
                "UPDATE readings SET is_current = 1, model = ? WHERE id = ?", (model, reading)
            )
            self._weigh("readings.id = ?", reading)
            self._touched.add(sha256)

    def set_rule(self, model: int, rule: Rule) -> None:
        """Set the vote and a model's thresholds, and apply them to all that the model has scored.

        Other content keeps what the scores that it shows last asked for. Nothing changes unless
        the model is still the library's.
        """
        values = {"model": model, **vars(rule)}
        with self.writing() as db:
            if not db.execute("UPDATE rule SET vote = :vote WHERE model = :model", values).rowcount:
                return
            db.execute(
                """UPDATE models SET threshold = nullif(:threshold, default_threshold),
                review_threshold = nullif(:review_threshold, default_review_threshold)
                WHERE id = :model""",
                values,
            )
            db.execute(
                """INSERT OR IGNORE INTO scores (reading, model, scores) SELECT id, :model, x''
                FROM readings WHERE is_current AND model != :model
                    AND NOT EXISTS (SELECT 1 FROM keyframes WHERE reading = readings.id)""",
                values,
            )
            switched = db.execute(
                f"""UPDATE readings SET model = :model
                WHERE is_current AND model != :model AND {_SCORED} RETURNING sha256""",
                values,
            )
            self._touched.opinions.update(sha256 for (sha256,) in switched)
            earlier = db.execute(
                f"""SELECT readings.id FROM readings JOIN readings AS shown USING (sha256)
                WHERE shown.is_current AND shown.model != :model AND {_SCORED}
                ORDER BY readings.fast DESC, readings.id""",
                values,
            )
            for (reading,) in earlier.fetchall():
                self.show_reading(reading, model)
            self._weigh("readings.model = ?", model)

    def count_scored(self) -> tuple[int, int]:
        """Of the files and items that have keyframes: those that the library's model has scored,
        and the others."""
        with self.reading() as db:
            scored, total = db.execute(
                """SELECT total(readings.model = rule.model), count(*)
                FROM places JOIN readings USING (sha256), rule WHERE is_current AND failure IS NULL
                    AND EXISTS (SELECT 1 FROM keyframes WHERE reading = readings.id)"""
            ).fetchone()
        return int(scored), total - int(scored)

    def _weigh(self, condition: str, *values: int) -> None:
        """Store what the rule says of some current readings' scores."""
        changes = []
        with self.writing() as db, self.reading():
            for reading, sha256, packed, votes, was, were, *rule in db.execute(
                f"""SELECT readings.id, sha256, scores, votes, by_score, positives, {RULE}
                FROM readings CROSS JOIN {_SCORES} JOIN models ON models.id = readings.model, rule
                WHERE is_current AND {condition}""",
                values,
            ):
                by_score, positives = stored_rule(*rule).weigh(unpack_scores(packed), votes)
                if (by_score, positives) != (was, were):
                    changes.append((by_score, positives, reading))
                may_relabel = votes and by_score == "review"  # by a look, which is not counted
                if may_relabel or (by_score, bool(positives)) != (was, bool(were)):
                    self._touched.contents.add(sha256)
            db.executemany("UPDATE readings SET by_score = ?, positives = ? WHERE id = ?", changes)
