"""A watch on a clock that the tests move, so that none depends on its speed. Red stands in."""

import os
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from classifiers import GREEN, RED, write_classifier
from clips import write_clip
from picture_files import encoded
from vidfilter.errors import Cancelled
from vidfilter.fs import arrivals
from vidfilter.library import Library
from vidfilter.operations.models import add_model
from vidfilter.scan import watch
from vidfilter.scan.options import ScanOptions
from vidfilter.workers import scheduler

STREAMS = {
    "a.ts": {},
    "a.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mkv": {"muxing": {"live": "1", "cluster_time_limit": "100"}},
    "a.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
}
ALLOW, BLOCK, UNREAD = "allow score", "block score", "review unread"
AT_ONCE_S, SOON_S, SETTLED_S = 3, 10, int(watch.SETTLED_S)


class Uploads:
    def __init__(self, folder, library, model):
        self.folder, self.library, self.model = folder, library, model
        self.now, self.written = 0.0, {}
        self.answers, self.ever_allowed = [], set()

    def write(self, name, data):
        with (self.folder / name).open("ab") as file:
            file.write(data)
        self.written[self.folder / name] = self.now
        return self.folder / name

    def age_s(self, path):
        return self.now - self.written.get(path, -1000)

    def watch(self, script, **options):
        """The script yields how many seconds are to pass. None pass while a file is being read."""

        def ticks():
            for seconds in script():
                for _ in range(4 * seconds):
                    self.now += 0.25
                    self.ever_allowed |= {name for name, one in self.stored() if one == ALLOW}
                    yield

        def on_progress(progress):
            is_idle = progress.files_done == progress.files_total and not progress.others_left
            if is_idle and next(steps, "ended"):
                raise Cancelled

        steps, options = ticks(), ScanOptions(self.model, jobs=1, **options)
        for result in watch.watch_files(
            self.library, [self.folder], options, poll=True, on_progress=on_progress
        ):
            self.answers.append(answer(result))

    def stored(self):
        return list(map(answer, self.library.records()))

    def taken(self):
        """The answers since the last call, none of which may be repeated."""
        answers, self.answers = self.answers, []
        assert len(dict(answers)) == len(answers), answers
        return dict(answers)


def answer(result):
    return result.path.name, f"{result.decision} {result.reason}"


@pytest.fixture
def uploads(tmp_path, monkeypatch):
    (folder := tmp_path / "uploads").mkdir()
    with Library(create=True) as library:
        uploads = Uploads(folder, library, add_model(str(write_classifier(tmp_path / "colours"))))
        for module in watch, arrivals:
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: uploads.now))
        monkeypatch.setattr(watch, "_age_s", uploads.age_s)
        monkeypatch.setattr(scheduler, "_WAIT_S", 0.002)
        yield uploads


@pytest.fixture
def streams(tmp_path):
    """Of each kind, a start that is a whole and harmless file, and a rest that is blocked."""

    def halves(name):
        count = 1 if name == "a.mjpeg" else 5
        frames = [GREEN] * count + [RED] * 20
        settings = {"g": 1, "bf": 0, **STREAMS[name]}
        start, whole = (
            write_clip(tmp_path / name, some, 1, **settings).read_bytes()
            for some in (frames[:count], frames)
        )
        if name == "a.mp4":
            start = start[: start.rindex(b"mfra") - 4]
        return whole[: len(start)], whole[len(start) :]

    return {name: halves(name) for name in STREAMS}


def test_every_upload_is_answered_whatever_its_name_or_content(uploads):
    files = {"3f9a": encoded("JPEG", RED), "3f9b": encoded("PNG", GREEN), "3f9c": b"text"}
    files |= {"3f9d": b"", "a.jpg": b"", "notes.txt": b"text", "a.iso": b"text"}

    def script():
        for name, data in files.items():
            uploads.write(name, data)
        yield SOON_S
        assert uploads.taken() == dict.fromkeys(files, UNREAD) | {"3f9a": BLOCK, "3f9b": ALLOW}
        yield SETTLED_S
        assert uploads.taken() == {}

    uploads.watch(script)


def test_an_upload_of_a_kind_that_is_left_out_is_answered_as_unread(uploads):
    def script():
        for name in "a.jpg", "3f9a":
            uploads.write(name, encoded("JPEG", GREEN))
        yield SOON_S
        assert uploads.taken() == {"a.jpg": UNREAD, "3f9a": UNREAD}

    uploads.watch(script, images=False)


