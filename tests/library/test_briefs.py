"""The quick list of pictures and videos, against the whole records."""

import gzip

import pytest

from frozen import FROZEN
from vidfilter.library import Library


@pytest.mark.parametrize(
    "frozen", sorted(FROZEN.glob("*/*.db.gz")), ids=lambda path: f"{path.parent.name}-{path.name}"
)
def test_each_released_library_gives_a_brief_for_all_that_it_shows_or_holds(frozen, tmp_path):
    (tmp_path / "old.db").write_bytes(gzip.decompress(frozen.read_bytes()))
    with Library(tmp_path / "old.db") as library:
        briefs = {(brief.path, brief.item): brief for brief in library.briefs()}
        assert 0 < len(briefs) <= library.most_briefs()
        for file in library.records():
            found = []
            for part in file.parts:
                if brief := briefs.pop((str(part.path), part.item or ""), None):
                    found.append(brief.standing)
                    assert brief.keyframes == len(part.scores)
                    assert brief.peak == max(part.scores, default=-1)
                    assert brief.standing == library.part_at(brief.path, brief.item).standing
                else:
                    assert not part.scores
            assert file.decision == "allow" or file.standing in found, file.path
        assert briefs == {}
