import gzip
import os
from pathlib import Path

import pytest

from cli_runner import vidfilter
from container_fixtures import stock_archive
from library_fixtures import CLEAN, FLAGGED, REVIEW, judge_keyframe
from report_fixtures import Page, scanned
from vidfilter.checkpoint import watched_by
from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.fs.walk import OtherFile
from vidfilter.library import Library
from vidfilter.library.containers import Item, Opening
from vidfilter.library.verdicts import Change
from vidfilter.operations import quarantine, spot_check, unexamined
from vidfilter.operations.report import write_report


@pytest.fixture
def report(library, tmp_path):
    def write(**options):
        write_report(library, tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return write


def archive(library, path, members):
    """`members` maps names to scores, or to why they could not be read. Return their hashes."""
    items = []
    for name, member in members.items():
        if isinstance(member, str):
            items.append(Item(name, None, member))
        else:
            items.append(Item(name, scanned(library, path.with_name(name), member)))
            library.drop_paths([path.with_name(name)])
    library.record_items(scanned(library, path, (), holds_items=True), Opening(True), items)
    return [item.sha256 for item in items]


def test_what_a_person_confirmed_is_set_apart(library, videos, report):
    confirmed = scanned(library, videos / "z.mp4", (0.9, 0.8, 0.1, 0.7), format="MP4 video")
    library.set_verdicts({confirmed: "explicit"}, by="ana", note="seen twice\nwith sound")
    library.set_verdicts({confirmed: "safe"}, by="bo")
    library.undo(by="bo")
    flagged = scanned(library, videos / "flagged.txt", format="MP4 video")
    scanned(library, videos / "doubtful.mp4", REVIEW)
    scanned(library, videos / "clean.mp4", CLEAN)
    scanned(library, videos / "song.mp4", ())
    library.set_verdicts({scanned(library, videos / "cleared.mp4"): "safe"})
    text = report().text

    assert "6 files were scanned. A person confirmed 1 as explicit. 2 more are" in text["summary"]
    for expected in (
        f"Path {videos / 'z.mp4'} SHA-256 {confirmed}",
        f"MP4 video, 0:08 long, {(videos / 'z.mp4').stat().st_size} bytes",
        "Modified 20",
        "Verdict Explicit, by ana, 20",
        "seen twice with sound",
        "Judged safe by bo",
        "3 of 4 sampled frames scored 0.6 or more",
        "At 0:00\N{EN DASH}0:04, 0:06\N{EN DASH}0:08",
    ):
        assert expected in text["explicit"]
    assert flagged in text["suspected"] and flagged not in text["explicit"]
    assert "Suspected, not confirmed" in text["f2"]
    assert "named .txt, but its content is of another kind" in text["f2"]
    assert "doubtful.mp4" in text["possible"]
    assert not any(name in text[None] for name in ("clean.mp4", "cleared.mp4", "song.mp4"))
    assert "accuracy on pornography has not been measured" in text["limits"]


def test_a_scan_that_nobody_reviewed_says_so_and_a_guess_names_its_own_threshold(
    library, videos, report
):
    sha256 = scanned(library, videos / "a.jpg", (0.46,))
    text = report().text
    assert "No person has reviewed the results yet. 1 is suspected or possible" in text["summary"]
    assert "It scored 0.46; “possible” starts at 0.3, and “suspected” at 0.6." in text["f1"]
    library.set_verdicts({sha256: "safe"})
    assert "was scanned. Nothing is confirmed explicit or suspected" in report().text["summary"]


def test_the_timeline_places_each_passage(library, videos, report):
    scanned(library, videos / "a.mp4", (0.1, 0.9, 0.9, 0.1, 0.9))
    paths = [attributes["d"] for tag, attributes in report().tags if tag == "path"]
    assert paths == ["M200 0H600V1H200M800 0H1000V1H800"]


def test_a_score_below_the_threshold_is_not_rounded_up_to_it(library, videos, report):
    scanned(library, videos / "a.mp4", (0.598, 0.57))
    assert all(f"score {shown}" in report().text["f1"] for shown in ("0.59", "0.57"))


def test_a_marked_frame_is_listed_though_the_model_found_nothing(library, videos, report):
    sha256 = scanned(library, videos / "a.mp4", CLEAN)
    keyframe = library.record_at(videos / "a.mp4").keyframes[1]
    judge_keyframe(library, sha256, keyframe, "explicit", by="ana")
    text = report().text
    assert "Frames marked explicit by ana" in text["marked"]
    assert "At 0:02\N{EN DASH}0:04" in text["marked"]
    assert "A person confirmed 1 as explicit." in text["summary"]


def test_each_item_has_its_own_standing(library, videos, report):
    members = {f"{number:02}.mp4": FLAGGED for number in range(12)}
    members |= {"judged.mp4": CLEAN, "cleared.mp4": FLAGGED, "plain.mp4": CLEAN}
    *_, judged, cleared, _, _ = archive(library, videos / "a.zip", members | {"x.mp4": "encrypted"})
    library.set_verdicts({judged: "explicit", cleared: "safe"}, by="ana")
    page = report()
    finding = page.text["explicit"]
    assert "It holds 16 items, with 10 listed below and 3 more in the table" in finding
    assert f"Item judged.mp4 Confirmed explicit SHA-256 {judged} Verdict Explicit, by" in finding
    table = page.text["table"]
    assert table.count("Suspected, not confirmed") == 12
    assert all(words in table for words in (f"1.1 {videos / 'a.zip'}/judged.mp4", judged, "by ana"))
    assert "11.mp4" in table and "cleared.mp4" not in table and "plain.mp4" not in table
    assert "Item x.mp4 No encrypted" in page.text["gaps"]


def test_what_was_not_examined(library, videos, report, monkeypatch):
    scanned(library, videos / "cut.mp4", CLEAN, status="partial", message="cut short")
    scanned(library, videos / "cut and doubtful.mp4", REVIEW, status="partial", message="cut")
    scanned(library, videos / "quick.mp4", CLEAN, fast=True)
    library.record_file(videos / "locked.mp4", None, None, "cannot be read")
    skipped = [(os.fsencode(videos / f"{number}.txt"), 1, "extension") for number in range(9)]
    skipped += [(os.fsencode(videos / f"z.{n}"), 9, "archive") for n in ("zip", "7z")]
    library.record_skipped(
        OtherFile(*one) for one in [*skipped, (videos / "z.iso", None, "disk image")]
    )
    library.begin_scan([videos], {"fast": True, "max_shot": 5.0, "images": False}, "starter", "ab")
    monkeypatch.setattr(unexamined, "MOST_NAMED", 2)
    text = report().text

    assert "cut and doubtful.mp4" in text["possible"] and "cut.mp4" not in text["findings"]
    for expected in ("cut.mp4 In part cut short", "locked.mp4 No cannot be read", "quick.mp4"):
        assert expected in text["gaps"]
    assert all(name in text["gaps"] for name in ("z.iso", "z.zip", "z.7z", "0.txt"))
    assert "2.txt" not in text["gaps"] and "told to leave out 9" in text["gaps"]
    assert "Only 2 of the 9 are named here. vidfilter export skipped" in text["gaps"]
    assert "so it may hold anything. 2 Nothing found" in text["summary"]
    assert "1 scan had not finished" in text["summary"]
    assert "model starter --fast --max-shot 5.0 Model" in text["scanned"]


def test_repeated_scans_are_one_row(library, videos, report):
    library.begin_scan([videos], {}, "starter", "ab")
    for _ in range(2):
        library.end_scan(library.begin_scan([videos], {}, "starter", "ab"))
    text = report().text
    assert "The last of 3 such scans" in text["scanned"]
    assert "finished" not in text[None]


def test_under_names_nothing_from_outside(library, tmp_path, report):
    case, secret = tmp_path / "case", tmp_path / "case-secret"
    for folder in (case, secret):
        same = scanned(library, folder / "same.mp4", CLEAN, content=b"same")
        scanned(library, folder / "flagged.mp4")
        library.record_file(folder / "locked.mp4", None, None, "cannot be read")
        library.record_skipped([OtherFile(folder / "a.zip", 1, "archive")])
    quarantine.run(library, quarantine.plan(library, tmp_path / "held-secret"))
    library.give([Change(same, "explicit", path=str(secret / "same.mp4"))])
    for roots in ([secret], [case, secret], [tmp_path]):
        library.begin_scan(roots, {}, str(secret / "model.npz"), "ab")

    whole = report().text
    assert "First scanned 20" in whole["suspected"]
    assert f"Same bytes {secret / 'same.mp4'}" in whole["explicit"]
    assert f"{case / 'flagged.mp4'} Quarantine Moved to {tmp_path / 'held-secret'}" in whole[None]
    page = report(under=[case])
    assert "secret" not in page.source
    assert "3 files were scanned" in page.text["summary"]
    assert f"{case / 'flagged.mp4'} Quarantine Moved to a quarantine outside" in page.text["f2"]
    assert "The last of 2 such scans" in page.text["scanned"]
    assert str(case / "a.zip") in page.text["gaps"]
    assert str(case) not in report(under=[tmp_path / "held-secret"]).source
    assert report(under=[case, tmp_path / "held-secret", case / "a.zip"])
    for others in ([], [case]):
        with pytest.raises(VidfilterError, match=r"no results under \S*mistyped$"):
            report(under=[*others, tmp_path / "mistyped"])


def test_pictures_are_blurred_in_their_bytes(library, videos, report):
    scanned(library, videos / "a.mp4", (0.9,) * 9)
    assert [picture.std() < 15 for picture in report().pictures] == [True] * 4
    clear = report(pictures="clear")
    assert [picture.std() > 90 for picture in clear.pictures] == [True] * 4
    assert "not blurred" in clear.text[None]
    assert "data:image" not in report(pictures="none").source


@pytest.mark.parametrize("jpeg", [None, b"damaged"])
def test_thumbnails_may_be_missing(library, videos, report, jpeg):
    scanned(library, videos / "a.mp4", jpeg=jpeg)
    page = report()
    assert (page.pictures, "None to show" in page.text["f1"]) == ([], True)


def test_names_and_notes_stay_text(library, videos, report):
    markup = "\"'><script>alert(1)<img src=x onerror=alert(1)>{{7*7}}\u202e"
    name = markup + os.fsdecode(b"\xff\n.mp4")
    library.set_verdicts({scanned(library, videos / name): "explicit"}, by=markup, note=markup)
    archive(library, videos / "a.zip", {markup: FLAGGED, "b": markup})
    library.record_skipped([OtherFile(videos / f"{name}.zip", 1, "archive")])
    library.begin_scan([videos / name], {"parts": markup}, markup, markup)
    page = report(title=f"</title>{name}", pictures="none")
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert "\u202e" not in page.source
    assert f"{markup[:-1]}\\u202e\\xff\\n.mp4" in page.text["f1"]
    targets = [v for _, given in page.tags for k, v in given.items() if k in ("href", "src")]
    assert {target[1:] for target in targets if target != "data:,"} <= page.text.keys()


def test_only_a_report_is_replaced_and_only_by_a_whole_one(library, videos, tmp_path, report):
    scanned(library, videos / "a.mp4")
    first = report().source

    def stop(fraction=None):
        raise Cancelled

    with pytest.raises(Cancelled), watched_by(stop):
        report()
    assert Page(tmp_path / "report.html").source == first
    fractions = []
    with watched_by(fractions.append):
        assert "Second" in report(title="Second").source
    assert [fraction for fraction in fractions if fraction is not None] == [1]
    (tmp_path / "report.html").write_text("<!doctype html><title>Mine</title>")
    with pytest.raises(VidfilterError, match="not a report"):
        report()


def test_the_summary_has_a_spot_checks_estimate(library, videos, report):
    hashes = {videos / f"{n}.mp4": scanned(library, videos / f"{n}.mp4", CLEAN) for n in range(8)}
    first, second = spot_check.draw(library, 2, seed=0)
    assert "Spot check" not in report().text["summary"]
    library.set_verdicts({hashes[first]: "explicit", hashes[second]: "safe"})
    assert "1 explicit in 2 drawn at random from 8" in report().text["summary"]
    assert "Spot check" not in report(under=[videos]).text["summary"]


def test_an_empty_library(report):
    assert "0 files were scanned" in report().text["summary"]


def test_a_read_only_library_of_version_1(tmp_path):
    frozen = Path(__file__).parents[2] / "releases" / "1" / "library.db.gz"
    stored = gzip.decompress(frozen.read_bytes())
    (tmp_path / "old.db").write_bytes(stored)
    with Library(tmp_path / "old.db", read_only=True) as library:
        assert write_report(library, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "no record of the scans" in page.text["scanned"]
    assert "No author or time was recorded" in page.text["explicit"]
    assert "not every scan kept such a record" in page.text["gaps"]
    assert page.pictures
    assert (tmp_path / "old.db").read_bytes() == stored


def test_the_command(library, videos, tmp_path):
    scanned(library, videos / "in" / "a.mp4")
    scanned(library, videos / "b.mp4")
    options = ("--title", "Case 7", "--pictures", "none", "--under", "in")
    done = vidfilter("report", "-o", tmp_path / "r.html", *options, cwd=videos)
    assert (done.returncode, "a report of 1 finding" in done.stderr) == (0, True)
    page = Page(tmp_path / "r.html")
    assert ("Case 7" in page.text[None], page.pictures) == (True, [])
    assert (tmp_path / "r.html").stat().st_mode & 0o777 == 0o600
    done = vidfilter("report", "-o", "-", cwd=videos)
    assert (done.returncode, (videos / "-").exists()) == (2, False)


def test_under_an_item_names_no_other_item(library, videos, tmp_path, run):
    members = {"case/a.jpg": (b"a", FLAGGED), "case/b.jpg": (b"b", CLEAN)}
    members |= {"case-secret.jpg": (b"c", FLAGGED), "secret/d.jpg": "encrypted"}
    stock_archive(library, videos / "a.zip", members)
    run("verdict explicit a.zip/case-secret.jpg")
    for under, findings in (("case", 1), ("case/a.jpg", 1), ("case/b.jpg", 0)):
        said = run(f"report --under a.zip/{under} -o", tmp_path / "r.html")
        page = Page(tmp_path / "r.html")
        assert f"of {findings} finding" in said
        assert ("Item case/a.jpg Suspected" in page.text[None]) == bool(findings)
        assert "person confirmed" not in page.text["summary"]
        assert "secret" not in page.source and "from that release" not in page.source
    assert "no results under" in run("report --under a.zip/cas -o", tmp_path / "r.html", status=2)


def test_a_banned_member_that_gave_no_bytes_has_its_author(library, videos, report, run):
    stock_archive(library, videos / "a.zip", {"locked.jpg": "encrypted"})
    run("verdict explicit a.zip/locked.jpg --by ana")
    finding = report().text["explicit"]
    assert "SHA-256 unknown" in finding and "Verdict Explicit, by ana" in finding
