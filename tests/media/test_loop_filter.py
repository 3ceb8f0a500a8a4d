import cv2
import numpy as np
import pytest

from clips import numbered_shots, write_clip
from sources import source_at
from vidfilter.media import decoding
from vidfilter.media.keyframes import KeyframeReader

HEVC = {"codec": "libx265", "preset": "ultrafast", "x265-params": "log-level=none:pools=none"}


def read_both_ways(path, monkeypatch):
    """What a scan reads, and what it would read with the loop filter."""
    for _ in range(2):
        reader = KeyframeReader(source_at(path))
        keyframes = list(reader)
        yield (reader.frames, reader.damage, [k[:5] for k in keyframes]), keyframes[-1].rgb
        monkeypatch.setattr(decoding, "_UNFILTERED_PIXELS", {})


@pytest.mark.parametrize(
    ("size", "settings"), [((1280, 720), {"crf": 32, "preset": "superfast"}), ((1440, 1080), HEVC)]
)
def test_large_video_gives_the_same_cuts_unfiltered(tmp_path, monkeypatch, size, settings):
    path = write_clip(tmp_path / "a.mp4", numbered_shots([6, 6], 0, *size), **settings)
    (found, rgb), (exact, exact_rgb) = read_both_ways(path, monkeypatch)
    assert found == exact
    assert (found[:2], len(found[2])) == ((12, None), 2)
    assert 35 < cv2.PSNR(rgb, exact_rgb) < 100


def test_large_video_shows_the_same_damage_unfiltered(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mp4", numbered_shots([6], 0, 1280, 720), preset="superfast")
    data = bytearray(path.read_bytes())
    data[3000:3200] = np.random.default_rng(0).bytes(200)  # inside the first frame
    path.write_bytes(data)
    (found, _), (exact, _) = read_both_ways(path, monkeypatch)
    assert found == exact
    assert "cannot be decoded" in found[1]


def test_small_video_keeps_the_filter(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mp4", numbered_shots([6], 0, 640, 360), crf=32)
    (_, rgb), (_, exact_rgb) = read_both_ways(path, monkeypatch)
    assert np.array_equal(rgb, exact_rgb)
