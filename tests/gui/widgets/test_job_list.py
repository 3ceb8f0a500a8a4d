import threading
import time

import pytest

from vidfilter_gui.widgets.job_list import time_left


def test_closing_cancels_work_in_progress(app):
    begun = threading.Event()

    def endless(work):
        begun.set()
        while True:
            work.checkpoint()
            time.sleep(0.01)

    app.window.background.start(endless, title="Waiting")
    app.wait(begun.is_set)
    app.press("Ctrl+Q")
    assert not app.window.isVisible()
    app.close()


@pytest.mark.parametrize(
    ("fraction", "elapsed_s", "text"),
    [
        (0, 9, ""),
        (0.5, 21, "about 20 seconds left"),
        (0.5, 58, "about 1 minute left"),
        (0.1, 600, "about 1 h 30 min left"),
    ],
)
def test_time_left(fraction, elapsed_s, text):
    assert time_left(fraction, elapsed_s) == text
