"""Second opinions through the commands and the Scanner. Red and blue stand in."""

import shlex
from collections import Counter

import pytest

from archive_samples import zipped
from classifiers import BLUE, GREEN, RED, write_classifier
from cli.test_plain_scan import run, scan
from clips import write_clip
from picture_files import encoded
from report_fixtures import Page
from vidfilter import Scanner, VidfilterError
from vidfilter.library import Library
from vidfilter.operations.models import add_model, remove_model
from vidfilter.scan.batch import scan_files
from vidfilter.scan.options import ScanOptions
from vidfilter.scorers.registry import load_model

ALLOWED = dict.fromkeys(["red.png", "green.png", "blue.zip", "mixed.mp4"], "allow score")
DOUBTED = "review second_opinion"


@pytest.fixture
def folder(tmp_path):
    source = write_classifier(tmp_path / "source", ("red", "green", "blue"))
    for colour in ("red", "blue"):
        add_model(str(source), [colour], colour)
    (folder := tmp_path / "files").mkdir()
    (folder / "red.png").write_bytes(encoded("PNG", RED))
    (folder / "green.png").write_bytes(encoded("PNG", GREEN))
    (folder / "blue.zip").write_bytes(zipped({"a.png": encoded("PNG", BLUE)}))
    write_clip(folder / "mixed.mp4", [GREEN] * 30 + [RED] * 30)
    return folder


def stored():
    with Library() as library:
        return {one.path.name: f"{one.decision} {one.reason}" for one in library.records()}


def test_one_that_is_added_anew_replaces_its_namesake(folder, tmp_path):
    scan(folder, "--also", "red")
    remove_model("red")
    add_model(str(tmp_path / "source"), ["blue"], "red")
    assert scan(folder, "--also", "red")[1] == ALLOWED | {"blue.zip": DOUBTED}


def test_they_stay_until_the_printed_way_back_is_taken(folder, tmp_path):
    status, answers, said = scan(folder, "--also", "red", "--also", "red")
    by_red = ALLOWED | {"red.png": DOUBTED, "mixed.mp4": DOUBTED}
    assert (status, answers) == (1, by_red)
    assert "majority) with the second opinion red (from 0.3). To go back" in said
    done = run("scan", folder)
    assert "mixed.mp4  (red scored it 0.9" in done.stdout
    assert "has changed" not in done.stderr

    folder.rename(tmp_path / "gone")
    said = run("rescore", "--also", "blue").stderr
    assert "with the second opinions blue (from 0.3) and red (from 0.3)." in said
    assert "not seen" not in said
    assert stored() == by_red | {"blue.zip": DOUBTED}
    run("report", "-o", tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text[None]
    assert "A second opinion, blue, scored a frame 0.9" in text
    assert "red gives a second opinion" in text
    assert "--also red" in text
    run("rescore", "--alone", "--also", "blue")
    assert stored() == ALLOWED | {"blue.zip": DOUBTED}
    way_back = done.stderr.partition("To go back: vidfilter ")[2].splitlines()[0]
    run(*shlex.split(way_back))
    assert stored() == ALLOWED


def test_a_scan_that_adds_one_holds_nothing_elsewhere_and_decodes_nothing(folder):
    scan(folder)
    _, answers, said = scan(folder / "red.png", "--also", "blue")
    assert (answers, "1 known already" in said) == ({"red.png": "allow score"}, True)
    assert stored() == ALLOWED | {"blue.zip": DOUBTED}


def test_what_one_cannot_score_from_the_library_is_held_until_a_scan(folder):
    scan(folder, "--model", "blue")
    assert "starter has not seen 4 files" in run("rescore", "--also", "starter").stderr
    held = dict.fromkeys(ALLOWED, DOUBTED) | {"blue.zip": "block score"}
    assert stored() == held
    assert "starter has not seen 3 files" in scan(folder / "red.png")[2]
    assert scan(folder)[1] == ALLOWED | {"blue.zip": "block score"}
    assert "4 known already" in scan(folder)[2]


def test_one_that_has_been_removed_names_the_way_out(folder):
    scan(folder / "green.png", "--also", "red")
    remove_model("red")
    remove_model("blue")  # which has the same network
    for command in (["scan", folder], ["rescore", "--vote", "any"]):
        done = run(*command)
        assert (done.exit_code, "the second opinion red (" in done.stderr) == (2, True)
        assert "give --alone to `vidfilter rescore`" in done.stderr
    run("rescore", "--alone")
    assert scan(folder)[:2] == (0, ALLOWED)


def test_a_model_is_not_its_own(folder):
    scan(folder / "red.png")
    for command in (["scan", folder], ["rescore"]):
        done = run(*command, "--model", "red", "--also", "red")
        assert (done.exit_code, "red cannot be both" in done.stderr) == (2, True)
    assert stored() == {"red.png": "allow score"}
    with pytest.raises(VidfilterError, match="starter cannot be both"):
        Scanner(also=["starter"])


def test_a_running_scan_takes_up_a_new_one(folder):
    options = ScanOptions(load_model(), jobs=1)
    with Library(create=True) as library:
        results = scan_files(library, options.list_files([folder]), options)
        next(results)
        run("rescore", "--also", "blue")
        list(results)
    assert Counter(stored().values()) == {"allow score": 3, DOUBTED: 1}


def test_a_scanner_takes_them_and_changes_no_librarys(folder, tmp_path):
    with Scanner(also="red", jobs=1) as scanner:
        red, green = scanner.scan_many([RED, GREEN])
    assert (red.reason, red.doubt.model, green.decision) == ("second_opinion", "red", "allow")
    db = tmp_path / "its.db"
    for also in (["red", load_model("blue")], ["blue", "red"], None):
        with Scanner(db=db, also=also, jobs=1) as scanner:
            assert scanner.scan(BLUE).doubt.model == "blue"
    for also in ([], ["red"]):
        with pytest.raises(VidfilterError, match=r"second opinions blue .* never changes"):
            Scanner(db=db, also=also)
    Scanner(db=(db := tmp_path / "plain.db"))
    with pytest.raises(VidfilterError, match="never changes"):
        Scanner(db=db, also=["red"])
