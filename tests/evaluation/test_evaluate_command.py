import subprocess
import sys

import pytest

from cli_runner import records, vidfilter
from labelled import reader_here, write_classes, write_example
from vidfilter import scan_video
from vidfilter.evaluation import cross_validation
from vidfilter.features import EncoderSettings
from vidfilter.features.settings import ENCODERS
from vidfilter.training import from_examples
from vidfilter.training.examples import find_examples

SMALL = ["--words", 16, "--gaussians", 1, "--pca", 8, "--step", 24, "--jobs", 1]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("classes"))


def test_every_encoder_runs(classes, tmp_path):
    options = [word for name in ENCODERS for word in ("--encoder", name)]
    options += ["--folds", 3, "--count-weight", "cv", "--plots", tmp_path / "new" / "plots"]
    found = records(vidfilter("evaluate", *classes, *options, *SMALL, "--format", "jsonl"))
    assert [record["name"] for record in found] == list(ENCODERS)
    for record in found:
        assert record["frame_ap_by_fold"] == [1, 1, 1]
        assert len(record["differences"]) == len(ENCODERS) - 1
    drawn = sorted(path.name for path in (tmp_path / "new" / "plots").iterdir())
    assert drawn == ["confusion.png", "precision-recall.png"]


def test_nothing_is_learnt_from_a_test_fold(classes, monkeypatch, tmp_path):
    reader = reader_here(tmp_path)
    examples = find_examples([classes[1]], [classes[3]], reader, r"\d")
    codebooks, svms = [], []
    real_fit, real_train = from_examples._learn_arrays, from_examples.train_model

    def fit(settings, keyframes, reader):
        codebooks.append(set(keyframes.groups))
        return real_fit(settings, keyframes, reader)

    def train(encoder, vectors, labels, videos, groups, **options):
        svms.append(set(groups))
        return real_train(encoder, vectors, labels, videos, groups, **options)

    monkeypatch.setattr(from_examples, "_learn_arrays", fit)
    monkeypatch.setattr(from_examples, "train_model", train)
    settings = {"small": EncoderSettings(words=16, pca=8, step=24)}
    evaluation = cross_validation.evaluate(examples, settings, {}, reader, folds=3)
    groups = evaluation.keyframes.groups
    untested = [set(groups) - set(groups[evaluation.folds == fold]) for fold in range(3)]
    assert codebooks == svms == untested
    assert [len(seen) for seen in svms] == [4, 4, 4]


def test_finished_models(classes, tmp_path):
    vidfilter("train", *classes, "--jobs", 1, "-o", tmp_path / "mine.npz")
    other = write_classes(tmp_path, count=3)
    write_example(tmp_path / "negative" / "misfiled.png", 50, upright=True)
    models = ["--model", tmp_path / "mine.npz", "--model", "starter"]
    done = vidfilter("evaluate", *other, *models, "--jobs", 1, "--format", "jsonl")
    mine, starter = records(done)
    assert done.stderr.count("does not record its training files") == 1
    assert (mine["name"], mine["threshold"], starter["threshold"]) == ("mine.npz", 0.5, 0.6)
    assert [video["path"] for video in mine["wrong"]] == [str(tmp_path / "negative/misfiled.png")]
    flagged = [scan_video(path).label == "flagged" for path in (tmp_path / "negative").iterdir()]
    assert (starter["videos"], starter["confusion"]["false_alarms"]) == (7, sum(flagged))


def test_the_command_for_table_10_on_clips_laid_out_like_npdi(tmp_path):
    folds = [[f"vPorn{n}", f"vNonPorn{n}", f"vNonPorn{n + 5}"] for n in range(5)]
    for number, names in enumerate(folds):
        for kind, folder in enumerate(["vPorn", "vNonPornEasy", "vNonPornDifficulty"]):
            upright = kind == 0 or names[kind] == "vNonPorn8"
            write_example(tmp_path / folder / f"{names[kind]}.avi", 3 * number + kind, upright)
    folds[0].append("vPorn99")
    for number in range(5):
        others = [other for other in range(5) if other != number]
        for folder, members in (("test", [number]), ("training", others)):
            path = tmp_path / folder / f"fold{''.join(map(str, members))}_video.txt"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes("".join(f"{name}\r\n" for n in members for name in folds[n]).encode())
    command = (
        "evaluate --positive vPorn --negative vNonPornEasy --negative vNonPornDifficulty"
        " --fold-lists . --max-shot 0 --encoder bow --encoder bossa --encoder bossanova"
    )
    done = vidfilter(*command.split(), *SMALL, "--format", "jsonl", cwd=tmp_path)
    assert "No file for 1 name (vPorn99)" in done.stderr
    assert [record["name"] for record in records(done)] == ["bow", "bossa", "bossanova"]
    for record in records(done):
        assert record["videos"] == 15
        assert record["confusion"]["found"] + record["confusion"]["missed"] == 5
        assert record["video_accuracy_by_fold"][3] < 1
        assert any(video["path"].endswith("vNonPorn8.avi") for video in record["wrong"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--folds 7", "at least 7 different files"),
        ("--folds 3 --fold-lists .", "--fold-lists decides the folds"),
        ("--model starter --words 8", "--words cannot change a finished --model"),
        ("--parts FACE_MALE", "--parts goes with --model starter"),
        ("--model absent.npz", "cannot read the model"),
    ],
)
def test_refusals(classes, flags, message):
    done = vidfilter("evaluate", *classes, *flags.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_plots_without_matplotlib_name_the_extra(tmp_path):
    script = "import sys; sys.modules['matplotlib'] = None; import vidfilter.cli as c; c.main()"
    options = ["evaluate", "--positive", "a", "--negative", "b", "--plots", tmp_path]
    done = subprocess.run([sys.executable, "-c", script, *options], capture_output=True, text=True)
    assert done.returncode == 2
    assert 'pip install --prefer-binary ".[plots]"' in done.stderr
