from cli_runner import vidfilter
from library_fixtures import CLEAN, REVIEW, contents, stock
from moving_pictures import hashes_of, shot
from vidfilter.fs.moving import new_temp_name
from vidfilter.operations import quarantine


def test_only_files_with_the_decision_move(library, videos, tmp_path):
    stock(library, videos / "flagged.mp4")
    stock(library, videos / "doubtful.mp4", REVIEW)
    stock(library, videos / "cut.mp4", CLEAN, status="partial", message="cut short")
    stock(library, videos / "clean.mp4", CLEAN)
    (videos / "locked.mp4").touch()
    library.record_file(videos / "locked.mp4", None, None, "cannot be read")
    done = vidfilter("quarantine", "--to", tmp_path / "held", "--decision", "review")
    assert sorted(contents(tmp_path / "held")) == ["cut.mp4", "doubtful.mp4"]
    assert done.returncode == 3
    assert "locked.mp4: the scan could not open it" in done.stderr
    assert len(quarantine.restore(library).moved) == 2


def test_the_decision_is_checked_again_as_a_file_moves(library, videos, tmp_path):
    sha256 = stock(library, videos / "a.mp4", REVIEW)
    moves = quarantine.plan(library, tmp_path / "held", decisions=["review"])
    library.set_verdicts({sha256: "safe"})
    report = quarantine.run(library, moves, decisions=["review"])
    assert report.problems == [(videos / "a.mp4", "its decision has changed")]


def test_no_name_keeps_a_flagged_file_in_place_unnoticed(library, videos, tmp_path):
    unfinished = videos / new_temp_name("quarantine")
    stock(library, unfinished)
    stock(library, videos / ".vidfilter-upload.mp4")
    left = []
    moves = quarantine.plan(library, tmp_path / "held", on_skip=left.append)
    assert [move.source.name for move in moves] == [".vidfilter-upload.mp4"]
    assert [problem.path for problem in left] == [unfinished]


def test_copies_of_a_ban_move_and_are_named_when_they_return(library, videos, tmp_path, run):
    footage = shot(1, 12)
    for name, pictures in {"ban": footage, "copy": footage[2:], "excerpt": footage[16:28]}.items():
        stock(library, videos / name, [0.1] * 6, frame_hashes=hashes_of(pictures))
    stock(library, videos / "scored")
    run("verdict explicit ban")
    assert "rule" not in run("quarantine --to", tmp_path / "held").replace(str(tmp_path), "")
    assert list(contents(videos)) == ["excerpt"]
    for command, tense in (("restore --dry-run", "would be"), ("restore", "now")):
        named = sorted(line for line in run(command).splitlines() if line.startswith("Banned"))
        assert named == [f"Banned, and {tense} back in place: {name}" for name in ("ban", "copy")]
    assert len(contents(videos)) == 4


def test_a_rule_that_is_not_the_default_is_named_before_anything_moves(
    library, videos, tmp_path, run
):
    stock(library, videos / "a.mp4", CLEAN)
    run("rescore --threshold 0.05")
    with library.move_lock():  # so that it ends before its first move
        note, _ = run("quarantine --to", tmp_path / "held", status=2).splitlines()
    assert "not the default: it is starter (threshold 0.05," in note
    assert "1 allow" in run(note.partition("To go back: vidfilter ")[2])
    assert "not the default" not in run("quarantine --to", tmp_path / "held")
