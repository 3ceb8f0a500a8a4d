import csv
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cli_runner import COMMAND, records, started, vidfilter
from vidfilter import Keyframe, VideoResult
from vidfilter.operations.export import RecordWriter
from vidfilter.operations.export_records import FIELDS, video_record
from vidfilter.results import positive_segments
from vidfilter.rules import Rule

FACES = ("--parts", "face_female, FACE_MALE")
JSONL = ("--format", "jsonl")


def result_of(scores, model="starter"):
    keyframes = [Keyframe(0, n, n + 1, n, n + 0.5, score) for n, score in enumerate(scores)]
    fields = {"model": model, "rule": Rule(0.5), "keyframes": keyframes, "scores": scores}
    return VideoResult(path=Path("/a"), status="ok", **fields)


def test_segments_are_runs_of_positive_keyframes():
    segments = positive_segments(result_of([0.6, 0.9, 0.1, 0.5]).keyframes, 0.5)
    assert [tuple(segment) for segment in segments] == [(0, 2, 0.9, None), (3, 4, 0.5, None)]


def test_a_formula_stays_text():
    text = io.StringIO()
    record = video_record(result_of([0.1], model="=1+1.npz"))
    RecordWriter(text, FIELDS["videos"], "csv").write([record])
    assert next(csv.DictReader(text.getvalue().splitlines()))["model"] == "'=1+1.npz"


def test_a_scan_and_its_exports(examples, tmp_path):
    done = vidfilter("scan", examples / "clips", *FACES, *JSONL)
    videos = sorted(records(done), key=lambda record: record["path"])
    assert done.returncode == 1
    assert "Model: starter:FACE_FEMALE,FACE_MALE" in done.stderr
    assert [(Path(v["path"]).stem, v["label"], v["shots"]) for v in videos] == [
        *[("cat", "clean", 1), ("launch", "review", 3)],
        *[("morning", "clean", 2), ("portrait", "flagged", 1)],
    ]
    assert records(vidfilter("export", "videos", *JSONL)) == videos
    frames = records(vidfilter("export", "frames", *JSONL))
    assert [(f["shot"], f["frame"], f["time_s"], f["positive"]) for f in frames[1:4]] == [
        *[(0, 12, 1, True), (1, 36, 3, False), (2, 60, 5, False)]
    ]
    vidfilter("export", "frames", "-o", tmp_path / "frames.csv")
    rows = list(csv.DictReader((tmp_path / "frames.csv").read_text().splitlines()))
    assert [(list(row), float(row["score"])) for row in rows] == [
        (list(frame), frame["score"]) for frame in frames
    ]
    assert vidfilter("export", "frames", "-o", os.environ["VIDFILTER_DB"]).returncode == 2

    vidfilter("verdict", "safe", videos[1]["path"], videos[3]["path"])
    assert vidfilter("scan", examples / "clips", *FACES).returncode == 0
    again = vidfilter("scan", examples / "clips")
    assert (again.returncode, "Model: starter:FACE_FEMALE" in again.stderr) == (0, True)


def test_hostile_names_reach_no_terminal_and_survive_json(examples, tmp_path):
    names = ["\x1b[31m\x9b\x7f.mp4", "new\nline[bold].mp4", os.fsdecode(b"\xff.mp4"), "動画.mp4"]
    for name in names:
        shutil.copy(examples / "clips" / "cat.mp4", tmp_path / name)
    (tmp_path / "\x1b]0;broken\x07.mp4").write_text("text")
    for format in ("table", "csv", "jsonl"):
        done = vidfilter("scan", tmp_path, "--format", format)
        assert done.returncode == 3
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()
        assert len(done.stdout.splitlines()) == 5 + (format != "jsonl")
    assert {Path(r["path"]).name for r in records(done) if r["label"]} == set(names)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "no such file or folder"),
        ([".", "--threshold", "nan"], "--threshold"),
        ([".", "--max-shot", "-1"], "--max-shot"),
        ([".", "--parts", "ELBOW"], "unknown part ELBOW"),
        ([".", "--model", "missing.npz"], "missing.npz"),
        ([".", "--db", "."], "not a vidfilter library"),
    ],
)
def test_bad_input_is_a_clear_error(tmp_path, arguments, message):
    done = vidfilter("scan", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)


def test_an_empty_folder_says_so(tmp_path):
    done = vidfilter("scan", tmp_path)
    assert (done.returncode, "No video, picture or archive was found" in done.stderr) == (0, True)


def test_a_closed_pipe_is_not_mistaken_for_a_finding(tmp_path):
    with started("scan", tmp_path, "--format", "csv") as scan:
        scan.stdout.close()
        assert (scan.wait(timeout=60), "Error" in scan.stderr.read()) == (2, False)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_changes_nothing_else(tmp_path, closing):
    (tmp_path / "a.mp4").write_text("not a video")
    shell = ["sh", "-c", f'exec "$@" {closing}', "sh", *COMMAND]
    with started("scan", tmp_path / "a.mp4", "--format=jsonl", command=shell) as scan:
        output, messages = scan.communicate(timeout=300)
    assert (scan.returncode, "Traceback" in messages) == (3, False)
    assert len(output.splitlines()) == (1 if closing == "2>&-" else 0)
    (record,) = records(vidfilter("export", "videos", "--format=jsonl"))
    assert record["message"].startswith("no picture or video")


def test_embed_refuses_a_missing_folder_before_it_makes_a_library(tmp_path):
    done = vidfilter("embed", "--from", tmp_path / "typo", "--db", tmp_path / "new.db")
    assert (done.returncode, "is not a folder" in done.stderr) == (2, True)
    assert not (tmp_path / "new.db").exists()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "vidfilter", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert imported & {"typer", "numpy", "av", "cv2", "sklearn", "PyQt5"} == {"typer"}
