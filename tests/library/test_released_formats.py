"""What an earlier release stored must open whole. Never remake these files: add one."""

import gzip
from pathlib import Path

import pytest

from vidfilter.library import Library
from vidfilter.library.browsing import thumbnail
from vidfilter.library.lookup import all_results
from vidfilter.model_choice import current_model
from vidfilter.similar import find_similar


def test_a_library_of_version_1(tmp_path):
    stored = Path(__file__).with_name("version1.db.gz").read_bytes()
    (tmp_path / "old.db").write_bytes(gzip.decompress(stored))
    with Library(tmp_path / "old.db") as library:
        broken, cat, morning = all_results(library)
        assert (broken.status, cat.verdict, morning.label) == ("failed", "safe", "clean")
        assert [(k.frame, k.time_s, k.score, k.verdict) for k in morning.keyframes] == [
            (12, 1.0, 0.167916, None),
            (36, 3.0, 0.001825, "explicit"),
        ]
        assert thumbnail(library, cat.sha256, 0).startswith(b"\xff\xd8")
        assert current_model(library).name == "starter"
        nearest = find_similar(library, cat.sha256, 0)[0]
        assert (nearest.path, nearest.similarity) == (morning.path, pytest.approx(0.855, abs=1e-3))
