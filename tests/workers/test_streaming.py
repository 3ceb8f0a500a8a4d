import pickle
import time
from contextlib import closing
from itertools import pairwise

import pytest

from faulty_models import count_up
from faulty_tasks import process_id
from vidfilter.workers.isolated import IsolatedWorker
from vidfilter.workers.tasks import Limits


def test_a_stream_waits_for_its_reader_and_leaves_the_worker_usable():
    made, read = [], []

    def take(value):
        time.sleep(0 if made else 1.6)  # longer than the timeout
        made.append(value)
        read.append(time.time())
        return len(made) < 3

    with closing(IsolatedWorker(pickle.dumps(None), Limits(timeout_s=1))) as worker:
        first = worker.run(process_id)
        assert worker.run(count_up, on_value=take) is None
        assert worker.run(process_id) == first
        with pytest.raises(ZeroDivisionError):
            worker.run(count_up, on_value=lambda value: 1 / 0)
        assert worker.run(process_id) not in (first, None)
    assert len(made) == 3
    assert all(next_made >= at for (_, next_made), at in zip(pairwise(made), read, strict=False))
