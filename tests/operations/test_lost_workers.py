"""`rescore` and `embed` work on stored thumbnails, in as many workers as they are told."""

import numpy as np
import pytest

from classifiers import BLUE, RED, write_classifier
from colour_embedder import ColourEmbedder
from faulty_tasks import segfault
from library_fixtures import CLEAN
from report_fixtures import scanned
from vidfilter.extractors import embedding
from vidfilter.media.conversion import thumbnail
from vidfilter.operations import search
from vidfilter.operations.models import add_model
from vidfilter.scan import pools

COMMANDS = {
    "rescore --model colours": "Rescored 3 pictures and videos with colours",
    "embed": "Embedded 6 keyframes",
}


@pytest.fixture(autouse=True)
def stocked(library, videos, tmp_path, monkeypatch):
    add_model(str(write_classifier(tmp_path / "colours")))
    monkeypatch.setattr(embedding, "is_installed", lambda: True)
    monkeypatch.setattr(search, "EMBEDDER", ColourEmbedder())
    monkeypatch.setattr(search, "_KEYFRAMES_PER_TASK", 2)
    for number, rgb in enumerate((RED, BLUE, BLUE)):
        scanned(library, videos / f"{number}.mp4", CLEAN, jpeg=thumbnail(np.tile(rgb, (2, 2, 1))))


@pytest.mark.parametrize("command", COMMANDS)
def test_jobs_is_the_number_of_workers(run, monkeypatch, command):
    sizes, pool = [], pools.LocalPool
    monkeypatch.setattr(pools, "usable_cores", lambda: 3)
    monkeypatch.setattr(pools, "LocalPool", lambda n, *rest: sizes.append(n) or pool(n, *rest))
    run(command, "--jobs", 0, status=2)
    assert COMMANDS[command] in run(command, "--jobs", 1)
    assert sizes == [1]
    run(command)  # with nothing left to do


@pytest.mark.parametrize("command", COMMANDS)
def test_a_killed_worker_is_reported_as_that(library, run, decisions, monkeypatch, command):
    before = decisions()
    with monkeypatch.context() as patch:
        patch.setattr(pools, "ReadThumbnails", lambda jpegs: segfault)
        said = run(command, "--jobs", 1, status=2)
    assert "a worker was lost: its worker crashed" in said and "fewer --jobs" in said
    assert "rescan" not in said and "scan again" not in said
    assert (decisions(), library.model().name) == (before, "starter")
    assert COMMANDS[command] in run(command, "--jobs", 1)
