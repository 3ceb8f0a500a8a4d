"""A file that was not read in full is never clean."""

import os
import struct
import wave
import zlib

import av
import cv2
import numpy as np
import pytest

from clips import numbered_shots, remux, scene, write_clip
from sources import source_at
from vidfilter import scan_video
from vidfilter.media.keyframes import FullReadRequired, KeyframeReader
from vidfilter.media.video import is_media

FORMATS = {
    "a.mp4": {"muxing": {"movflags": "faststart"}},
    "fragments.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mkv": {},
    "a.webm": {"codec": "libvpx", "deadline": "realtime"},
    "a.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "a.ts": {},
    "a.flv": {},
    "a.wmv": {"codec": "wmv2"},
    "a.ogv": {"codec": "libvpx", "deadline": "realtime"},
    "a.mxf": {"codec": "mpeg2video"},
    "a.gif": {"codec": "gif", "pix_fmt": "rgb8"},
}


def truncated(data):
    return data[: len(data) * 65 // 100]


def holed(data):
    start, stop = len(data) * 40 // 100, len(data) * 55 // 100
    return data[:start] + bytes(stop - start) + data[stop:]


def half_downloaded(data):
    return data[: len(data) // 2].ljust(len(data), b"\0")


@pytest.fixture(scope="module", params=FORMATS)
def whole(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / request.param
    noise = np.random.default_rng(0).integers(0, 24, (100, 96, 160, 3), np.uint8)
    frames = map(cv2.add, numbered_shots([50, 50], 0, 160, 96), noise)
    write_clip(path, frames, g=12, **FORMATS[request.param])
    assert scan_video(path).status == "ok"
    return path


@pytest.mark.parametrize("harm", [truncated, holed, half_downloaded])
def test_damage_gives_partial_with_a_cause(whole, harm, tmp_path):
    path = tmp_path / whole.name
    path.write_bytes(harm(whole.read_bytes()))
    result = scan_video(path)
    assert (result.status, result.label) == ("partial", "review")
    assert result.message
    assert 25 < result.frames <= 100
    if path.suffix != ".gif":
        with pytest.raises(FullReadRequired):
            list(KeyframeReader(source_at(path), threads=2))


@pytest.mark.parametrize("codec", ["libx264", "mpeg4", "mpeg2video"])
@pytest.mark.parametrize("damaged", [5, 7, 11, 19])
def test_threads_never_miss_damage_that_the_decoder_conceals(tmp_path, codec, damaged):
    def cut_one(packets):
        whole = packets[damaged]
        cut = packets[damaged] = av.Packet(bytes(whole)[: whole.size * 9 // 10])
        cut.pts, cut.dts, cut.time_base = whole.pts, whole.dts, whole.time_base
        return packets

    noise = np.random.default_rng(0).integers(0, 60, (20, 96, 160, 3), np.uint8)
    frames = map(cv2.add, numbered_shots([20], 0, 160, 96), noise)
    whole = write_clip(tmp_path / "a.ts", frames, codec=codec, g=12, bf=2)
    path = remux(whole, tmp_path / "b.ts", cut_one)
    list(alone := KeyframeReader(source_at(path)))
    assert alone.damage
    for threads in (2, 3, 4, 8) * 2:
        with pytest.raises(FullReadRequired):
            list(KeyframeReader(source_at(path), threads=threads))


@pytest.mark.parametrize("fast", [False, True])
def test_a_wrong_checksum_in_matroska_is_damage_though_every_frame_decodes(tmp_path, fast):
    path = write_clip(tmp_path / "a.mkv", numbered_shots([30, 30, 30], 0, 160, 90), g=10)
    data = bytearray(path.read_bytes())
    assert scan_video(data, fast=fast).status == "ok"
    data[data.index(b"\xbf\x84", data.rindex(b"\x1fC\xb6u")) + 2] ^= 1
    result = scan_video(data, fast=fast)
    assert (result.status, result.message) == ("partial", "damaged: its checksum is wrong")


def test_reading_goes_on_past_a_hole(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered_shots([50] * 6), g=10)
    path.write_bytes(holed(path.read_bytes()))
    assert scan_video(path).keyframes[-1].start_s == pytest.approx(10, abs=0.05)


def test_padding_is_no_damage_but_unexplained_data_is(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered_shots([10]))
    path.write_bytes(path.read_bytes() + struct.pack(">I4s99992x", 100_000, b"free"))
    assert scan_video(path).status == "ok"
    path.write_bytes(path.read_bytes() + b"\xaa" * 100_000)
    assert "not part of its video" in scan_video(path).message


def test_a_pause_in_a_padded_stream_is_no_damage(tmp_path):
    times, muxing = [*range(20), *range(60, 80)], {"muxrate": "2000000"}
    path = write_clip(tmp_path / "a.ts", numbered_shots([40]), times=times, muxing=muxing, bf=0)
    assert scan_video(path).status == "ok"


def test_a_cut_that_opening_reads_past_is_noticed(tmp_path):
    path = write_clip(tmp_path / "a.mkv", numbered_shots([1] * 6), fps=1)
    path.write_bytes(truncated(path.read_bytes()))
    assert scan_video(path).status == "partial"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Some ordinary notes.\n" * 300, "no picture or video"),
        (b"ffconcat version 1.0\nfile real.mp4\n", "no picture or video"),
        (
            b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mp4\n#EXT-X-ENDLIST\n",
            "no picture or video",
        ),
    ],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.txt", "a.m3u8"])
def test_text_and_playlists_fail(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "real.mp4", [scene(1)])
    (tmp_path / name).write_bytes(content)
    result = scan_video(name)
    assert (result.status, result.label, result.score) == ("failed", None, None)
    assert cause in result.message
    assert not is_media(source_at(tmp_path / name))


def test_tables_that_ffmpeg_takes_for_a_bare_stream_are_no_video(tmp_path):
    path = tmp_path / "table"
    path.write_bytes(bytes.fromhex("1eabd8ad0000000080cabcd000000000"))
    with av.open(str(path)) as container:
        assert container.format.name == "h263"
    assert not is_media(source_at(path))


def test_a_lost_index_is_named_and_still_counts_as_a_video(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered_shots([50]))
    path.write_bytes(truncated(path.read_bytes()))
    assert "index is missing" in scan_video(path).message
    assert is_media(source_at(path))


def test_sound_alone_is_no_video(tmp_path):
    with wave.open(str(tmp_path / "a.mp4"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    result = scan_video(tmp_path / "a.mp4")
    assert (result.status, result.label) == ("no_video", None)


def test_the_stream_that_players_show_is_read(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        streams = [container.add_stream("ffv1", rate=25) for _ in range(2)]
        streams[0].disposition, streams[1].disposition = 0, av.stream.Disposition.default
        for stream, height in zip(streams, (320, 160), strict=True):
            stream.codec_context.width, stream.codec_context.height = 320, height
        for stream in streams * 5:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene(1), "rgb24")))
    assert next(iter(KeyframeReader(source_at(tmp_path / "a.mkv")))).rgb.shape == (160, 320, 3)


def test_a_title_that_is_not_utf8_is_no_damage(tmp_path):
    def tag(stream):
        stream.metadata["title"] = "cafX"

    path = write_clip(tmp_path / "a.avi", [scene(1)], codec="mpeg4", prepare=tag)
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert scan_video(path).status == "ok"


def test_a_pipe_and_a_missing_file_fail_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    assert "not a regular file" in scan_video(tmp_path / "a.mp4").message
    assert "No such file" in scan_video(tmp_path / "b.mp4").message


def test_8k_is_read_and_a_far_larger_picture_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "8k.jpg"), scene(1, 8192, 4320))
    assert scan_video(tmp_path / "8k.jpg").status == "ok"
    png = bytearray(cv2.imencode(".png", scene(1))[1].tobytes())
    png[16:24] = struct.pack(">II", 15_000, 15_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    assert "over the limit" in scan_video(tmp_path / "huge.png").message