@pytest.mark.parametrize("kept_open", [False, True])
def test_a_paused_stream_is_not_allowed_until_it_has_settled(uploads, streams, kept_open):
    ended = [f"ended {name}" for name in streams]

    def script():
        with ExitStack() as writers:
            for name, (start, _) in streams.items():
                for path in uploads.write(name, start), uploads.write(f"ended {name}", start):
                    if kept_open:
                        writers.enter_context(path.open("ab"))
            yield SETTLED_S - 2
            assert uploads.taken() == dict.fromkeys([*streams, *ended], UNREAD)
            assert not uploads.ever_allowed
            for name, (_, rest) in streams.items():
                uploads.write(name, rest)
        yield SOON_S
        assert uploads.taken() == dict.fromkeys(streams, BLOCK) | dict.fromkeys(ended, ALLOW)
        assert uploads.ever_allowed == set(ended)

    uploads.watch(script)


def test_a_file_is_not_allowed_while_it_is_open_for_writing(uploads, monkeypatch):
    def script():
        open_files.add(uploads.write("a.jpg", encoded("JPEG", GREEN)))
        yield 2 * SETTLED_S
        assert (uploads.taken(), uploads.ever_allowed) == ({"a.jpg": UNREAD}, set())
        open_files.clear()
        yield AT_ONCE_S
        assert uploads.taken() == {"a.jpg": ALLOW}

    open_files = set()
    for module in watch, arrivals:  # only some file systems tell
        monkeypatch.setattr(module, "is_open_for_writing", open_files.__contains__)
    uploads.watch(script)


def test_a_new_watch_does_not_allow_a_stream_that_has_just_paused(uploads, streams):
    uploads.write("a.ts", streams["a.ts"][0])
    for seconds, expected in (SOON_S, UNREAD), (SOON_S, UNREAD), (SETTLED_S, ALLOW):
        assert not uploads.ever_allowed
        uploads.watch(lambda seconds=seconds: [seconds])
        assert uploads.answers.pop() == ("a.ts", expected)


def test_what_states_its_length_or_is_renamed_in_is_answered_at_once(uploads, streams, tmp_path):
    files = {"b.jpg": encoded("JPEG", GREEN)}
    for name, codec in {"b.mp4": "libx264", "b.mkv": "libx264", "b.webm": "libvpx"}.items():
        files[name] = write_clip(tmp_path / name, [GREEN] * 5, codec=codec).read_bytes()
    for name, (start, _) in streams.items():
        (tmp_path / name).write_bytes(start)
    time.sleep(0.1)  # so that a rename shows in the files' times

    def script():
        for name, data in files.items():
            uploads.write(name, data)
        for name in streams:
            uploads.written[(tmp_path / name).rename(uploads.folder / name)] = uploads.now
        yield AT_ONCE_S
        assert uploads.taken() == dict.fromkeys([*files, *streams], ALLOW)

    uploads.watch(script)


def test_stale_attributes_and_a_slow_server_clock_allow_nothing(uploads, streams, monkeypatch):
    cache, (start, rest) = {}, streams["a.ts"]

    def cached_stat(path, *, stat=os.stat, **options):
        if str(path) != str(uploads.folder / "a.ts"):
            return stat(path, **options)
        if uploads.now >= cache.get("until", 0):
            cache.update(info=stat(path), until=uploads.now + 60)  # NFS's longest by default
        return cache["info"]

    def script():
        uploads.write("a.ts", start)
        uploads.written.clear()  # it seems to be from long ago
        yield SOON_S
        assert uploads.taken() == {"a.ts": UNREAD}
        uploads.write("a.ts", rest)
        yield 30
        assert uploads.taken() == {}
        yield SETTLED_S
        assert (uploads.taken(), uploads.ever_allowed) == ({"a.ts": BLOCK}, set())

    monkeypatch.setattr(os, "stat", cached_stat)
    monkeypatch.setattr(watch, "is_on_network", lambda folder: True)
    uploads.watch(script)


def test_an_upload_that_pauses_under_another_name_leaves_no_record_there(uploads, streams):
    start, rest = streams["a.ts"]

    def script():
        uploads.write("a.part", start)
        yield SOON_S
        assert uploads.taken() == {"a.part": UNREAD}
        uploads.write("a.part", rest).rename(uploads.folder / "a.ts")
        yield SOON_S
        assert uploads.stored() == uploads.answers == [("a.ts", BLOCK)]

    uploads.watch(script)


def test_a_ban_from_while_the_watch_was_down_is_given_for_a_file_that_has_left(uploads, tmp_path):
    def script():
        for name, kind in {"banned": "JPEG", "other": "PNG", "stays": "BMP"}.items():
            uploads.write(name, encoded(kind, GREEN))
        yield SOON_S
        assert uploads.taken() == dict.fromkeys(["banned", "other", "stays"], ALLOW)

    uploads.watch(script)
    for name in "banned", "other":
        (uploads.folder / name).rename(tmp_path / name)
    banned = uploads.library.record_at(uploads.folder / "banned")
    uploads.library.set_verdicts({banned.sha256: "explicit"})
    for news in {"banned": "block verdict"}, {}:
        uploads.watch(lambda: [SOON_S])
        assert uploads.taken() == {"stays": ALLOW, **news}
