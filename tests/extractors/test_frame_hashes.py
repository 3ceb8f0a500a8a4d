import cv2
import numpy as np
import pytest

from cli_runner import records, vidfilter
from clips import write_clip
from moving_pictures import BLACK, hashes_of, shot
from sources import source_at
from vidfilter.extractors.frame_hashes import FrameHasher
from vidfilter.extractors.hash_track import CUT, ENTRY, distance
from vidfilter.media.keyframes import KeyframeReader

FRAMES = shot(1, 3, fps=12)
EXPECTED = np.frombuffer(hashes_of(FRAMES[::3]), ENTRY)["hashes"][:, 0]


def track_of(path, **options):
    hasher = FrameHasher()
    for _ in KeyframeReader(source_at(path), observer=hasher, **options):
        pass
    return np.frombuffer(hasher.packed(), ENTRY)


def padded(value):
    return [np.pad(rgb, ((0, 0), (64, 64), (0, 0)), constant_values=value) for rgb in FRAMES]


def turned(stream):
    stream.set_display_rotation(90)


@pytest.mark.parametrize(
    ("frames", "settings"),
    [
        pytest.param(FRAMES, {}, id="plain"),
        pytest.param([cv2.resize(rgb, (722, 486)) for rgb in FRAMES], {}, id="large"),
        pytest.param(padded(0), {}, id="black bars"),
        pytest.param(padded(255), {}, id="white bars"),
        pytest.param(FRAMES, {"pix_fmt": "yuv420p10le"}, id="10 bits"),
        pytest.param(FRAMES, {"codec": "png", "pix_fmt": "rgb24"}, id="RGB"),
        pytest.param(
            [np.pad(np.rot90(rgb, -1), ((40, 0), (0, 0), (0, 0))) for rgb in FRAMES],
            {"prepare": turned},
            id="stored on its side, with one bar",
        ),
    ],
)
def test_four_frames_a_second_are_hashed_upright_and_inside_their_bars(tmp_path, frames, settings):
    track = track_of(write_clip(tmp_path / "clip.mov", frames, 12, **settings))
    assert track["tick"].tolist() == list(range(12))
    assert distance(track["hashes"][:, 0], EXPECTED).mean() < 32


def test_each_shot_is_cropped_by_its_own_bars_and_black_has_no_hash(tmp_path):
    wide = [cv2.resize(rgb, (256, 96)) for rgb in FRAMES]
    frames = [np.zeros_like(wide[0])] * 12 + padded(0) + wide
    track = track_of(write_clip(tmp_path / "clip.mp4", frames, 12))
    assert not track["hashes"][:4].any()
    assert distance(track["hashes"][4:, 0], np.tile(EXPECTED, (2, 1))).max() < 48
    assert np.flatnonzero(track["flags"] & CUT).tolist() == [4, 16]


def test_a_long_span_and_slow_frames(tmp_path):
    frames = padded(0)[::3] * 7
    track = track_of(write_clip(tmp_path / "clip.mp4", frames, 3), max_shot=0)
    assert (track["tick"][1:] == (track["tick"] + track["ticks"])[:-1]).all()
    assert distance(track["hashes"][:, 0], np.tile(EXPECTED, (7, 1))).mean() < 32


@pytest.mark.parametrize("rgb", [BLACK, BLACK[:1, :1], FRAMES[0][:1], FRAMES[0][:, :2]])
def test_a_flat_or_tiny_picture_is_no_error(rgb):
    assert len(hashes_of([rgb])) == ENTRY.itemsize


def test_a_scan_blocks_an_altered_copy_of_what_was_judged(tmp_path):
    original = write_clip(tmp_path / "original.mp4", FRAMES, 12)
    write_clip(tmp_path / "copy.mkv", [rgb[:, ::-1] for rgb in padded(0)[7:]], 12, crf=30)
    write_clip(tmp_path / "other.mp4", shot(5, 3, fps=12), 12)
    (judged,) = records(vidfilter("scan", original, "--format", "jsonl"))
    vidfilter("verdict", "explicit", original)
    found = records(vidfilter("scan", tmp_path, "--format", "jsonl"))
    copies = [(one["path"], one["decision"], one["copy_of"]) for one in found if one["copy_of"]]
    assert copies == [(str(tmp_path / "copy.mkv"), "block", judged["sha256"])]
