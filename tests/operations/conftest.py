import tempfile
from pathlib import Path

import pytest

from vidfilter.library import Library


@pytest.fixture
def library():
    """The library that commands use by default."""
    with Library(create=True) as opened:
        yield opened


@pytest.fixture
def videos(tmp_path):
    return tmp_path / "videos"


@pytest.fixture
def other_disk(tmp_path):
    """A folder that does not exist yet, on another file system."""
    memory = Path("/dev/shm")
    if not memory.is_dir() or memory.stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs /dev/shm as a second file system")
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        yield Path(folder, "held")


@pytest.fixture(params=["same disk", "other disk"])
def held(request, tmp_path):
    return tmp_path / "held" if "same" in request.param else request.getfixturevalue("other_disk")
