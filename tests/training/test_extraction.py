import os
import subprocess
import sys
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
from joblib import wrap_non_picklable_objects

from clips import numbered_shots, write_clip
from labelled import write_example
from vidfilter.errors import VidfilterError
from vidfilter.extractors.signature import shipped_encoder
from vidfilter.features import EncoderSettings
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.training import cache as cache_module
from vidfilter.training import encoders
from vidfilter.training.cache import cache_folder, open_cache
from vidfilter.training.examples import find_examples
from vidfilter.training.extraction import Extractor
from vidfilter.training.isolation import isolated_tasks
from vidfilter.workers.tasks import Context, TaskFailure


class Notes(list):
    note = list.append

    def track(self, items, total, description):
        return items

    def busy(self, description):
        return nullcontext()


def run_here(tasks):
    return ((index, task(Context(b"", lambda _: None))) for index, task in enumerate(tasks))


@pytest.fixture
def examples(tmp_path):
    write_clip(tmp_path / "shots.mp4", numbered_shots([20, 20, 20]))
    write_example(tmp_path / "still.png", 0, upright=False)
    return find_examples([tmp_path / "shots.mp4"], [tmp_path / "still.png"], note=print)


def test_both_ways_give_the_vectors_of_the_keyframes_that_a_scan_reads(examples):
    pictures = [picture.rgb for example in examples for picture in KeyframeReader(example.path)]
    expected = np.array([shipped_encoder().encode(rgb) for rgb in pictures], np.float16)
    with open_cache(keep=True, note=print) as cache:
        extractor = Extractor(cache, run_here, max_shot=5, progress=Notes())
        keyframes, vectors = extractor.vectors(examples, shipped_encoder())
        assert (keyframes.labels.sum(), len(vectors)) == (3, 4)
        np.testing.assert_array_equal(vectors, expected)
        assert not any(b"PNG" in path.read_bytes() for path in cache_folder().rglob("*.pkl"))
        kept = extractor.keep_pictures(examples)
        np.testing.assert_array_equal(extractor.encode_pictures(kept, shipped_encoder()), expected)
        for cached, read in zip(extractor.pictures(kept), pictures, strict=True):
            np.testing.assert_array_equal(cached, read)


def test_the_cache_answers_only_for_the_same_encoder_and_shot_length(examples):
    def vectors(encoder, max_shot):
        with open_cache(keep=True, note=print) as cache:
            extractor = Extractor(cache, run_here, max_shot=max_shot, progress=Notes())
            return extractor.vectors(examples, encoder)[1]

    first = vectors(shipped_encoder(), 5)
    for example in examples:
        example.path.unlink()
    np.testing.assert_array_equal(vectors(shipped_encoder(), 5), first)
    for other in [(shipped_encoder(), 0), (shipped_encoder().with_count_weight(1), 5)]:
        with pytest.raises(VidfilterError, match="none of the files can be read"):
            vectors(*other)


def test_a_file_that_changed_after_hashing_is_not_cached_under_its_old_hash(examples, tmp_path):
    write_example(tmp_path / "still.png", 1, upright=True)
    notes = Notes()
    with open_cache(keep=False, note=print) as cache:
        keyframes = Extractor(cache, run_here, max_shot=5, progress=notes).keep_pictures(examples)
    assert [example.path.name for example in keyframes.examples] == ["shots.mp4"]
    assert notes == [f"Skipped {tmp_path / 'still.png'}: the file changed while it was being read"]
    assert not cache_folder().exists()


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_crash_loses_only_its_own_task(jobs):
    # Tests are not importable by name, so the workers get the function by value.
    task = wrap_non_picklable_objects(lambda number, _: os.abort() if number == 2 else number * 10)
    with isolated_tasks(jobs) as run:
        results = dict(run(partial(task, number) for number in range(5)))
        assert dict(run([partial(task, 7)])) == {0: 70}
    assert "crashed" in results.pop(2).cause
    assert results == {0: 0, 1: 10, 3: 30, 4: 40}


def test_a_lost_file_is_named_and_left_out(examples):
    def lose_the_first(tasks):
        return (
            (index, rows if index else TaskFailure("it crashed")) for index, rows in run_here(tasks)
        )

    notes = Notes()
    with open_cache(keep=False, note=print) as cache:
        extractor = Extractor(cache, lose_the_first, max_shot=5, progress=notes)
        assert extractor.vectors(examples, shipped_encoder())[0].examples == examples[1:]
    assert notes == [f"Skipped {examples[0].path}: it crashed"]


@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
def test_the_cache_is_private_and_bounded(monkeypatch):
    monkeypatch.setattr(cache_module, "LIMIT_BYTES", 250_000)
    cache_folder().mkdir(parents=True, mode=0o755)
    with open_cache(keep=True, note=print) as cache:
        for number in range(5):
            cache.get((number,), lambda: bytes(100_000))
    assert cache_folder().stat().st_mode & 0o777 == 0o700
    assert len(list(cache_folder().rglob("output.pkl"))) == 2


def test_work_goes_on_where_the_cache_cannot_be_made():
    cache_folder().parent.mkdir(parents=True)
    cache_folder().write_text("a file in the way")
    notes = []
    with open_cache(keep=True, note=notes.append) as cache:
        assert [cache.get(("key",), compute) for compute in (lambda: 1, lambda: 2)] == [1, 1]
    assert "without the cache" in notes[0]


def test_a_codebook_is_learnt_again_for_another_reader_but_not_another_pyramid(
    examples, monkeypatch
):
    fits = []
    arrays = {"centers": np.zeros((4000, 165)), "sigmas": np.ones(4000)}
    monkeypatch.setattr(encoders, "_fit", lambda *_: fits.append(1) or arrays)
    with open_cache(keep=False, note=print) as cache:
        extractor = Extractor(cache, run_here, max_shot=5, progress=Notes())
        keyframes = extractor.keep_pictures(examples)
        # BossaNova, whose codebook BoW shares, would be past the size limit with 21 cells.
        for pyramid, version, expected in [(1, 1, 1), (21, 1, 1), (1, 2, 2)]:
            monkeypatch.setattr(encoders, "READER_VERSION", version)
            settings = EncoderSettings(encoder="bow", words=4000, bins=64, pyramid=pyramid)
            assert encoders.learn_encoder(settings, keyframes, extractor).size == 4000 * pyramid
            assert len(fits) == expected


def test_jobs_holds_k_means_to_its_cores_too():
    script = (
        "import threadpoolctl, vidfilter.cli.training_options as options\n"
        "with options.extracting(max_shot=5, jobs=1, no_cache=True):\n"
        "    import sklearn.cluster\n"
        "    print(max(pool['num_threads'] for pool in threadpoolctl.threadpool_info()))"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"1"
