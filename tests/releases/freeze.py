"""Freeze a release: PYTHONPATH=tests python tests/releases/freeze.py FOLDER, with it installed.

It needs onnx, and downloads the embedder unless the models folder has it. It needs to write to
/srv/media, so that the stored paths say nothing of the machine. Never run it again for a folder
that is committed. The steps are those of release 2; adapt them for the next.
"""

import gzip
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import av
from PIL import Image

from classifiers import write_classifier
from clips import write_clip
from surface import public_surface
from vidfilter.library import Library, lookup, verdicts
from vidfilter.operations import spot_check
from vidfilter.operations.copies import reject_match

ROOT = Path("/srv/media")
RELEASES = Path(__file__).resolve().parent
EXAMPLES = RELEASES.parents[1] / "examples"
KINDS = ("videos", "frames", "segments", "items", "skipped", "copies", "history")
A, B = "reviewer A", "reviewer B"


def run(*arguments, **environment):
    command = [sys.executable, "-P", "-m", "vidfilter", *map(str, arguments)]
    settings = {"cwd": ROOT, "env": os.environ | environment, "text": True}
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False, **settings)
    assert done.returncode in (0, 1, 3), command
    return done.stdout


def store(db, target):
    assert not db.with_name(f"{db.name}-wal").exists()
    (target / f"{db.name}.gz").write_bytes(gzip.compress(db.read_bytes(), mtime=0))


