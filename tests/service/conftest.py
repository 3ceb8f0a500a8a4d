import os
from pathlib import Path

import pytest

from serving import in_this_process


@pytest.fixture(scope="package")
def shared_site(tmp_path_factory):
    with in_this_process(tmp_path_factory.mktemp("site") / "site.db") as site:
        yield site


@pytest.fixture
def site(shared_site, private_home, monkeypatch):
    """One service for all tests, whose library the commands use too."""
    monkeypatch.setenv("VIDFILTER_DB", str(shared_site.db))
    return shared_site


@pytest.fixture
def own_site(private_home):
    """For a test that erases or judges whatever it finds."""
    with in_this_process(Path(os.environ["VIDFILTER_DB"])) as site:
        yield site


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder
