import os
from pathlib import Path

import pytest
from hypothesis import settings

from selection import REAL_DATA

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for tests that import NudeNet itself
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

REPOSITORY = Path(__file__).resolve().parent.parent
# Or each test would compile again, into its private home.
os.environ.setdefault("NUMBA_CACHE_DIR", str(REPOSITORY / ".numba_cache"))


@pytest.fixture(autouse=True)
def ordinary_priority():
    """As root, the AV1 encoder makes its caller real-time, which starves other threads."""
    yield
    if hasattr(os, "sched_getscheduler") and os.sched_getscheduler(0) == os.SCHED_FIFO:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep every test away from the user's own library, cache and settings."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("DATA", "CACHE", "CONFIG", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("VIDFILTER_DB", str(home / "library.db"))
    monkeypatch.delenv("VIDFILTER_MODEL", raising=False)
    monkeypatch.setenv("VIDFILTER_MODELS", str(home / "models"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets; tests that ask for it are skipped without it."""
    if not REAL_DATA.is_dir():
        pytest.skip("needs the public data sets; see docs/development.md")
    return REAL_DATA


@pytest.fixture(scope="session")
def hub_models():
    """A models folder that lasts between runs, for tests that need the network and PyTorch."""
    if not (folder := os.environ.get("VIDFILTER_TEST_MODELS")):
        pytest.skip("downloads real models; see docs/development.md")
    return Path(folder)


@pytest.fixture
def embedder(hub_models, private_home, monkeypatch):
    from vidfilter.extractors import embedding

    monkeypatch.setenv("VIDFILTER_MODELS", str(hub_models))
    if not embedding.is_installed():
        embedding.install()
    return embedding.EMBEDDER


@pytest.fixture(scope="session")
def examples():
    return REPOSITORY / "examples"
