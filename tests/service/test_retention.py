"""`forget --older-than`, which `--keep` runs too."""

from datetime import timedelta
from pathlib import Path

import pytest

from archive_samples import zipped
from cli_runner import vidfilter
from serving import picture, sha256
from vidfilter.library import Change, Library
from vidfilter.operations.retention import forget_older


@pytest.fixture
def site(own_site):
    return own_site


def age_all(site):
    with Library(site.db) as library, library.writing() as db:
        db.execute("UPDATE files SET arrived_at = '2001-01-01T00:00:00.000000Z'")


def ids(site):
    return {record["id"] or Path(record["path"]).name for record in site.page()["records"]}


def test_old_uploads_go_unless_they_are_judged_or_wait_for_review(site, tmp_path):
    item, shared, again = picture(), picture(), picture()
    going = {
        "gone-allowed": picture(),
        "gone-blocked": picture("block"),
        "gone-text": b"words",
        "gone-album": zipped({"gone-name.png": picture(), "b.png": shared}),
        "gone-twin": again,
    }
    staying = {
        "waits": picture("review"),
        "waits-inside": zipped({"a.png": picture("review")}),
        "banned": picture(),
        "safe": picture("block"),
        "banned-text": b"other words",
        "marked": picture(),
        "judged-inside": zipped({"a.png": item}),
        "again": again,
    }
    for id, content in (going | staying).items():
        site.upload(content, id)
    for id, verdict in ("banned", "explicit"), ("safe", "safe"), ("banned-text", "explicit"):
        site.judge(staying[id], verdict)
    site.judge(item, "safe")
    (file := tmp_path / "file.png").write_bytes(shared)
    vidfilter("scan", file)
    with Library(site.db) as library:
        library.give([Change(sha256(staying["marked"]), "safe", 0.0)])
        thumbnail = library.thumbnail(sha256(going["gone-blocked"]), 0)
        history = list(library.all_history())
    age_all(site)
    site.upload(again, "again")
    site.upload(picture(), "new")

    assert "Forgot 5 uploads" in vidfilter("forget", "--older-than", "30d").stderr
    assert ids(site) == {*staying, "new", "file.png"}
    for content in shared, again:
        assert site.get(f"/v1/records/{sha256(content)}/keyframes/0.jpg").is_success
    stored = b"".join(path.read_bytes() for path in site.db.parent.glob("library.db*"))
    hashes = [sha256(going[id]).encode() for id in going if id != "gone-twin"]
    assert [trace for trace in (b"gone-", thumbnail[700:800], *hashes) if trace in stored] == []
    with Library(site.db) as library:
        assert list(library.all_history()) == history
        assert library._value("PRAGMA freelist_count") > 0  # it was not rewritten
    assert vidfilter("doctor", "--db", site.db).returncode == 0

    assert "Forgot 1 path" in vidfilter("forget", tmp_path, "--older-than", "30d").stderr
    assert ids(site) == {*staying, "new"}


def test_a_verdict_or_upload_in_the_meantime_keeps_it(site, monkeypatch):
    contents = {id: picture() for id in ("judged", "again", "gone")}
    for id, content in contents.items():
        site.upload(content, id)
    age_all(site)
    with Library(site.db) as library:
        chosen = library.expired_uploads("2002")
        monkeypatch.setattr(library, "expired_uploads", lambda before: chosen)
        site.judge(contents["judged"], "safe")
        site.upload(contents["again"], "again")
        assert (len(chosen), forget_older(library, timedelta(1))) == (3, 1)
        assert ids(site) == {"judged", "again"}

        # As after a kill between an archive's items and its record.
        item, cleared = picture(), picture()
        site.upload(zipped({"a.png": item, "b.png": contents["again"], "c.png": cleared}), "killed")
        site.judge(cleared, "safe")
        with library.writing() as db:
            db.execute("DELETE FROM files WHERE CAST(path AS TEXT) LIKE '%killed'")
        library.erase_unanswered()
        assert library.record_of(sha256(cleared)).verdict == "safe"
        known = [library.knows_content(sha256(one)) for one in (item, contents["again"])]
        assert known == [False, True] and library.current_reading(sha256(contents["again"]))


@pytest.mark.parametrize("words", ["", "--older-than 30", "--older-than 1d --lift-bans"])
def test_an_unclear_forget_is_refused(words):
    Library(create=True).close()
    assert vidfilter("forget", *words.split()).returncode == 2
