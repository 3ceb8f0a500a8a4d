import pytest

from cli_runner import vidfilter
from library_fixtures import by_path, judge_keyframe, stock
from vidfilter.errors import VidfilterError
from vidfilter.operations import quarantine
from vidfilter.operations.verdicts import judge


def test_a_keyframe_verdict_replaces_all_in_its_span(library, videos):
    def keyframes():
        return library.record_at(videos / "a").keyframes

    sha256 = stock(library, videos / "a", [0.1] * 4, span=1)
    for keyframe, verdict in zip(keyframes(), ["explicit", "safe", "safe", None], strict=True):
        judge_keyframe(library, sha256, keyframe, verdict)
    stock(library, videos / "a", [0.1] * 2, span=2)
    assert [keyframe.verdict for keyframe in keyframes()] == ["explicit", "safe"]
    judge_keyframe(library, sha256, keyframes()[0], "safe")
    assert [keyframe.verdict for keyframe in keyframes()] == ["safe", "safe"]
    judge_keyframe(library, sha256, keyframes()[1], None)
    assert [keyframe.verdict for keyframe in keyframes()] == ["safe", None]


def test_the_command_takes_files_and_folders(library, videos):
    for name in ("in/a.mp4", "in/deep/gone.mp4", "in/odd.bin", "inside.mp4"):
        stock(library, videos / name)
    (videos / "in/deep/gone.mp4").unlink()
    (videos / "in/new.mp4").write_bytes(b"not scanned")
    done = vidfilter("verdict", "Explicit", "in", cwd=videos)
    assert "Judged 3 files explicit" in done.stderr
    assert "new.mp4: it is not in the library" in done.stderr
    assert list(by_path(library, "verdict").values()) == ["explicit"] * 3 + [None]
    assert "Warning" not in done.stderr
    done = vidfilter("verdict", "none", "in/deep/gone.mp4", "in/../in/a.mp4", cwd=videos)
    assert done.stderr.count("Warning: this ends the ban") == 2
    assert list(by_path(library, "verdict").values()) == [None, None, "explicit", None]


def test_commands_do_not_call_a_photo_a_video(library, videos):
    stock(library, videos / "in/a.mp4")
    stock(library, videos / "in/b.jpg", format="JPEG picture")
    for command in ("verdict explicit in", "quarantine --to held", "restore", "undo"):
        assert " 2 files" in vidfilter(*command.split(), cwd=videos).stderr, command


@pytest.mark.parametrize("command", ["verdict safe", "forget", "quarantine --to", "restore"])
def test_an_empty_path_is_not_the_current_folder(library, videos, command):
    stock(library, videos / "a.mp4")
    done = vidfilter(*command.split(), "", cwd=videos)
    assert (done.returncode, "a path is empty" in done.stderr) == (2, True)
    assert by_path(library, "verdict") == {videos / "a.mp4": None}


def test_a_verdict_goes_to_the_content_that_is_there_now(library, videos):
    for name in "ab":
        stock(library, videos / name)
    (videos / "a").rename(videos / "b")
    judge(library, [videos / "b"], "safe")
    assert by_path(library, "verdict") == {videos / "a": "safe", videos / "b": None}
    (videos / "b").rename(videos / "renamed")
    judge(library, [videos / "renamed"], "explicit")
    assert by_path(library, "verdict") == {videos / "a": "explicit", videos / "b": None}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("changed", "changed since the scan"), ("new", "scan it first"), ("typo", "no results for")],
)
def test_one_unknown_path_changes_no_verdict(library, videos, name, cause):
    for known in ("good", "changed"):
        stock(library, videos / known)
    for unknown in ("changed", "new"):
        (videos / unknown).write_bytes(b"other")
    with pytest.raises(VidfilterError, match=cause):
        judge(library, [videos / "good", videos / name], "safe")
    assert set(by_path(library, "verdict").values()) == {None}


def test_a_quarantined_video_answers_to_its_old_name_but_not_its_old_folder(library, videos):
    stock(library, videos / "a.mp4")
    stock(library, videos / "b.mp4", [0.0])
    held = videos.with_name("held")
    quarantine.run(library, quarantine.plan(library, held))
    judge(library, [videos], "safe")
    assert by_path(library, "verdict")[held / "a.mp4"] is None
    judge(library, [videos / "a.mp4"], "explicit")
    assert by_path(library, "verdict")[held / "a.mp4"] == "explicit"
