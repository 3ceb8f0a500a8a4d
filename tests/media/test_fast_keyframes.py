import pytest

from clips import number_on, numbered_shots, write_clip
from sources import source_at
from vidfilter import scan_video
from vidfilter.media.fast_keyframes import FastReader


def clip(path, seconds, key_every_s, **settings):
    frames = numbered_shots([seconds * 5], 0, 160, 90)
    return write_clip(path, frames, fps=5, g=key_every_s * 5, sc_threshold=0, **settings)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_dense_key_frames_are_thinned_and_cover_the_whole_video(tmp_path, name):
    pictures = list(FastReader(source_at(clip(tmp_path / name, 40, 2))))
    times = [0, 6, 12, 18, 24, 30, 36]
    assert [p.time_s for p in pictures] == [p.start_s for p in pictures] == times
    assert [p.end_s for p in pictures] == [*times[1:], 40]
    assert [number_on(p.rgb) / 5 for p in pictures] == times


def test_a_key_frame_that_opens_a_long_shot_is_kept(tmp_path):
    frames = numbered_shots([10, 22, 6, 6, 6, 50, 50, 10], 0, 160, 90)
    path = write_clip(tmp_path / "a.mp4", frames, fps=5, keyint_min=1, sc_threshold=80)
    assert [picture.time_s for picture in FastReader(source_at(path))] == [0, 2, 7.6, 10, 20, 30]


def test_the_result_says_that_it_was_fast(tmp_path):
    result = scan_video(clip(tmp_path / "a.mp4", 30, 10), fast=True)
    assert (result.fast, result.frames, result.duration_s) == (True, 3, 30)
    assert [keyframe.frame for keyframe in result.keyframes] == [None] * 3


@pytest.mark.parametrize(("seconds", "key_every_s"), [(8, 5), (60, 20)])
def test_key_frames_too_few_or_too_far_apart_mean_a_full_read(tmp_path, seconds, key_every_s):
    result = scan_video(clip(tmp_path / "a.mp4", seconds, key_every_s), fast=True)
    assert (result.fast, result.frames) == (False, seconds * 5)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_damage_means_a_full_read(tmp_path, name):
    path = clip(tmp_path / name, 60, 2)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = bytes(2000)
    path.write_bytes(data)
    result = scan_video(path, fast=True)
    assert (result.fast, result.status) == (False, "partial")