def frames_of(name):
    with av.open(str(EXAMPLES / name)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def still(name, box, format="JPEG"):
    """Part of a clip's first frame, cropped too deeply to count as a copy of the clip."""
    picture = io.BytesIO()
    Image.fromarray(frames_of(name)[0]).crop(box).save(picture, format)
    return picture.getvalue()


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writing:
        for name, content in members.items():
            writing.writestr(zipfile.ZipInfo(name, (2026, 1, 1, 0, 0, 0)), content)
    return archive.getvalue()


def write_clips(folder):
    shutil.copytree(EXAMPLES / "clips", folder)
    shutil.copyfile(folder / "morning.mp4", folder / "morning_twin.mp4")
    (folder / "broken.mp4").write_text("not a video")
    write_clip(folder / "cat_mirrored.mp4", [f[:, ::-1] for f in frames_of("clips/cat.mp4")], 12)
    write_clip(folder / "cat_turned.mp4", [f[::-1, ::-1] for f in frames_of("clips/cat.mp4")], 12)
    sky = [frame[:120, :160] for frame in frames_of("train/negative/other2.mp4")]
    cut = write_clip(folder / "cut_short.mp4", sky * 2, 12, muxing={"movflags": "faststart"}, g=6)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 4 // 5])


def write_other_files(folder):
    cat, (coffee, rocket, _, brick, grass, stars) = (
        "train/positive/cat1.mp4",
        (f"train/negative/other{number}.mp4" for number in range(1, 7)),
    )
    damaged = still(grass, (0, 0, 96, 96))
    nested = zipped(
        {
            "inner.zip": zipped({"rocket.jpg": still(rocket, (100, 60, 260, 180))}),
            "damaged.jpg": damaged,
            "readme.txt": b"Two pictures.\n",
        }
    )
    files = {
        "photos/brick.jpg": still(brick, (0, 0, 160, 120)),
        "photos/cat.jpg": still(cat, (0, 0, 260, 200)),
        "photos/coffee.jpg": still(coffee, (0, 120, 160, 240)),
        "photos/grass.jpg": still(grass, (160, 120, 280, 210)),
        "photos/stars.png": still(stars, (0, 0, 160, 120), "PNG"),
        "archives/nested.zip": nested.replace(damaged, damaged[:-400] + bytes(400)),
        "archives/page.pdf": still(stars, (160, 120, 320, 240), "PDF"),
        "archives/safe_with_flagged.zip": zipped({"cat.jpg": still(cat, (60, 40, 320, 240))}),
        "archives/safe_with_banned.zip": zipped({"cat1.mp4": (EXAMPLES / cat).read_bytes()}),
        "archives/explicit.zip": zipped({"brick.jpg": still(brick, (160, 120, 320, 240))}),
        "other/notes.txt": b"Nothing to see.\n",
        "late/unopened.zip": zipped({"readme.txt": b"No pictures.\n"}),
        "late/unread.jpg": still(coffee, (160, 0, 320, 120)),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def judge_in_the_window(db, files):
    """Only the window offers keyframe verdicts, and the rejection of a match."""
    with Library(db) as library:
        cat = lookup.result_for(library, ROOT / "held/cat.mp4")
        turned, launch, morning = (
            lookup.result_for(library, files / f"clips/{name}.mp4")
            for name in ("cat_turned", "launch", "morning")
        )
        for video, index, verdict, note in (
            (launch, 2, "explicit", "the last shot"),
            (morning, 1, "safe", None),
        ):
            keyframe = video.keyframes[index]
            verdicts.set_keyframe_verdict(library, video.sha256, keyframe, verdict, by=B, note=note)
        overlapping = lookup.result_for(library, files / "train/positive/cat6.mp4")
        for original in (cat, overlapping):
            reject_match(library, turned.sha256, original.sha256)


def draw_spot_check(db, count):
    """The command takes no seed."""
    with Library(db) as library:
        return spot_check.draw(library, count, seed=0)


def freeze_library(target):
    files, model, db = ROOT / "files", ROOT / "cats.npz", ("--db", ROOT / "library.db")
    clips, archives, train = files / "clips", files / "archives", files / "train"
    write_clips(clips)
    shutil.copytree(EXAMPLES / "train", train)
    write_other_files(files)
    run("scan", clips, train, archives, files / "photos", files / "other", "--everything", *db)
    run("scan", files / "late", *db)
    run("embed", *db)
    run("rescore", "--threshold", 0.15, *db)  # low enough for the starter to have second opinions

    run("verdict", "explicit", clips / "cat.mp4", "--by", A, "--note", "ticket 1", *db)
    run("quarantine", "--to", ROOT / "held", *db)
    run("verdict", "explicit", train / "positive", "--by", A, "--note", "cats stand in", *db)
    run("verdict", "safe", train / "negative", "--by", B, *db)
    run("verdict", "none", train / "negative/other1.mp4", "--by", A, "--note", "a slip", *db)
    run("undo", "--by", B, "--note", "put back", *db)
    judge_in_the_window(db[1], files)
    run("verdict", "safe", *sorted(archives.glob("safe_*.zip")), "--by", A, *db)
    run("verdict", "explicit", archives / "explicit.zip", "--by", B, "--note", "ticket 2", *db)

    run("train", "--from-reviews", "--encoder", "bossanova", "-o", model, *db)
    run("rescore", "--model", model, "--threshold", 0.65, "--review-threshold", 0.45, *db)
    run("verdict", "safe", draw_spot_check(db[1], 3)[0], "--by", A, "--note", "spot check", *db)

    store(db[1], target)
    shutil.copyfile(model, target / model.name)
    exports = [(kind, "jsonl") for kind in KINDS] + [("videos", "csv"), ("items", "csv")]
    for kind, format in exports:
        (target / f"{kind}.{format}").write_text(run("export", kind, "--format", format, *db))


def freeze_classifier(target):
    models = {"VIDFILTER_MODELS": str(ROOT / "models")}
    db = ("--db", ROOT / "colours.db")
    run("models", "add", write_classifier(ROOT / "colours"), **models)
    run("scan", ROOT / "clips/launch.mp4", "--model", "colours", *db, **models)
    shutil.copytree(ROOT / "models/colours", target / "colours")
    scores = run("export", "frames", "--format=jsonl", *db, **models)
    (target / "colours_frames.jsonl").write_text(scores)


def freeze_small_libraries(target):
    """One for each way in which a library may have come by its thresholds."""
    clips, scan = ROOT / "clips", ("scan", "--no-thumbnails")
    commands = {
        "defaults": [(*scan, clips), ("rescore", "--vote", "any")],
        "chosen": [(*scan, clips), ("rescore", "--threshold", 0.15, "--review-threshold", 0.05)],
        "one_scan": [
            (*scan, clips),
            (*scan, clips / "cat.mp4", "--threshold", 0.05),
            (*scan, clips / "portrait.mp4", "--parts", "FACE_FEMALE,FACE_MALE"),
        ],
        "from_release_1": [(*scan, clips / "portrait.mp4")],
    }
    older = gzip.decompress((RELEASES / "1/starter_library.db.gz").read_bytes())
    (ROOT / "from_release_1.db").write_bytes(older)
    for name, steps in commands.items():
        db = ("--db", ROOT / f"{name}.db")
        for step in steps:
            run(*step, *db)
        store(db[1], target)
        (target / f"{name}_videos.jsonl").write_text(run("export", "videos", "--format=jsonl", *db))


def freeze(target):
    target.mkdir(exist_ok=True)
    freeze_library(target)
    shutil.copytree(EXAMPLES / "clips", ROOT / "clips")
    freeze_classifier(target)
    freeze_small_libraries(target)
    (target / "surface.json").write_text(json.dumps(public_surface(), indent=1) + "\n")


if __name__ == "__main__":
    ROOT.mkdir()
    try:
        freeze(Path(sys.argv[1]))
    finally:
        shutil.rmtree(ROOT)
