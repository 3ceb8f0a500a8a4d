"""Whatever its timestamps say, a video gets keyframes all through."""

import pytest

from clips import number_on, numbered_shots, remux, scene, write_clip
from sources import source_at
from vidfilter.media.fast_keyframes import FastReader
from vidfilter.media.keyframes import FullReadRequired, KeyframeReader
from vidfilter.media.playback import frames_from


@pytest.fixture(scope="module")
def one_shot(tmp_path_factory):
    path = tmp_path_factory.mktemp("clock") / "a.mp4"
    return write_clip(path, numbered_shots([1000], 0, 96, 64), bf=0, g=50, preset="ultrafast")


def retimed(path, target, step_s):
    def retime(packets):
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = round(number * step_s / packet.time_base)
            packet.duration = round(step_s / packet.time_base)
        return packets

    return remux(path, target, retime)


@pytest.mark.parametrize(("name", "step_s"), [("a.mkv", 0), ("a.mkv", 1e-3), ("a.mp4", 1 / 12800)])
def test_a_stuck_clock_gives_way_to_the_frame_rate(one_shot, tmp_path, name, step_s):
    path = retimed(one_shot, tmp_path / name, step_s)
    pictures = list(KeyframeReader(source_at(path)))
    assert len(pictures) == 8
    assert pictures[-1].end_s == pytest.approx(40)
    shown = next(frames_from(source_at(path), pictures[3].time_s, long_side=96))[1]
    assert number_on(shown) == number_on(pictures[3].rgb) == pictures[3].frame
    with pytest.raises(FullReadRequired):
        list(FastReader(source_at(path)))


def test_a_keyframe_stands_for_a_bounded_number_of_frames(one_shot, tmp_path):
    path = retimed(one_shot, tmp_path / "a.mkv", 0.002)
    assert [picture.frame for picture in KeyframeReader(source_at(path))][:3] == [161, 481, 801]
    assert [number_on(picture.rgb) for picture in FastReader(source_at(path))] == list(
        range(0, 1000, 100)
    )


@pytest.mark.parametrize("gap_s", [12, 100])
@pytest.mark.parametrize("name", ["a.ts", "a.mpg"])
def test_slides_keep_their_times_in_mpeg_streams(tmp_path, name, gap_s):
    times = [25 * gap_s * slide for slide in range(5)]
    frames = map(scene, range(5))
    path = write_clip(tmp_path / name, frames, codec="mpeg2video", times=times, g=1)
    assert [p.time_s for p in KeyframeReader(source_at(path))] == [time / 25 for time in times]


def test_a_leap_between_recordings_is_closed(tmp_path):
    times = [*range(10), *range(90_000, 90_010)]
    path = write_clip(tmp_path / "a.ts", numbered_shots([10, 10]), times=times, bf=0)
    assert [picture.end_s for picture in KeyframeReader(source_at(path))] == [0.4, 0.8]
