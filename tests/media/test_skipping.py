import av
import cv2
import numpy as np
import pytest
from skimage import data

from clips import number_on, numbered_shots, remux, write_clip
from sources import source_at
from vidfilter import load_model, scan_video
from vidfilter.media import skipping
from vidfilter.media.decoding import Decoder
from vidfilter.media.demuxing import Demuxer
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.media.video import open_video
from vidfilter.results import ReadSettings
from vidfilter.scan.needs import Needs
from vidfilter.scan.read import read_source

FIXED = "b-adapt=0:scenecut=0:bframes=3"
H264 = {"x264-params": FIXED}
HEVC = {"codec": "libx265", "preset": "ultrafast", "x265-params": "log-level=none:pools=none"}


@pytest.fixture
def small_counts_as_large(monkeypatch):
    monkeypatch.setattr(skipping, "_LEAST_PIXELS", 0)


def decoded(path, *, skip, threads=1):
    with open_video(source_at(path), threads=threads) as video:
        decoder = Decoder(video, skip=skip)
        frames = {
            (one.number, one.time_s): one.frame.to_ndarray().tobytes()
            for one in decoder.frames(Demuxer(video))
        }
    return frames, (decoder.count, decoder.end_s, decoder.damage)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", H264),
        ("a.mkv", H264),
        ("a.ts", H264),
        ("a.mp4", HEVC),
        ("a.mp4", {"x264-params": "b-adapt=0:bframes=16:b-pyramid=none"}),
        ("a.mp4", {"x264-params": f"{FIXED}:open-gop=1:keyint=16"}),
    ],
)
def test_decoded_frames_and_counts_are_those_of_a_full_decode(
    tmp_path, small_counts_as_large, name, settings, threads
):
    path = write_clip(tmp_path / name, numbered_shots([41, 30]), **settings)
    (some, totals), (every, exact) = (decoded(path, skip=s, threads=threads) for s in (True, False))
    assert totals == exact == (71, pytest.approx(2.84), None)
    assert some.items() <= every.items() and len(some) < 65
    assert np.diff([time_s for _, time_s in some]).max() - 0.04 <= 0.15
    assert some == decoded(path, skip=True)[0]


def test_joined_recordings_are_counted_alike(tmp_path, small_counts_as_large):
    part = write_clip(tmp_path / "a.ts", numbered_shots([30]), **H264).read_bytes()
    (tmp_path / "a.ts").write_bytes(part * 3)
    (some, totals), (every, exact) = (decoded(tmp_path / "a.ts", skip=s) for s in (True, False))
    assert totals == exact
    assert some.items() < every.items()


@pytest.mark.parametrize(
    ("name", "settings"), [("a.avi", H264), ("a.mp4", {"x264-params": f"{FIXED}:interlaced=1"})]
)
def test_all_is_decoded_where_frames_could_not_be_counted(
    tmp_path, small_counts_as_large, name, settings
):
    path = write_clip(tmp_path / name, numbered_shots([20]), **settings)
    assert len(decoded(path, skip=True)[0]) == 20


def test_all_of_a_small_video_is_decoded(tmp_path):
    assert len(decoded(write_clip(tmp_path / "a.mp4", numbered_shots([20])), skip=True)[0]) == 20


def test_cuts_and_keyframes_keep_their_places(tmp_path, small_counts_as_large):
    lengths = [25, 26, 27, 28]  # so that a cut falls on each place in the pattern
    path = write_clip(tmp_path / "a.mp4", numbered_shots(lengths), **H264)
    keyframes = list(KeyframeReader(source_at(path), skip=True))
    starts = np.cumsum([0, *lengths[:-1]]) / 25
    assert [one.start_s for one in keyframes] == pytest.approx(starts, abs=0.15)
    assert [one.frame for one in keyframes] == [number_on(one.rgb) for one in keyframes]


def test_a_cut_amid_fast_motion_is_kept(real_data, tmp_path, small_counts_as_large):
    with av.open(str(real_data / "films" / "bikes.mp4")) as container:
        frames = (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))
        path = write_clip(tmp_path / "a.mp4", frames, **H264)
    starts = [25 * one.start_s for one in KeyframeReader(source_at(path), skip=True)]
    assert starts == pytest.approx([0, 30, 76, 137, 187, 242], abs=3)


@pytest.mark.parametrize("settings", [H264, HEVC])
@pytest.mark.parametrize("fault", ["lost", "zeros", "header"])
@pytest.mark.parametrize("at", [5, 6, 7])  # a P frame, and B frames with and without dependants
def test_damage_shows_as_in_a_full_decode(tmp_path, monkeypatch, settings, fault, at):
    def damaged(packets):
        content = bytearray(bytes(packets[at]))
        if fault == "lost":
            return packets[:at] + packets[at + 1 :]
        span = slice(8, None) if fault == "zeros" else slice(0, 4)
        content[span] = (b"\0" if fault == "zeros" else b"\x7f") * len(content[span])
        packets[at].update(bytes(content))
        return packets

    whole = write_clip(tmp_path / "a.mp4", numbered_shots([24]), **settings)
    path, found = remux(whole, tmp_path / "b.mp4", damaged), []
    for pixels in (0, 10**9):
        monkeypatch.setattr(skipping, "_LEAST_PIXELS", pixels)
        found.append(read_alone(path))
    assert found[0] == found[1]
    assert fault != "header" or found[0][0] == "partial"


def test_a_recording_that_ends_inside_a_small_packet_is_partial(tmp_path, small_counts_as_large):
    def halved(packets):
        return [*packets[:7], cut_short(packets[7])]

    def cut_short(packet):
        short = av.Packet(bytes(packet)[: packet.size // 2])
        short.pts, short.dts, short.time_base = packet.pts, packet.dts, packet.time_base
        return short

    whole = write_clip(tmp_path / "a.ts", numbered_shots([24]), **H264)
    assert read_alone(remux(whole, tmp_path / "b.ts", halved))[0] == "partial"


def read_alone(path):
    analysis = read_source(source_at(path), Needs(), ReadSettings())
    return analysis.status, analysis.message, analysis.frames


@pytest.mark.parametrize(
    ("shown", "grain"), [([18], 0), (range(2, 48, 4), 0), (range(2, 48, 4), 12)]
)
def test_a_face_is_found_in_frames_that_none_depends_on(tmp_path, shown, grain):
    """Its packets are under half a key frame's size. Amid grain they are the smallest of all."""
    size, random = (1280, 720), np.random.default_rng(0)
    face = cv2.resize(cv2.resize(data.astronaut()[:260, 20:480], (160, 90)), size)
    backdrop = cv2.resize(np.dstack([np.tile(data.gravel(), (1, 2))] * 3), size)

    def frames():
        for number in range(49):
            noise = random.integers(0, grain + 1, (360, 640, 1), np.uint8).repeat(3, axis=2)
            yield face if number in shown else cv2.add(backdrop, cv2.resize(noise, size))

    settings = {"x264-params": f"{FIXED}:b-pyramid=none", "preset": "superfast"}
    path = write_clip(tmp_path / "a.mp4", frames(), **settings)
    with av.open(str(path)) as container:
        sizes = {packet.pts: packet.size for packet in container.demux(video=0) if packet.size}
    assert 2 * sizes[sorted(sizes)[18]] < sizes[0]
    result = scan_video(path, load_model(parts="FACE_FEMALE,FACE_MALE"))
    assert (result.status, result.frames) == ("ok", 49)
    assert result.peak > 0.5
