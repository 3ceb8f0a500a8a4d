import csv
import importlib.util
import os
import shutil
import subprocess
from urllib.parse import unquote_to_bytes

import pytest

from cli_runner import records, vidfilter
from sources import source_at
from vidfilter import Scanner, load_model, scan_video
from vidfilter.media.keyframes import KeyframeReader


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_the_published_cuts_of_bikes(real_data):
    keyframes = [k for k in scan_video(real_data / "films" / "bikes.mp4").keyframes if k.votes]
    assert [round(k.start_s * 25) for k in keyframes] == [0, 30, 76, 137, 187, 242]
    assert [k.frame for k in keyframes] == [15, 53, 106, 162, 214, 246]


def test_files_from_other_projects(real_data):
    rows = table(real_data / "formats.tsv")
    assert len(rows) == 30
    for row in rows:
        path = real_data / "formats" / row["file"]
        result = scan_video(path)
        assert result.status in row["status"].split("|"), row
        assert row["frames"] in ("-", str(result.frames)), row
        if row["rotation"] == "-90":
            assert next(iter(KeyframeReader(source_at(path)))).rgb.shape == (320, 180, 3)


def test_awkward_files(real_data, tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("making the files needs ffmpeg")
    script = real_data.parent / "tools" / "make_odd_videos.sh"
    subprocess.run(["bash", script, tmp_path], check=True, capture_output=True)
    rows = table(tmp_path / "expected.tsv")
    paths = [tmp_path / os.fsdecode(unquote_to_bytes(row["file"])) for row in rows]
    scanned = {r["path"]: r for r in records(vidfilter("scan", *paths, "--format", "jsonl"))}
    assert len(scanned) == 53
    for path, row in zip(paths, rows, strict=True):
        record = scanned[str(path)]
        assert record["status"] in row["status"].split("|"), row
        if row["status"].startswith("ok") and row["frames"] != "-":
            assert record["frames"] == int(row["frames"]), row
            assert record["duration_s"] == pytest.approx(float(row["duration_s"]), abs=0.01), row
            if path.suffix == ".gif":  # a picture, whose keyframes are chosen in another way
                continue
            pictures = list(KeyframeReader(source_at(path)))
            cuts = [float(cut) for cut in row["cuts_s"].split(",") if cut]
            assert [p.start_s for p in pictures[1:]] == pytest.approx(cuts, abs=0.01), row
            for picture in pictures:  # its top rows spell the frame's number, if it is upright
                cells = picture.rgb[8, 48:288:32].mean(axis=1) > 128
                number = sum(int(lit) << bit for bit, lit in enumerate(cells))
                assert (picture.rgb.shape, number) == ((180, 320, 3), round(picture.time_s * 25))


def test_the_starter_leaves_sport_alone_and_finds_faces(real_data):
    options = "--threshold", 0.4, "--no-all-files", "--format", "jsonl"
    scanned = records(vidfilter("scan", real_data / "actions", *options))
    assert len(scanned) == 93
    assert sum(record["label"] == "flagged" for record in scanned) <= 0.02 * 93
    faces = load_model(parts=["FACE_FEMALE", "FACE_MALE"])
    make_up = sorted((real_data / "actions" / "other").glob("v_Apply*"))
    flagged = [scan_video(path, faces, threshold=0.4).label == "flagged" for path in make_up]
    assert sum(flagged) >= 0.9 * len(flagged) > 0


def test_documents_that_real_programs_wrote(real_data):
    paths = sorted((real_data / "documents").iterdir())
    with Scanner() as scanner:
        results = {result.path.name: result for result in scanner.scan_many(paths)}
    unread = [name for name, result in results.items() if result.reason == "unread"]
    has_rar = importlib.util.find_spec("archi")
    assert len([name for name in unread if has_rar or not name.endswith(".rar")]) <= 8, unread
    with_photos = ["testWORD_3imgs.doc", "pic.xls", "testPPT_groups.ppt", "testMSG_att_msg.msg"]
    with_photos += ["testRTFRegularImages.rtf", "testWORD_2006ml.doc", "testMHTMLFirefox.mhtml"]
    assert [name for name in with_photos if not results[name].keyframes] == []
