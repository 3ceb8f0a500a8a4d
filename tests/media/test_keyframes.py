import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenedetect import AdaptiveDetector, FrameTimecode

from clips import number_on, numbered_shots, scene, write_clip
from sources import source_at
from vidfilter.media import decoding, middle_frame, shots
from vidfilter.media.decoding import TimedFrame
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.media.playback import frames_from

SHOTS = [50, 10, 61, 40]
MIDDLES = [25, 55, 90, 141]
STARTS = [0, 2.0, 2.4, 4.84]


def spans(pictures):
    return [(p.shot, round(p.start_s, 2), round(p.end_s, 2), p.frame) for p in pictures]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {}),
        ("a.mkv", {}),
        ("a.flv", {}),
        ("b_frames.avi", {"bf": 2}),
        ("late.ts", {"muxing": {"output_ts_offset": "3600"}}),
        ("bare.h264", {}),
        ("a.mpg", {"codec": "mpeg2video", "bf": 2}),
        ("live.webm", {"codec": "libvpx", "deadline": "realtime", "muxing": {"live": "1"}}),
        ("deep.mkv", {"codec": "ffv1", "pix_fmt": "yuv422p10le"}),
    ],
)
def test_every_format_gives_the_same_cuts_middles_and_playback(tmp_path, name, settings):
    path = write_clip(tmp_path / name, numbered_shots(SHOTS), g=30, **settings)
    reader = KeyframeReader(source_at(path))
    pictures = list(reader)
    assert (reader.frames, reader.damage) == (161, None)
    assert reader.duration_s == pytest.approx(6.44, abs=0.002)
    assert [p.start_s for p in pictures] == pytest.approx(STARTS, abs=0.002)
    assert [p.frame for p in pictures] == [number_on(p.rgb) for p in pictures] == MIDDLES
    for start_s, number in [(0, 0), (1.0, 25), (4.41, 110), (99, 160)]:
        time_s, rgb = next(frames_from(source_at(path), start_s, long_side=160))
        assert (number_on(rgb), rgb.shape) == (number, (90, 160, 3))
        assert time_s == pytest.approx(number / 25, abs=0.002)


def test_threads_change_nothing(tmp_path):
    path = write_clip(tmp_path / "a.mkv", numbered_shots(SHOTS))
    alone, together = (
        list(KeyframeReader(source_at(path))),
        list(KeyframeReader(source_at(path), threads=3)),
    )
    assert spans(alone) == spans(together)
    assert all(np.array_equal(a.rgb, b.rgb) for a, b in zip(alone, together, strict=True))


def test_a_long_shot_is_judged_in_pieces_unless_told_not_to(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered_shots([130, 20]))
    assert spans(KeyframeReader(source_at(path), max_shot=2)) == [
        *[(0, 0, 2, 25), (0, 2, 4, 75), (0, 4, 5.2, 115)],
        (1, 5.2, 6, 140),
    ]
    assert spans(KeyframeReader(source_at(path), max_shot=0)) == [(0, 0, 5.2, 65), (1, 5.2, 6, 140)]


def test_one_frame_is_one_shot(tmp_path):
    assert spans(KeyframeReader(source_at(write_clip(tmp_path / "a.mp4", [scene(1)])))) == [
        (0, 0, 0.04, 0)
    ]


def test_each_slide_is_a_shot(tmp_path):
    path = write_clip(tmp_path / "a.mp4", map(scene, range(5)), fps=1)
    assert spans(KeyframeReader(source_at(path))) == [(n, n, n + 1, n) for n in range(5)]


def test_a_variable_frame_rate_keeps_real_times(tmp_path):
    times = [*range(50), *range(50, 150, 5)]
    path = write_clip(tmp_path / "a.mkv", numbered_shots([50, 20]), times=times)
    assert [(p.start_s, p.time_s, p.frame) for p in KeyframeReader(source_at(path))] == [
        (0, 1.0, 25),
        (2.0, 3.8, 59),
    ]


