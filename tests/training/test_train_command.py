import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from cli_runner import records, vidfilter
from labelled import stripes, write_classes, write_example
from library_fixtures import embed, stock
from vidfilter.cli.training_options import ENCODER_NAMES, SETTINGS, parse_settings
from vidfilter.extractors.signature import shipped_encoder
from vidfilter.features.settings import ENCODERS, EncoderSettings
from vidfilter.library import Library
from vidfilter.scorers.model_file import read_model
from vidfilter.training.from_examples import on_shipped_codebook


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("classes"))


def labels_by(model, folder):
    for number, upright in enumerate([True, False]):
        write_example(folder / "unseen" / f"{number}.mp4", 100 + number, upright)
    done = vidfilter("scan", folder / "unseen", "--model", model, "--format", "jsonl", "--jobs", 1)
    return [record["label"] for record in sorted(records(done), key=lambda one: one["path"])]


def test_from_folders_to_a_scan(tmp_path):
    options = write_classes(tmp_path)
    (tmp_path / "positive" / "broken.mp4").write_text("not a video")
    junk = [tmp_path / name for name in ("positive/._a.mp4", "negative/._b.mp4", "negative/c.avi")]
    for path in junk:
        path.write_text("the same in both classes")
    done = vidfilter("train", *options, "-o", tmp_path / "mine.npz")
    assert done.returncode == 0
    assert re.search(r"Skipped .*broken\.mp4: \w", done.stderr)
    assert [done.stderr.count(f"Skipped {path}: ") for path in junk] == [1, 1, 1]
    assert "12 keyframes of 6 positive and 6 negative files" in done.stdout
    assert re.search(r"video accuracy +100\.0%", done.stdout)
    assert read_model(tmp_path / "mine.npz").extractor.stored
    assert labels_by(tmp_path / "mine.npz", tmp_path) == ["flagged", "clean"]
    scan = ["scan", tmp_path / "unseen", "--max-shot"]
    assert "trained with --max-shot 5, and this scan uses 2," in vidfilter(*scan, 2).stderr
    assert "--max-shot" not in vidfilter(*scan, 5).stderr


@pytest.mark.parametrize(
    ("flags", "expected", "shipped"),
    [
        ("--learn-codebook", {}, False),
        ("--no-soft --pyramid 8", {"soft": False, "pyramid": 8}, True),
        (
            "--encoder bossanova+fisher --descriptor opponentsift --scales 2 --pca 8 --words 8"
            " --gaussians 1 --bossanova-weight 0.3 --count-weight 0.5 --no-cache",
            {"encoder": "bossanova+fisher", "descriptor": "opponentsift", "scales": 2, "pca": 8}
            | {"words": 8, "gaussians": 1, "bossanova_weight": 0.3, "count_weight": 0.5},
            False,
        ),
    ],
)
def test_settings_reach_the_file_and_the_scan(classes, tmp_path, flags, expected, shipped):
    done = vidfilter("train", *classes, *flags.split(), "--jobs", 1, "-o", tmp_path / "mine.npz")
    assert "cannot rescore" in done.stderr
    encoder = read_model(tmp_path / "mine.npz").encoder
    assert encoder.settings == EncoderSettings(**expected)
    centers = [one.to_arrays()["centers"].tolist() for one in (encoder, shipped_encoder())]
    assert (centers[0] == centers[1]) == shipped
    assert labels_by(tmp_path / "mine.npz", tmp_path) == ["flagged", "clean"]


def test_embeddings_come_from_the_library_or_else_need_the_embedder(classes, tmp_path, monkeypatch):
    monkeypatch.setenv("VIDFILTER_MODELS", str(tmp_path / "none"))
    options = ["--encoder", "siglip2", "--jobs", 1]
    done = vidfilter("train", *classes, *options, "-o", tmp_path / "mine.npz")
    assert (done.returncode, "run `vidfilter embed`" in done.stderr) == (2, True)

    with Library(tmp_path / "other.db", create=True) as library:
        for number in range(12):
            path = tmp_path / ("yes" if number % 2 else "no") / f"{number}.mp4"
            embed(library, stock(library, path), explicit=number % 2)
    options += ["--positive", "yes", "--negative", "no", "--db", "other.db"]
    assert "(siglip2, C = " in vidfilter("train", *options, "-o", "mine.npz", cwd=tmp_path).stdout
    options += ["--model", "mine.npz", "--format", "jsonl"]
    found = records(vidfilter("evaluate", *options, cwd=tmp_path))
    assert {one["name"]: one["video_accuracy"] for one in found} == {"siglip2": 1, "mine.npz": 1}


def test_from_folders_to_a_scan_with_the_real_embedder(embedder, tmp_path):
    options = [*write_classes(tmp_path, count=5), "--encoder", "siglip2", "--jobs", 1]
    vidfilter("train", *options, "-o", tmp_path / "mine.npz", check=True)
    assert read_model(tmp_path / "mine.npz").extractor is embedder
    assert labels_by(tmp_path / "mine.npz", tmp_path) == ["flagged", "clean"]


