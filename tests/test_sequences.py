"""Random sequences of commands, after each of which everything must give the same answers.

The commands, the window's state, a literal decision table and, at the end, a fresh library are
compared. Scans are real, but for their workers, which are threads here.
"""

import hashlib
import io
import itertools
import json
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from classifiers import write_classifier
from moving_pictures import picture
from vidfilter.checkpoint import no_checkpoint, watched_by
from vidfilter.cli import app
from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter.operations.forgetting import forget
from vidfilter.operations.models import add_model
from vidfilter.rules import GRAVEST_FIRST
from vidfilter.scan import tasks
from vidfilter.scan.batch import scan_files
from vidfilter.scan.library_rule import current_model
from vidfilter.scan.options import ScanOptions
from vidfilter.standings import standing_of
from vidfilter.workers import local
from vidfilter.workers.tasks import Context, Declined
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.state.overview import Overview
from vidfilter_gui.state.view import Layout

STEPS = 30


def photo(seed, tint, quality=90):
    rgb = np.clip(picture(seed) + np.array(tint), 0, 255).astype(np.uint8)
    Image.fromarray(rgb).save(stream := io.BytesIO(), "JPEG", quality=quality)
    return stream.getvalue()


def archive(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as file:
        for name, data in members.items():
            file.writestr(zipfile.ZipInfo(name.replace("_", ".")), data)
    return stream.getvalue()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


RED, PINK, BLUE, GREY = (
    photo(1, (90, -70, -70)),
    photo(2, (45, 0, 0)),
    photo(3, (-70, -70, 90)),
    photo(4, (-30, 20, 0)),
)
BLUE_COPY, BROKEN = photo(3, (-70, -70, 90), quality=50), b"no picture"
INNER = archive(a_jpg=GREY, b_jpg=PINK)
CONTENTS = [
    *(RED, PINK, BLUE, GREY, BLUE_COPY, BROKEN, INNER, archive(only_jpg=BLUE)),
    archive(red_jpg=RED, copy_jpg=BLUE_COPY, broken_jpg=BROKEN, inner_zip=INNER),
]


class ThreadWorker:
    def __init__(self, shared, limits):
        self._shared = shared

    def run(self, task, on_progress, on_value):
        with suppress(Declined):
            return task(Context(self._shared, lambda fraction: None, on_value))

    def close(self):
        pass

    interrupt = close


def command(db, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--db", str(db)], catch_exceptions=False)


def exported(db, kind, *options):
    done = command(db, "export", kind, "--format=jsonl", *options)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


def answers(db, fields=("sha256", "status", "decision", "reason", "verdict", "label", "copy_of")):
    return {
        (one["path"], one.get("item")): [one[field] for field in fields]
        for one in exported(db, "videos") + exported(db, "items")
    }


class Sequence:
    """Each step returns the hashes whose bans it may end."""

    def __init__(self, folder, seed):
        self.root, self.db, self.random = (
            folder / "files",
            folder / "library.db",
            random.Random(seed),
        )
        self.held, self.names = folder / "held", (f"{number}.jpg" for number in itertools.count())
        self.rule = {"model": "red", "threshold": 0.8, "review-threshold": 0.3, "vote": "majority"}
        self.bans = set()
        for content in CONTENTS + self.random.sample(CONTENTS, 3):
            self._new_path().write_bytes(content)
        command(self.db, "scan", self.root, *self._options(), "--jobs=1")
        self.window, self.library = Catalog(Layout(wall=False)), Library(self.db)
        self.window.update(Overview(), Overview(self.library.briefs()))
        self.seen = self.library.latest_change()

    def _options(self):
        return [f"--{name}={value}" for name, value in self.rule.items()]

    def _new_path(self):
        (folder := self.root / self.random.choice("ab")).mkdir(parents=True, exist_ok=True)
        return folder / next(self.names)

    def _a_file(self):
        files = sorted(self.root.glob("*/*"))
        return self.random.choice(files) if files else self.add()

    def add(self):
        (path := self._new_path()).write_bytes(self.random.choice(CONTENTS))
        return path

    def replace(self):
        self._a_file().write_bytes(self.random.choice(CONTENTS))

    def rename(self):
        self._a_file().rename(self._new_path())

    def scan(self):
        done = command(self.db, "scan", self.root, "--format=jsonl", "--jobs=1")
        records = [json.loads(line) for line in done.stdout.splitlines()]
        assert sorted(one["path"] for one in records) == sorted(map(str, self.root.glob("*/*")))
        reasons = {one["reason"] for one in records if one["decision"] != "allow"}
        assert done.exit_code == (1 if reasons - {"unread"} else 3 if reasons else 0)

    def forget_during_scan(self):
        def checkpoint(fraction=None):
            if self.random.random() < 0.15:
                # It may have no record just now.
                with suppress(VidfilterError), watched_by(no_checkpoint):
                    forget(self.library, [self._a_file()])

        with Library(self.db) as library, watched_by(checkpoint):
            options = ScanOptions(current_model(library), jobs=1, rescan=True)
            listing = options.list_files([self.root])
            list(scan_files(library, listing, options))

    def verdict(self):
        word = self.random.choice(["explicit", "explicit", "safe", "none"])
        path, item = self.random.choice([*answers(self.db), (self._a_file(), None)])
        record = self.library.record_at(path)
        part = record and next((one for one in record.items if one.item == item), record)
        content = sha256(Path(path).read_bytes()) if Path(path).exists() else part and part.sha256
        content = part.sha256 if item else content
        target, named = self.random.choice(
            [(f"{path}/{item}" if item else path, content), (content, content), (self.root, None)]
        )
        command(self.db, "verdict", word, target, "--by", self.random.choice("AB"))
        inside = self.library.items_in(named) if word == "none" else set()
        return set() if word == "explicit" else {named, *inside}

    def undo(self):
        person, before = (
            self.random.choice("AB"),
            exported(self.db, "history", "--verdict=explicit"),
        )
        command(self.db, "undo", "--by", person)
        return {entry["sha256"] for entry in before if entry["by"] == person}

    def forget(self):
        if command(self.db, "forget", path := self._a_file()).exit_code == 0:
            assert not self.library.record_at(path)

    def rescore(self):
        self.rule |= {"model": self.random.choice(["red", "blue"])}
        self.rule |= {"threshold": self.random.choice([0.2, 0.5, 0.8])}
        self.rule |= {"review-threshold": self.random.choice([0.3, 1])}
        assert command(self.db, "rescore", *self._options(), "--jobs=1").exit_code == 0

    def quarantine(self):
        blocked = [Path(one["path"]) for one in exported(self.db, "videos", "--decision=block")]
        before = {path: sha256(path.read_bytes()) for path in self.root.glob("*/*")}
        due = {p for p in blocked if before.get(p) == self.library.record_at(p).sha256}
        command(self.db, "quarantine", "--to", self.held)
        assert set(self.root.glob("*/*")) == before.keys() - due
        if self.random.random() < 0.7:
            command(self.db, "restore")

    def check_bans(self, may_end):
        bans = {entry["sha256"] for entry in exported(self.db, "history", "--verdict=explicit")}
        assert self.bans - bans <= may_end
        self.bans = bans

    def check_decisions(self):
        safe = {entry["sha256"] for entry in exported(self.db, "history", "--verdict=safe")}
        twins = {sha256(BLUE): sha256(BLUE_COPY), sha256(BLUE_COPY): sha256(BLUE)}

        def by_table(record, peak):
            lines = {
                ("block", "verdict"): record["sha256"] in self.bans,
                ("allow", "verdict"): record["sha256"] in safe,
                ("block", "copy"): twins.get(record["sha256"]) in self.bans,
                ("block", "score"): peak >= self.rule["threshold"],
                ("review", "score"): peak >= self.rule["review-threshold"],
                ("review", "unread"): record["sha256"] == sha256(BROKEN),
                ("allow", "score"): True,
            }
            return next(line for line, applies in lines.items() if applies)

        items = exported(self.db, "items")
        for record in exported(self.db, "videos") + items:
            answer = record["decision"], record["reason"]
            if record.get("items"):
                inside = [
                    (i["decision"], i["reason"]) for i in items if i["path"] == record["path"]
                ]
                gravest = min([by_table(record, -1), *inside], key=GRAVEST_FIRST.index)
                assert answer == gravest or answer[0] == gravest[0] == "allow", record
            elif record["sha256"] == sha256(INNER) and record.get("item"):
                assert record["sha256"] in self.bans  # or it would not be listed
            else:
                assert answer == by_table(record, record["peak"] or -1), record

    def check_window(self, is_verdict):
        """After a verdict it reads only what has changed, and otherwise everything."""
        window, library = self.window, self.library
        everything = None if is_verdict else Overview(library.briefs(), library.copy_groups())
        window.update(Overview(library.briefs(self.seen)), everything)
        self.seen = library.latest_change()
        window.sort_and_filter()
        rows = list(map(window.row, window.shown))
        for row in rows:
            assert library.part_at(row.path, row.item).standing == row.standing, row
        photos = set(map(sha256, (RED, PINK, BLUE, GREY, BLUE_COPY, BROKEN)))
        assert {(r.path, r.item or None): r.standing for r in rows if r.content in photos} == {
            place: standing_of(*answer)
            for place, (content, *answer) in answers(
                self.db, ("sha256", "decision", "reason")
            ).items()
            if content in photos
        }

    def check_fresh_library(self):
        """It is shown every content, since a ban may be on what lies nowhere any more."""
        fresh, pool = self.db.with_name("fresh.db"), self.db.with_name("pool")
        pool.mkdir()
        for content in CONTENTS:
            (pool / f"{sha256(content)}.jpg").write_bytes(content)
        command(self.db, "restore")
        self.scan()
        command(fresh, "scan", self.root, pool, *self._options(), "--jobs=1")
        with Library(fresh) as library:
            library.set_verdicts(self.library.content_verdicts())
        expected = {at: one for at, one in answers(fresh).items() if str(pool) not in at[0]}
        on_disk = set(map(str, self.root.glob("*/*")))
        assert {at: one for at, one in answers(self.db).items() if at[0] in on_disk} == expected


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_commands_the_window_and_a_fresh_library_agree(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(local, "IsolatedWorker", ThreadWorker)
    monkeypatch.setattr(tasks, "self_test", lambda needs: None)
    for name, label in (("red", "nsfw"), ("blue", "blue")):
        add_model(str(write_classifier(tmp_path / "colours")), [label], name)
    sequence = Sequence(tmp_path, seed)
    assert {one[2] for one in answers(sequence.db).values()} == {"block", "review", "allow"}
    steps = ["scan", "forget_during_scan", "add", "replace", "rename", "forget", "rescore"]
    steps += ["quarantine", "undo", "scan", *["verdict"] * 4]
    with sequence.library:
        for step in sequence.random.choices(steps, k=STEPS):
            print(step)
            may_end = getattr(sequence, step)()
            sequence.check_bans(may_end if step in ("verdict", "undo") else set())
            sequence.check_decisions()
            sequence.check_window(step in ("verdict", "undo"))
        sequence.check_fresh_library()