def test_joined_recordings_of_two_sizes_keep_time_rising(tmp_path):
    first = write_clip(tmp_path / "1.ts", numbered_shots([50]), bf=0)
    second = write_clip(tmp_path / "2.ts", numbered_shots([25, 25], 1, 640, 360), bf=0)
    (tmp_path / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    pictures = list(KeyframeReader(source_at(tmp_path / "a.ts")))
    assert spans(pictures) == [(0, 0, 2, 25), (1, 2, 3, 62), (2, 3, 4, 87)]
    assert number_on(next(frames_from(source_at(tmp_path / "a.ts"), 3.2, long_side=160))[1]) == 30


@given(st.integers(0, 1000))
def test_the_quick_detector_measures_what_pyscenedetect_does(seed):
    quick, stock = shots.CutDetector(), AdaptiveDetector()
    for number, bgr in enumerate(np.random.default_rng(seed).integers(0, 20, (3, 4, 6, 3), "u1")):
        top = bgr.max(axis=2, keepdims=True)
        literal = np.where(top - bgr.min(axis=2, keepdims=True) < 8, top, bgr)
        quick.process_frame(FrameTimecode(number, 25.0), shots.desaturate_near_grey(bgr))
        stock.process_frame(FrameTimecode(number, 25.0), literal)
        assert quick._frame_score == pytest.approx(stock._frame_score)


def test_a_faint_tint_is_not_a_cut(tmp_path):
    tints = [(20, 20, 25)] * 20 + [(25, 20, 20)] * 20
    frames = [np.full((90, 160, 3), tint, np.uint8) for tint in tints]
    assert len(list(KeyframeReader(source_at(write_clip(tmp_path / "a.mp4", frames))))) == 1


def test_frames_past_the_memory_budget_are_shrunk_and_still_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(middle_frame, "_AS_DECODED_BYTES", 2_000_000)
    path = write_clip(tmp_path / "a.mp4", numbered_shots([41], 0, 960, 540))
    (picture,) = KeyframeReader(source_at(path))
    assert (picture.frame, number_on(picture.rgb), picture.rgb.shape) == (20, 20, (180, 320, 3))


def test_an_endless_shot_holds_few_frames_and_stays_near_its_middle():
    frame, span = av.VideoFrame(1920, 1080), middle_frame.MiddleFrameBuffer(0, float("inf"))
    for number in range(90_000):
        span.add(TimedFrame(number, number / 25, frame), lambda _: av.VideoFrame(480, 270))
        assert span._bytes <= middle_frame._HELD_BYTES
    assert abs(span.middle(3600).number - 45_000) <= 90


@given(st.lists(st.integers(1, 400), min_size=1, max_size=80), st.sampled_from([0.5, 2, 1e9]))
def test_the_middle_is_the_frame_on_show_halfway(gaps, longest_s):
    times = (np.cumsum([0, *gaps]) / 100).tolist()
    end_s = next((t for t in times if t >= longest_s), times[-1])
    inside = [t for t in times if t < end_s]
    span, frame = middle_frame.MiddleFrameBuffer(0, longest_s), av.VideoFrame(2, 2)
    for number, time_s in enumerate(inside):
        span.add(TimedFrame(number, time_s, frame), lambda _: frame)
    assert span.middle(end_s).time_s == max(t for t in inside if t <= end_s / 2 + 1e-9)


def test_a_small_video_of_very_many_pixels_is_read_up_to_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "_FREE_PIXELS", 160 * 90 * 10)
    monkeypatch.setattr(decoding, "_PIXELS_PER_BYTE", 0)
    list(
        reader := KeyframeReader(
            source_at(write_clip(tmp_path / "a.mp4", [scene(1, 160, 90)] * 30))
        )
    )
    assert (reader.frames, "over the limit" in reader.damage) == (11, True)