def test_a_readable_file_in_both_classes_is_refused(tmp_path):
    options = write_classes(tmp_path)
    shutil.copy(tmp_path / "positive/positive0.mp4", tmp_path / "negative")
    done = vidfilter("train", *options, "-o", tmp_path / "mine.npz")
    assert done.returncode == 2
    assert "the same content is in both classes" in done.stderr


@pytest.mark.parametrize("count_weight", [0.001, 10])
def test_each_s_that_is_tried_trains_on_the_vectors_that_a_scan_would_make(count_weight):
    choices = {"count_weight": "cv", "pyramid": 21, "power_norm": False}
    encoder = on_shipped_codebook(parse_settings(["bossanova"], choices)[0]["bossanova"])
    rgb = stripes(0, upright=True)
    trained_on = encoder.reweight(encoder.encode(rgb).astype(np.float16), count_weight)
    scanned = encoder.with_count_weight(count_weight).encode(rgb)
    assert np.linalg.norm(trained_on - scanned) < 5e-4 * np.linalg.norm(scanned)


def test_every_setting_has_an_option_whose_help_gives_the_true_default():
    assert {*SETTINGS, "encoder"} == {field.name for field in fields(EncoderSettings)}
    assert re.split(", | or ", ENCODER_NAMES) == [*ENCODERS, "siglip2"]
    for name, (_, _, text) in SETTINGS.items():
        default = getattr(EncoderSettings(), name)
        if isinstance(default, bool):
            default = "on" if default else "off"
        if default is not None:
            assert text.endswith(f"Default: {default}.".replace(".0.", "."))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--words 0", "--words must be a whole number"),
        ("--hue-weight nan", "--hue-weight must be a number"),
        ("--encoder vlad", "--encoder must be one of bow"),
        ("--count-weight much", "a number or cv"),
        ("--count-weight cv --encoder bow", "needs a weighted BossaNova"),
        ("--group-regex ^[pn]", "1 positive and 1 negative"),
        ("--from-reviews --pca 8", "--positive, --negative, --pca cannot go with --from-reviews"),
        ("--positive=", "a path is empty"),
        ("--db library.db", "library.db: it does not exist"),
    ],
)
def test_refusals_leave_the_old_model(classes, tmp_path, flags, message):
    old = (Path(__file__).parents[1] / "releases/1/own_encoder.npz").read_bytes()
    (tmp_path / "mine.npz").write_bytes(old)
    done = vidfilter("train", *classes, *flags.split(), "-o", tmp_path / "mine.npz")
    assert (done.returncode, (tmp_path / "mine.npz").read_bytes()) == (2, old)
    assert message in done.stderr


def test_the_output_is_checked_before_anything_else(tmp_path):
    write_example(tmp_path / "clip.mp4", 0, upright=True)
    with closing(sqlite3.connect(tmp_path / "library")) as library:
        library.execute("create table videos (path)")
    (tmp_path / "a").write_text("a video by another name, and one of the examples")
    (tmp_path / "link.npz").symlink_to("clip.mp4")
    (tmp_path / "loop.npz").symlink_to("loop.npz")
    for output, message in [
        ("a", "will not replace"),
        ("link.npz", "will not replace"),
        ("loop.npz", "Error: "),
        ("absent/mine.npz", "cannot write"),
        (".", "it is a folder"),
        ("clip.mp4", "will not replace"),
        ("library", "will not replace"),
    ]:
        done = vidfilter("train", "--positive", "a", "--negative", "b", "-o", output, cwd=tmp_path)
        assert done.returncode == 2
        assert message in done.stderr


def test_basketball_clips_from_sources_that_training_did_not_see(real_data, tmp_path):
    """Every clip's source also gave frames, so each fifth of the sources is kept out in turn."""
    right = []
    for fold in range(5):
        root = tmp_path / str(fold)
        for path in [*real_data.glob("action_frames/*/*"), *real_data.glob("actions/*/*")]:
            kept_out = int(re.search(r"_g(\d+)_", path.name)[1]) % 5 == fold
            if kept_out == (path.suffix == ".avi"):
                part = "clips" if kept_out else "yes" if "Basketball" in path.name else "no"
                (root / part).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, root / part)
        options = ["--positive", "yes", "--negative", "no", "--group-regex", r"v_[A-Za-z]+_g\d+"]
        assert vidfilter("train", *options, "-o", "model.npz", cwd=root).returncode == 0
        done = vidfilter("scan", "clips", "--model", "model.npz", "--format", "jsonl", cwd=root)
        right += [
            (record["label"] == "flagged") == ("v_Basketball" in record["path"])
            for record in records(done)
        ]
    print(f"{sum(right)} of {len(right)} clips are right")
    assert len(right) == 93
    assert sum(right) / len(right) >= 0.85
