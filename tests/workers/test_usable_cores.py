import os
from functools import partial
from types import SimpleNamespace

import psutil
import pytest

from vidfilter.scan.options import ScanOptions
from vidfilter.workers import local

GB = 10**9
V1 = "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n0::/docker/a"
V1_CPU = {"cpu,cpuacct/cpu.cfs_quota_us": -1, "cpu,cpuacct/cpu.cfs_period_us": 100000}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets up a machine of 16 cores."""

    def set_up(groups, files, memory=64 * GB):
        files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=memory))

    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16), raising=False)
    monkeypatch.setattr(local, "_most_workers", partial(local._most_workers, tmp_path))
    return set_up


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 16),
        ("0::/", {"cpu.max": "800000 100000", "memory.max": 2 * GB}, 2),
        ("0::/", {"memory.max": "max", "memory.high": 4 * GB}, 5),
        ("0::/", {"memory.max": GB // 2}, 1),
        ("0::/a/b:c", {"a/b:c/cpu.max": "200000 50000", "other/cpu.max": "1 1"}, 4),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "200000 100000"}, 2),
        (V1, V1_CPU | {"memory/memory.limit_in_bytes": 2**63 - 4096}, 16),
        (V1, V1_CPU | {"cpu,cpuacct/cpu.cfs_quota_us": 400000}, 4),
        (V1, {"memory/docker/a/memory.limit_in_bytes": 3 * GB}, 3),
        (None, {}, 16),
    ],
)
def test_the_tightest_limit_of_the_cgroups_holds(machine, groups, files, expected):
    machine(groups, files)
    assert local.usable_cores() == expected


def test_the_machines_memory_limits_workers_unless_jobs_are_given(machine):
    machine(None, {}, memory=4 * GB)
    assert [ScanOptions(None, None, jobs=jobs).cores for jobs in (None, 12)] == [5, 12]
