"""Which tests run: the `--quick` subset, and no silent skips on real data in CI."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from vidfilter.workers.isolated import IsolatedWorker

_DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
REAL_DATA = Path(os.environ.get("VIDFILTER_TEST_DATA", _DEFAULT_DATA))


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="one case of each test that needs no window, real data or process, and is not slow",
    )


def pytest_ignore_collect(collection_path, config):
    return True if config.option.quick and collection_path.name == "gui" else None


def pytest_itemcollected(item):
    if "hub_models" in item.fixturenames:
        item.add_marker("hub")


def pytest_collection_modifyitems(config, items):
    if config.option.quick:
        first_cases = {}
        for item in items:
            if not item.get_closest_marker("slow") and "real_data" not in item.fixturenames:
                first_cases.setdefault(item.nodeid.partition("[")[0], item)
        kept = list(first_cases.values())
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = kept


@pytest.fixture(scope="session", autouse=True)
def no_processes_when_quick(request):
    """Skips a test as it starts a process, so that nobody has to mark these."""

    def skip_if(kind, starts_python):
        def initialise(self, first, *arguments, original=kind.__init__, **options):
            if starts_python(first) and threading.current_thread() is threading.main_thread():
                pytest.skip("starts a process")
            original(self, first, *arguments, **options)

        patch.setattr(kind, "__init__", initialise)

    with pytest.MonkeyPatch.context() as patch:
        if request.config.option.quick:
            skip_if(subprocess.Popen, lambda command: sys.executable in command)
            skip_if(IsolatedWorker, lambda shared: True)
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    needs = set(item.fixturenames)
    present = {"real_data": REAL_DATA.is_dir(), "hub_models": "VIDFILTER_TEST_MODELS" in os.environ}
    must_run = needs & present.keys() and all(present[name] for name in needs & present.keys())
    if must_run and os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI has the data, but {report.longrepr[2]}"
    return report
