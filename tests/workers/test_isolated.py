"""Also run on the Windows build, by `.ci/run wine`."""

import os
import pickle
import sys
from contextlib import closing
from functools import partial

import psutil
import pytest

import faulty_tasks
from cli_runner import eventually, has_ended, started
from vidfilter.errors import WorkerError
from vidfilter.fs.log import log_path
from vidfilter.workers.isolated import IsolatedWorker
from vidfilter.workers.tasks import Limits, TaskFailure

PARENT = """
import pickle, sys, faulty_tasks
from vidfilter.workers.isolated import IsolatedWorker, Limits
IsolatedWorker(pickle.dumps(sys.argv[1]), Limits(timeout_s=600)).run(faulty_tasks.report_and_hang)
"""


def new_worker(**limits):
    return closing(IsolatedWorker(pickle.dumps(None), Limits(**limits)))


def test_a_worker_is_bounded_in_memory_but_not_in_time_while_it_makes_progress():
    with new_worker(timeout_s=1.5, memory_bytes=1 << 28) as worker:
        assert worker.run(faulty_tasks.devour) == TaskFailure("it needed over 0.25 GB of memory")
        process = psutil.Process(worker.run(faulty_tasks.process_id))
        assert worker.run(faulty_tasks.plod) == "finished"
        assert worker.run(faulty_tasks.process_id) == process.pid
        assert worker.run(faulty_tasks.hang) == TaskFailure("timed out: no progress for 1.5 s")
    eventually(lambda: has_ended(process))


def test_a_large_model_keeps_its_process_and_a_leak_does_not():
    with new_worker(retained_bytes=150_000_000) as worker:
        first = worker.run(faulty_tasks.load_model)
        assert [worker.run(faulty_tasks.leak) for _ in range(2)] == [first, first]
        assert worker.run(faulty_tasks.process_id) != first


@pytest.mark.skipif(sys.platform == "win32", reason="no process can ignore it there")
def test_a_worker_leaves_sigterm_to_its_parent():
    with new_worker() as worker:
        psutil.Process(first := worker.run(faulty_tasks.process_id)).terminate()
        assert worker.run(faulty_tasks.process_id) == first


def test_an_idle_process_ends_and_is_replaced():
    with new_worker(idle_s=1) as worker:
        first = psutil.Process(worker.run(faulty_tasks.process_id))
        eventually(lambda: has_ended(first))
        assert worker.run(faulty_tasks.plod) == "finished"


def test_a_hung_worker_dies_with_its_parent(tmp_path):
    note = tmp_path / "pid"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with started(note, command=[sys.executable, "-c", PARENT], env=environment):
        worker = psutil.Process(int(eventually(lambda: note.exists() and note.read_text())))
        worker.parent().kill()
        eventually(lambda: has_ended(worker), patience_s=30)


def test_closing_does_not_wait_for_a_program_that_the_worker_started():
    with new_worker() as worker:
        program = psutil.Process(worker.run(faulty_tasks.start_program))
    assert not has_ended(program)
    program.kill()


def test_a_crash_in_a_task_is_the_files_fault_and_is_logged():
    with new_worker() as worker:
        worker.run(faulty_tasks.process_id)
        assert "its worker crashed" in worker.run(faulty_tasks.segfault).cause
    assert "noise on standard output" in log_path().read_text()
    assert "in segfault" in log_path().read_text()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent_module", "No module named 'absent_module'"),
        ("raise OSError('no such DLL')", "OSError: no such DLL"),
        ("import faulty_tasks; faulty_tasks.segfault()", "crashed .* while importing .*faulty.py"),
    ],
)
def test_a_failed_import_in_a_task_is_no_files_fault(tmp_path, monkeypatch, source, cause):
    (tmp_path / "faulty.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with new_worker() as worker, pytest.raises(WorkerError, match=cause):
        worker.run(partial(faulty_tasks.import_late, "faulty"))


def test_a_model_that_does_not_load_is_no_files_fault():
    with new_worker() as worker, pytest.raises(WorkerError, match="ValueError: bad weights"):
        worker.run(faulty_tasks.fail_to_load)


def test_a_worker_that_cannot_even_start_says_why(tmp_path, monkeypatch):
    (tmp_path / "psutil.py").write_text("raise SystemExit('out of order')")
    monkeypatch.syspath_prepend(tmp_path)
    with new_worker() as worker, pytest.raises(WorkerError, match=r"status 1\): out of order"):
        worker.run(faulty_tasks.process_id)
