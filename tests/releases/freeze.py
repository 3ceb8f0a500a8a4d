"""Freeze a release: python tests/releases/freeze.py FOLDER, with that release installed.

It needs to write to /srv/media, so that the stored paths say nothing of the machine. Never run it
again for a folder that is committed. The steps are those of release 1; adapt them for the next.
"""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

from surface import public_surface

ROOT = Path("/srv/media")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def run(*arguments):
    command = [sys.executable, "-P", "-m", "vidfilter", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    assert done.returncode in (0, 1, 3), command
    return done.stdout


def judge_keyframe(db, path):
    """Only the window offers this."""
    from vidfilter.library import Library, lookup, verdicts

    with Library(db) as library:
        result = lookup.result_for(library, path)
        verdicts.set_keyframe_verdict(library, result.sha256, result.keyframes[1], "explicit")


def freeze(target):
    clips, model, db = ROOT / "clips", ROOT / "cats.npz", ("--db", ROOT / "library.db")
    shutil.copytree(EXAMPLES / "clips", clips)
    (clips / "broken.mp4").write_text("not a video")
    classes = ("--positive", EXAMPLES / "train/positive", "--negative", EXAMPLES / "train/negative")
    run("train", *classes, "--no-cache", "-o", model)
    run("scan", clips, "--threshold", 0.3, *db)
    run("verdict", "safe", clips / "launch.mp4", *db)
    judge_keyframe(db[1], clips / "morning.mp4")
    run("rescore", "--model", model, "--threshold", 0.55, *db)
    run("quarantine", "--to", ROOT / "held", *db)
    run("verdict", "explicit", clips / "portrait.mp4", *db)

    (target / "library.db.gz").write_bytes(gzip.compress(db[1].read_bytes(), mtime=0))
    shutil.copyfile(model, target / model.name)
    for kind in ("videos", "frames", "segments"):
        for format in ("csv", "jsonl"):
            (target / f"{kind}.{format}").write_text(run("export", kind, "--format", format, *db))
    run("rescore", "--back", *db)
    (target / "frames_after_back.jsonl").write_text(run("export", "frames", "--format=jsonl", *db))
    (target / "surface.json").write_text(json.dumps(public_surface(), indent=1) + "\n")


if __name__ == "__main__":
    ROOT.mkdir()
    try:
        freeze(Path(sys.argv[1]))
    finally:
        shutil.rmtree(ROOT)
