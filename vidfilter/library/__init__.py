"""The SQLite file of results, signatures, thumbnails and verdicts.

Each module of this package adds the methods for one group of tables, and imports only those that it
builds on. A write notes what it has touched, and `Library.refresh` does the rest.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vidfilter.library.briefs import Brief, Briefs
from vidfilter.library.containers import Containers
from vidfilter.library.database import Touched, library_path
from vidfilter.library.erasing import Erasing
from vidfilter.library.extract import Extracts
from vidfilter.library.journal import Journal
from vidfilter.library.lists import HashList
from vidfilter.library.models import StoredModel
from vidfilter.library.scans import Scans
from vidfilter.library.second_opinions import SecondOpinions
from vidfilter.library.verdicts import BANNED, Change, HistoryEntry, OthersVerdicts, Undone
from vidfilter.results import READER_VERSION, Analysis, ReadSettings, detections_key
from vidfilter.text import printable

__all__ = [
    "Brief",
    "Change",
    "HashList",
    "HistoryEntry",
    "Library",
    "OthersVerdicts",
    "StoredModel",
    "Undone",
    "library_path",
]


class Library(Briefs, Containers, Erasing, Extracts, Journal, Scans, SecondOpinions):
    def refresh(self) -> None:
        with self.reading():
            self._refresh_copies()
            self._refresh_second_opinions()
            self._refresh_decisions()
        self._touched = Touched()

    def _finish_upgrade(self) -> None:
        touched = self._touched
        touched.opinions.update(self._column("SELECT sha256 FROM readings"))
        touched.footage.update(self._column(f"{BANNED} UNION SELECT sha256 FROM hashed"))
        self._weigh("1")
        self._refresh_second_opinions()
        # What the new rule holds by itself need not wait for a scan, unless `--parts` scored it.
        self._write(
            """UPDATE readings SET awaits_scan = awaits_scan = 2
                OR by_score = 'allow' AND sha256 NOT IN (SELECT sha256 FROM doubts)
            WHERE awaits_scan"""
        )
        touched.opinions.clear()
        touched.containers.update(self._column("SELECT sha256 FROM containers"))
        touched.paths.update(self._column("SELECT path FROM files"))
        self.refresh()

    def record_analysis(
        self, path: Path, sha256: str, analysis: Analysis, settings: ReadSettings, model: int
    ) -> int:
        """Store a reading of some content as its current one, and return its id.

        It adds to an earlier reading that has the same keyframes. One that has other keyframes
        stays if it holds the scores of a model that has not scored this one.
        """
        stored = (
            "status",
            "frames",
            "duration_s",
            "fast",
            "format",
            "holds_items",
            "states_length",
            "votes",
            "passage_starts",
        )
        fields: dict[str, object] = {name: getattr(analysis, name) for name in stored}
        fields["message"] = analysis.message and printable(analysis.message)
        fields |= {"reader_version": READER_VERSION, "max_shot": settings.max_shot}
        positions = list(analysis.keyframes)
        with self.writing() as db:
            earlier = self._column("SELECT id FROM readings WHERE sha256 = ?", sha256)
            reading = next((one for one in earlier if self.keyframe_positions(one) == positions), 0)
            if reading:
                changes = ", ".join(f"{name} = ?" for name in fields)
                db.execute(
                    f"UPDATE readings SET {changes} WHERE id = ?", (*fields.values(), reading)
                )
            else:
                fields |= {"sha256": sha256, "first_path": os.fsencode(path), "model": model}
                fields["shots"] = analysis.shots
                names, marks = ", ".join(fields), ", ".join("?" * len(fields))
                insert = f"INSERT INTO readings ({names}) VALUES ({marks}) RETURNING id"
                (reading,) = self._column(insert, *fields.values())
                db.executemany(
                    """INSERT INTO keyframes (reading, shot, start_s, end_s, frame, time_s)
                    VALUES (?, ?, ?, ?, ?, ?)""",
                    [(reading, *position) for position in positions],
                )
            if settings.thumbnails:
                thumbnails = zip(self.keyframe_ids(reading), analysis.thumbnails, strict=False)
                db.executemany("REPLACE INTO thumbnails VALUES (?, ?)", thumbnails)
                db.execute("UPDATE readings SET has_thumbnails = 1 WHERE id = ?", (reading,))
            if not positions:
                self.record_scores(reading, model, ())
            self.record_outputs(reading, analysis.outputs)
            self.record_frame_hashes(sha256, analysis.frame_hashes, fast=analysis.fast)
            self.show_reading(reading, model)
            db.execute(
                """DELETE FROM readings WHERE sha256 = ?1 AND id != ?2 AND NOT EXISTS (
                    SELECT model FROM scores WHERE reading = readings.id
                    EXCEPT SELECT model FROM scores WHERE reading = ?2)""",
                (sha256, reading),
            )
        return reading

    def record_outputs(self, reading: int, outputs: Mapping[str, Any]) -> None:
        """Store scores by the fingerprint of a model that the library knows, and vectors by key."""
        with self.writing():
            for key in outputs.keys() - map(detections_key, outputs):
                if (model := self.model_id(key)) is not None:
                    seen = outputs.get(detections_key(key), ())
                    self.record_scores(reading, model, outputs[key], seen)
                else:
                    self.record_vectors(key, self.keyframe_ids(reading), outputs[key])
