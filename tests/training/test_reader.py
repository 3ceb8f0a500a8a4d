import gzip
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from clips import numbered_shots, write_clip
from faulty_models import CRASH, Fragile
from labelled import quiet_reader, reader_here, write_example
from library_fixtures import STARTER, signatures, stock
from sources import format_name, source_at
from vidfilter.cli.training_options import open_reader
from vidfilter.errors import VidfilterError
from vidfilter.extractors.signature import SIGNATURE, extractor_for, shipped_encoder
from vidfilter.features import EncoderSettings
from vidfilter.library import Library
from vidfilter.library.database import library_path
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.media.pictures.reader import PictureReader
from vidfilter.scan.needs import Needs
from vidfilter.scorers.svm import SvmModel
from vidfilter.training import cache as cache_module
from vidfilter.training import from_examples
from vidfilter.training.cache import cache_folder, open_cache
from vidfilter.training.examples import find_examples
from vidfilter.training.reader import PICTURES

TESTS = Path(__file__).parents[1]


@pytest.fixture
def examples(tmp_path):
    write_clip(tmp_path / "shots.mp4", numbered_shots([20, 20, 20]))
    write_example(tmp_path / "still.png", 0, upright=False)
    return find_examples([tmp_path / "shots.mp4"], [tmp_path / "still.png"], reader_here(tmp_path))


def vectors(reader, examples, extractor=SIGNATURE):
    return reader.values(reader.read(examples, Needs([], [extractor])), extractor.key)


def test_both_ways_give_the_vectors_of_the_keyframes_that_a_scan_reads(
    examples, tmp_path, monkeypatch
):
    readers = [
        (PictureReader if format_name(one.path).endswith("picture") else KeyframeReader)(
            source_at(one.path), max_shot=5
        )
        for one in examples
    ]
    pictures = [picture.rgb for reader in readers for picture in reader]
    expected, reader = SIGNATURE.extract(pictures), reader_here(tmp_path)
    np.testing.assert_array_equal(vectors(reader, examples), expected)
    assert not any(b"\x89PNG" in path.read_bytes() for path in tmp_path.glob("*.npz"))
    keyframes = reader.read(examples, Needs([], [PICTURES, SIGNATURE]))
    assert (keyframes.labels.sum(), len(keyframes.videos)) == (3, 4)
    for cached, read in zip(reader.pictures(keyframes), pictures, strict=True):
        np.testing.assert_array_equal(cached, read)
    np.testing.assert_array_equal(reader.encode(keyframes, SIGNATURE), expected)

    positives = keyframes.subset(np.array([one.positive for one in keyframes.examples]))
    np.testing.assert_array_equal(reader.encode(positives, SIGNATURE), expected[keyframes.labels])
    np.testing.assert_array_equal(
        reader.values(positives, SIGNATURE.key), expected[keyframes.labels]
    )


def test_the_cache_answers_only_for_the_same_encoder_and_shot_length(examples, tmp_path):
    first = vectors(reader_here(tmp_path), examples)
    for entry in tmp_path.glob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:-30])
    np.testing.assert_array_equal(vectors(reader_here(tmp_path), examples), first)
    for example in examples:
        example.path.unlink()
    np.testing.assert_array_equal(vectors(reader_here(tmp_path), examples), first)
    other = extractor_for(shipped_encoder().with_count_weight(1))
    for max_shot, extractor in [(0, SIGNATURE), (5.0, other)]:
        with pytest.raises(VidfilterError, match="none of the files can be read"):
            vectors(reader_here(tmp_path, max_shot=max_shot), examples, extractor)


def test_what_a_scan_stored_is_neither_hashed_nor_decoded_again(tmp_path):
    """The files are not videos, so any decoding would fail."""
    stored, paths = signatures(2, 0), (tmp_path / "a.mp4", tmp_path / "b.mp4")
    svm = SvmModel.on_signatures(stored, [1, -1])
    with Library(create=True) as library:
        for path in paths:
            stock(library, path, (0.7, 0.2), vectors=stored)
    before = library_path().read_bytes()
    with Library(read_only=True) as library:
        reader = reader_here(tmp_path, library)
        examples = find_examples(paths[:1], paths[1:], reader)
        keyframes = reader.read(examples, Needs([STARTER, svm], [SIGNATURE]))
        assert reader.values(keyframes, STARTER.fingerprint).tolist() == [0.7, 0.2] * 2
        assert reader.values(keyframes, svm.fingerprint).tolist() == svm.score(stored).tolist() * 2
        np.testing.assert_array_equal(reader.values(keyframes, SIGNATURE.key), [*stored] * 2)
        assert (reader.tasks, list(tmp_path.glob("*.npz"))) == ([], [])
        with pytest.raises(VidfilterError, match="none of the files can be read"):
            vectors(reader_here(tmp_path, library, max_shot=1.0), examples)
    assert library_path().read_bytes() == before


