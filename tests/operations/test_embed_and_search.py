import shutil

import cv2
import numpy as np
import pytest

from cli_runner import records, vidfilter
from clips import numbered_shots, write_clip
from colour_embedder import ColourEmbedder
from library_fixtures import STARTER, signatures, stock
from sources import source_at
from vidfilter.checkpoint import watched_by
from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.fs.walk import find_files
from vidfilter.library import vectors
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.operations import search
from vidfilter.operations.forgetting import forget
from vidfilter.results import ReadSettings
from vidfilter.scan import plan
from vidfilter.scan.batch import scan_files
from vidfilter.scan.options import ScanOptions

COLOURS = ColourEmbedder()


@pytest.fixture
def scan(library, videos, monkeypatch):
    """Adds clips of these seeds, scans, and returns how many files were decoded."""
    for module in (search, plan):
        monkeypatch.setattr(module, "EMBEDDER", COLOURS)
    videos.mkdir(exist_ok=True)

    def run(*seeds, **settings):
        for seed in seeds:
            write_clip(videos / f"{seed}.mp4", numbered_shots([8, 8, 8], seed))
        options, seen = ScanOptions(STARTER, ReadSettings(**settings), jobs=1), []
        results = list(scan_files(library, find_files([videos]), options, on_progress=seen.append))
        assert {result.status for result in results} == {"ok"}
        return seen[-1].decoded

    return run


def stored(library):
    return sorted(
        one for block in library.cosines(COLOURS, np.eye(1, 48)) for one in block.keyframes
    )


def test_embedding_needs_no_file_and_resumes(library, videos, scan, monkeypatch):
    monkeypatch.setattr(search, "_KEYFRAMES_PER_TASK", 2)
    scan(1, 2)
    scan(3, thumbnails=False)
    shutil.rmtree(videos)

    def stop(fraction=None):
        if fraction:
            raise Cancelled

    with pytest.raises(Cancelled), watched_by(stop):
        search.embed_library(library)
    assert len(stored(library)) == 2
    assert search.embed_library(library) == (4, 1)
    assert search.embed_library(library) == (0, 1)


def test_later_scans_embed_until_that_is_turned_off(library, scan):
    assert (scan(1), stored(library)) == (1, [])
    library.set_setting("embed", True)
    assert (scan(2), len(stored(library))) == (1, 6)  # the known file by its thumbnails
    library.set_setting("embed", False)
    assert (scan(3), len(stored(library))) == (1, 6)
    with library.writing() as db:
        db.execute("UPDATE thumbnails SET jpeg = x'00' WHERE keyframe = 7")
    library.set_setting("embed", True)
    assert (scan(), len(stored(library))) == (1, 9)  # a damaged thumbnail sends it to the file


def test_a_file_finds_the_video_that_shows_it(library, videos, scan, tmp_path):
    scan(1, 2, 3)
    keyframe = list(KeyframeReader(source_at(videos / "2.mp4")))[1]
    cv2.imwrite(str(tmp_path / "frame.png"), keyframe.rgb[..., ::-1])
    with pytest.raises(VidfilterError, match="run `vidfilter embed`"):
        search.search_text(library, "a cat", limit=5)
    for embedded in (False, True):
        assert (search.best_extractor(library) is COLOURS) == embedded
        first, *others = search.search_like(library, tmp_path / "frame.png", limit=5)
        assert (first.path.name, first.keyframe_index, len(others)) == ("2.mp4", 1, 2)
        (only,) = search.search_like(library, videos / "3.mp4", limit=1)
        assert (only.path.name, only.similarity) == ("3.mp4", pytest.approx(1, abs=5e-3))
        search.embed_library(library)
    (tmp_path / "notes.mp4").write_text("notes")
    with pytest.raises(VidfilterError, match="no picture or video"):
        search.search_like(library, tmp_path / "notes.mp4", limit=5)


def test_of_a_long_query_only_the_compared_keyframes_are_embedded(
    library, scan, tmp_path, monkeypatch
):
    scan(1)
    search.embed_library(library)
    write_clip(tmp_path / "query.mp4", numbered_shots([8, 8, 8], 1), codec="mpeg4")
    embedded, run = [], search._run

    def counting(pool, task):
        outcome = run(pool, task)
        embedded.extend(getattr(outcome, "outputs", outcome).get(COLOURS.key, ()))
        return outcome

    monkeypatch.setattr(search, "_run", counting)
    monkeypatch.setattr(search, "_QUERY_KEYFRAMES", 2)
    (match,) = search.search_like(library, tmp_path / "query.mp4", limit=5)
    assert (len(embedded), match.similarity) == (2, pytest.approx(1, abs=0.05))


def test_videos_are_ranked_as_by_a_full_sort(library, videos, monkeypatch):
    monkeypatch.setattr(vectors, "BLOCK_KEYFRAMES", 4)
    rows = {videos / f"{n}.mp4": signatures(size, n) for n, size in enumerate([3, 11, 1, 2, 6])}
    for path in rows:
        stock(library, path, [0.1] * len(rows[path]), vectors=rows[path])
    library.drop_paths([videos / "3.mp4"])
    queries = signatures(2, 9)
    cosines = {path: (rows[path].astype(float) @ queries.T).max(axis=1) for path in rows}
    expected = sorted(
        (one.path for one in library.records(keyframes=True)), key=lambda p: -cosines[p].max()
    )
    matches = search.nearest_videos(library, search.SIGNATURE, queries, limit=9)
    assert [match[:3:2] for match in matches] == [(p, np.argmax(cosines[p])) for p in expected]


def test_the_search_blocks_follow_the_vectors(library, videos):
    rows = np.random.default_rng(0).normal(size=(600, COLOURS.size))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)

    def assert_searches(count):
        blocks = list(library.cosines(COLOURS, rows[:1]))
        ids, found = (np.concatenate([block[part] for block in blocks]) for part in (0, 1))
        assert ids.tolist() == list(range(1, count + 1))
        assert found == pytest.approx(rows[:count] @ rows[0], abs=0.005)

    for number, name in enumerate(("a.mp4", "b.mp4")):
        stock(library, videos / name, [0.1] * 300)
        added = range(300 * number, 300 * number + 300)
        library.record_vectors(COLOURS.key, [id + 1 for id in added], rows[added])
        assert_searches(added.stop)
    forget(library, [videos / "b.mp4"])
    with library.reading() as db:
        assert db.execute("SELECT block FROM search_blocks").fetchall() == [(0,)]
    assert_searches(300)


def test_the_commands_with_the_real_embedder(embedder, examples, tmp_path):
    clips = shutil.copytree(examples / "clips", tmp_path / "clips")
    vidfilter("scan", clips / "cat.mp4", clips / "morning.mp4")
    assert "Embedded 3 keyframes" in vidfilter("embed").stderr
    vidfilter("scan", clips)
    for text, name in (("A cat", "cat.mp4"), ("uma xícara de café", "morning.mp4")):
        done = vidfilter("search", text, "--format", "jsonl")
        assert [hit["path"] for hit in records(done)][:1] == [str(clips / name)]
        assert (len(records(done)), done.stderr) == (4, "")
    like = examples / "train/positive/cat1.mp4"
    header, hit = vidfilter("search", "--like", like, "--limit=1", "--format=csv").stdout.split()
    assert header == "path,item,time_s,similarity"
    assert hit.startswith(f"{clips / 'cat.mp4'},,")
