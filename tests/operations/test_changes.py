import gzip
import random
from pathlib import Path

import pytest

from container_fixtures import hash_of, stock_archive
from library_fixtures import CLEAN, STARTER, by_path, stock
from vidfilter.library import Library, records
from vidfilter.operations import quarantine
from vidfilter.operations.forgetting import forget
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import set_rule

STATE = ("sha256", "status", "label", "verdict", "decision", "reason", "copy_of")


def states(library):
    return {r.path: [getattr(r, field) for field in STATE] for r in library.records(keyframes=True)}


@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_records_that_change_are_stamped(library, videos, seed):
    rng = random.Random(seed)
    contents = [bytes([number]) for number in range(6)]
    levels = (0.0, 0.2, 0.4, 0.6, 1.0)

    def path():
        return videos / rng.choice("abcde")

    def scores():
        return rng.choices(levels, k=2)

    def members():
        return {f"{data}": (data, scores()) for data in rng.sample(contents, 2)}

    def verdict():
        return {hash_of(rng.choice([*contents, b"zip"])): rng.choice(["explicit", "safe", None])}

    def rule():
        return Rule(rng.choice(levels), rng.choice(["any", "majority"]), rng.choice(levels))

    steps = [
        lambda: stock(library, path(), scores(), content=rng.choice(contents)),
        lambda: stock(library, path(), scores(), content=rng.choice(contents), status="partial"),
        lambda: stock_archive(library, path(), members(), content=b"zip"),
        lambda: library.set_verdicts(verdict()),
        lambda: set_rule(library, STARTER, rule()),
        lambda: set_rule(library, STARTER, Rule(rng.choice(levels))),
        lambda: set_rule(library, STARTER, Rule(1.0, review_threshold=rng.choice(levels))),
        lambda: library.record_file(path(), None, None, "unreadable"),
        lambda: library.drop_paths([path()]),
    ]
    stamped = 0
    for _ in range(150):
        before, mark = states(library), library.latest_change()
        with library.writing():
            rng.choice(steps)()
        expected = {path for path, state in states(library).items() if state != before.get(path)}
        assert set(library.changed_since(mark)) == expected
        items = library.record_of(hash_of(b"zip")).items
        an_item_changed = any((item.changed_at or "") > (mark or "") for item in items)
        assert (library.latest_change() != mark) == (bool(expected) or an_item_changed)
        stamped += len(expected)
    assert stamped > 50


def test_a_quarantined_file_changes_at_its_new_path(library, videos, held):
    stock(library, videos / "a.mp4")
    mark = library.latest_change()
    quarantine.run(library, quarantine.plan(library, held))
    assert library.changed_since(mark) == library.changed_since(None) == [held / "a.mp4"]


def test_stamps_rise_although_the_clock_goes_back_and_the_latest_is_forgotten(
    library, videos, monkeypatch
):
    stock(library, videos / "a")
    marks = [library.latest_change()]
    forget(library, [videos])
    real = records.timestamp
    monkeypatch.setattr(
        records,
        "timestamp",
        lambda moment=None: real(moment) if moment else "2001-01-01T00:00:00.000000Z",
    )
    for name in "bc":
        stock(library, videos / name)
        marks.append(by_path(library, "changed_at")[videos / name])
    assert marks[0] < marks[1] < marks[2] == library.latest_change()


def test_only_files_that_may_have_changed_are_examined(library, videos, monkeypatch):
    for name, scores in {"low": CLEAN, "near": [0.65], "high": [0.9]}.items():
        stock(library, videos / name, scores)
    examined, decide = [], library._decide_file
    monkeypatch.setattr(
        library, "_decide_file", lambda row, now: examined.append(row[0]) or decide(row, now)
    )
    set_rule(library, STARTER, Rule(0.7, review_threshold=0.3))
    assert examined == [bytes(videos / "near")]


def test_a_damaged_record_stops_no_write(library, videos):
    good, bad = (stock(library, videos / name) for name in ("good", "bad"))
    with library.writing() as db:
        db.execute("UPDATE readings SET status = 'oj' WHERE sha256 = ?", (bad,))
    mark = library.latest_change()
    library.set_verdicts({good: "safe", bad: "safe"})
    assert library.changed_since(mark) == [videos / "good"]


def test_records_from_version_1_have_no_time_until_they_change(tmp_path):
    frozen = Path(__file__).parents[1] / "releases/1/library.db.gz"
    (tmp_path / "old.db").write_bytes(gzip.decompress(frozen.read_bytes()))
    with Library(tmp_path / "old.db") as library:
        results = [result for result in library.records(keyframes=True) if result.keyframes]
        for result in results:
            library.record_file(result.path, None, result.sha256)
        assert set(by_path(library, "changed_at").values()) == {None}
        unjudged = next(result for result in results if not result.verdict)
        library.set_verdicts({unjudged.sha256: "safe"})
        assert library.changed_since(None) == [unjudged.path]