def test_the_default_library_is_never_made_or_upgraded_and_may_be_broken(examples, capsys):
    def read():
        with open_reader(max_shot=5.0, jobs=1) as reader:
            assert len(vectors(reader, examples)) == 4

    read()
    assert not library_path().exists()
    released = gzip.decompress((TESTS / "releases/1/library.db.gz").read_bytes())
    for content, complains in ((released, False), (b"not a library" * 99, True)):
        library_path().write_bytes(content)
        read()
        assert library_path().read_bytes() == content
        assert ("without the library" in capsys.readouterr().err) == complains


def test_a_file_that_changed_after_hashing_is_not_cached_under_its_old_hash(examples, tmp_path):
    write_example(tmp_path / "still.png", 1, upright=True)
    reader = reader_here(tmp_path)
    assert len(vectors(reader, examples)) == 3
    assert reader.notes == [f"Skipped {tmp_path / 'still.png'}: it changed while it was being read"]
    assert len(list(tmp_path.glob("*.npz"))) == 1


def test_a_file_that_crashes_its_worker_is_named_and_left_out(examples, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    write_clip(tmp_path / "crash.mp4", [np.full((CRASH, 320, 3), 128, np.uint8)] * 2)
    with closing(quiet_reader(tmp_path, jobs=1)) as reader:
        found = find_examples([tmp_path / "crash.mp4"], [tmp_path / "still.png"], reader)
        (kept,) = reader.read(found, Needs([Fragile()])).examples
    (note,) = reader.notes
    assert kept.path.name == "still.png"
    assert note.startswith(f"Skipped {tmp_path / 'crash.mp4'}: ") and "crashed" in note


@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
def test_the_cache_is_private_and_bounded(monkeypatch):
    monkeypatch.setattr(cache_module, "LIMIT_BYTES", 250_000)
    cache_folder().mkdir(parents=True, mode=0o755)
    with open_cache(keep=True, note=print) as cache:
        for number in range(5):
            cache.save(number, {"values": np.zeros(100_000, np.uint8)})
        for path in cache_folder().iterdir():
            os.utime(path, (0, 0))
        assert cache.load(0)
    assert cache_folder().stat().st_mode & 0o777 == 0o700
    assert len(list(cache_folder().iterdir())) == 2 and cache.load(0)


def test_work_goes_on_where_the_cache_cannot_be_made():
    cache_folder().parent.mkdir(parents=True)
    cache_folder().write_text("a file in the way")
    notes = []
    with open_cache(keep=True, note=notes.append) as cache:
        cache.save("key", {"value": 1})
        assert cache.load("key") == {"value": 1}
    assert "without the cache" in notes[0]


def test_a_codebook_is_learnt_again_for_another_reader_but_not_another_pyramid(
    examples, monkeypatch, tmp_path
):
    fits = []
    arrays = {"centers": np.zeros((4000, 165)), "sigmas": np.ones(4000)}
    monkeypatch.setattr(from_examples, "_learn_arrays", lambda *_: fits.append(1) or arrays)
    reader = reader_here(tmp_path)
    keyframes = reader.read(examples, Needs([], [PICTURES]))
    # BossaNova, whose codebook BoW shares, would be past the size limit with 21 cells.
    for pyramid, version, expected in [(1, 1, 1), (21, 1, 1), (1, 2, 2)]:
        monkeypatch.setattr(from_examples, "READER_VERSION", version)
        settings = EncoderSettings(encoder="bow", words=4000, bins=64, pyramid=pyramid)
        assert from_examples.learn_encoder(settings, keyframes, reader).size == 4000 * pyramid
        assert len(fits) == expected


def test_jobs_holds_k_means_to_its_cores_too():
    script = (
        "import threadpoolctl, vidfilter.cli.training_options as options\n"
        "with options.open_reader(max_shot=5, jobs=1, no_cache=True):\n"
        "    import sklearn.cluster\n"
        "    print(max(pool['num_threads'] for pool in threadpoolctl.threadpool_info()))"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"1"
