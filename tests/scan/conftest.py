import pytest

from clips import numbered_shots, write_clip
from vidfilter.library import Library
from vidfilter.rules import Rule
from vidfilter.scan.batch import scan_files
from vidfilter.scan.library_rule import set_rule
from vidfilter.scan.options import ScanOptions
from vidfilter.scorers.starter import Starter


class Scanner:
    """Scans `folder` into `library`, and remembers how many files it had to decode."""

    def __init__(self, folder, library):
        self.folder, self.library = folder, library

    def add(self, name, seed=0, lengths=(10, 10), height=180, **settings):
        (self.folder / name).parent.mkdir(exist_ok=True)
        frames = numbered_shots(lengths, seed, 320, height)
        return write_clip(self.folder / name, frames, **settings)

    def __call__(self, model=None, rule=None, listing=None, **options):
        def watch(progress):
            self.progress = progress

        options = ScanOptions(model or Starter(), **{"jobs": 1, **options})
        set_rule(self.library, options.model, rule or Rule(0.9))
        listing = listing or options.list_files([self.folder])
        results = list(scan_files(self.library, listing, options, on_progress=watch))
        self.decoded = self.progress.decoded
        assert len({result.path for result in results}) == len(results)
        return {str(result.path.relative_to(self.folder)): result for result in results}


@pytest.fixture
def scan(tmp_path):
    (tmp_path / "videos").mkdir()
    with Library(create=True) as library:
        yield Scanner(tmp_path / "videos", library)


@pytest.fixture(scope="session")
def long_videos(tmp_path_factory):
    """Enough work that a scan can be caught in the middle of it."""
    folder = tmp_path_factory.mktemp("long")
    for seed in range(8):
        write_clip(folder / f"{seed}.mp4", numbered_shots([6] * 15, seed, 160, 90))
    return folder
