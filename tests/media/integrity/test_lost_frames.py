"""Every packet is accounted for, and no honest file is called damaged."""

import struct

import av
import cv2
import numpy as np
import pytest

from clips import numbered_shots, remux, write_clip
from sources import source_at
from vidfilter.errors import UnreadableError
from vidfilter.media.fast_keyframes import FastReader
from vidfilter.media.keyframes import FullReadRequired, KeyframeReader

X265 = "log-level=none:pools=none:frame-threads=1:keyint=12:scenecut=0:bframes=3:b-adapt=0"
HEVC = {"codec": "libx265", "preset": "ultrafast", "x265-params": X265}
OPEN_GOP = {
    "hevc": HEVC,
    "h264": {"g": 12, "x264-params": "open-gop=1:b-adapt=0:scenecut=0:bframes=3"},
    "mpeg2": {"codec": "mpeg2video", "g": 12, "bf": 2},
    "mpeg4": {"codec": "mpeg4", "g": 12, "bf": 2},
}
CODECS = OPEN_GOP | {
    "vp8": {"codec": "libvpx", "deadline": "realtime", "g": 12},
    "vp9": {"codec": "libvpx-vp9", "deadline": "realtime", "g": 12},
    "av1": {"codec": "libsvtav1", "preset": 12, "g": 12, "b": 0},
}


def noisy(count):
    noise = np.random.default_rng(0).integers(0, 40, (count, 64, 96, 3), np.uint8)
    return map(cv2.add, numbered_shots([count], 0, 96, 64), noise)


def read(path):
    reader = KeyframeReader(source_at(path))
    list(reader)
    return reader.frames, reader.damage


def key_frame_offsets(path):
    data = path.read_bytes()
    with av.open(str(path)) as container:
        return [data.index(bytes(p), p.pos) for p in container.demux() if p.is_keyframe]


def flipped(path, offset, bit):
    data = bytearray(path.read_bytes())
    data[offset + bit // 8] ^= 0x80 >> bit % 8
    (copy := path.with_stem("flipped")).write_bytes(data)
    return copy


def cut_at_second_key_frame(packets):
    return packets[[n for n, packet in enumerate(packets) if packet.is_keyframe][1] :]


@pytest.mark.parametrize("codec", CODECS)
def test_no_flipped_header_bit_loses_a_frame_silently(tmp_path, codec):
    path = write_clip(tmp_path / "a.mkv", noisy(26), **CODECS[codec])
    assert read(path) == (26, None)
    offset, losses = key_frame_offsets(path)[1], 0
    first = 0 if codec in ("vp8", "vp9", "av1") else 16 if "mpeg" in codec else 32
    for bit in range(first, first + 24):
        try:
            frames, damage = read(flipped(path, offset, bit))
        except UnreadableError:
            continue
        assert frames >= 26 or damage, bit
        losses += frames < 26
    assert losses or codec in ("h264", "mpeg2", "mpeg4")  # these begin with spare headers


@pytest.mark.parametrize("codec", OPEN_GOP)
def test_the_leading_frames_of_an_open_gop_are_no_damage(tmp_path, codec):
    whole = write_clip(tmp_path / "a.mkv", noisy(36), **OPEN_GOP[codec])
    frames, damage = read(remux(whole, tmp_path / "b.mkv", cut_at_second_key_frame))
    assert (frames, damage) == (24, None)


def test_frames_that_an_edit_list_hides_are_no_damage(tmp_path):
    def start_late(packets):
        for packet in packets:
            shift = int(0.2 / packet.time_base)
            packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
        return packets

    whole = write_clip(tmp_path / "a.mp4", noisy(20), **HEVC)
    assert read(remux(whole, tmp_path / "b.mp4", start_late)) == (15, None)


def test_a_lone_alt_ref_frame_is_no_damage_unless_it_leaves_a_gap(tmp_path):
    def hide_one(packets, *, close_gap):
        hidden = av.Packet(bytes([bytes(packets[5])[0] & ~0x10]) + bytes(packets[5])[1:])
        hidden.time_base = packets[5].time_base
        hidden.pts = hidden.dts = packets[5 + close_gap].pts
        return [*packets[:5], hidden, *packets[6:]]

    whole = write_clip(tmp_path / "a.webm", noisy(10), **CODECS["vp8"])
    honest = remux(whole, tmp_path / "b.webm", lambda p: hide_one(p, close_gap=True))
    damaged = remux(whole, tmp_path / "c.webm", lambda p: hide_one(p, close_gap=False))
    assert read(honest) == (9, None)
    assert read(damaged) == (9, "some frames cannot be decoded, from 0:00")


def test_a_fast_scan_notices_a_bad_header_in_a_frame_that_it_skips(tmp_path):
    path = write_clip(tmp_path / "a.mp4", noisy(150), **HEVC)
    assert [picture.time_s for picture in FastReader(source_at(path))][:2] == [0, 1.44]
    with pytest.raises(FullReadRequired):
        list(FastReader(source_at(flipped(path, key_frame_offsets(path)[1], 50))))


@pytest.mark.parametrize("declared_by", ["sidx", "mehd"])
def test_a_fragmented_mp4_cut_between_fragments_is_partial(tmp_path, declared_by):
    flags = "dash+global_sidx" if declared_by == "sidx" else "frag_keyframe+empty_moov"
    path = write_clip(tmp_path / "a.mp4", noisy(60), g=20, muxing={"movflags": flags})
    data = bytearray(path.read_bytes())
    if declared_by == "mehd":  # FFmpeg writes none
        for parent in (b"moov", b"mvex"):
            at = data.index(parent) - 4
            data[at : at + 4] = (int.from_bytes(data[at : at + 4]) + 16).to_bytes(4)
        data[at + 8 : at + 8] = struct.pack(">I4sII", 16, b"mehd", 0, 2400)
        while (at := data.find(b"tfhd", at + 1)) > 0:
            data[at + 12 : at + 20] = (int.from_bytes(data[at + 12 : at + 20]) + 16).to_bytes(8)
        del data[data.rindex(b"mfra") - 4 :]
    path.write_bytes(data)
    assert read(path) == (60, None)
    path.write_bytes(data[: data.rindex(b"moof") - 4])
    assert read(path) == (40, "the file is cut short, or has a hole")
    with pytest.raises(FullReadRequired):
        list(FastReader(source_at(path)))


@pytest.mark.parametrize("name", ["a.ts", "a.m2ts", "a.flv"])
def test_zeros_after_a_whole_recording_are_padding(tmp_path, name):
    whole = write_clip(tmp_path / name, noisy(30)).read_bytes()
    for zeros in (1, 188, 1_200_000):
        (tmp_path / name).write_bytes(whole + bytes(zeros))
        assert read(tmp_path / name) == (30, None)
    (tmp_path / name).write_bytes(whole + bytes(100_000) + b"\xaa" * 1000)
    assert read(tmp_path / name)[1]


def test_the_frames_before_an_intra_refresh_is_complete_are_no_damage(tmp_path):
    settings = {"x264-params": "intra-refresh=1:keyint=12:scenecut=0"}
    whole = write_clip(tmp_path / "a.mkv", noisy(60), **settings)
    frames, damage = read(remux(whole, tmp_path / "b.mkv", cut_at_second_key_frame))
    assert 36 <= frames < 48
    assert damage is None


@pytest.mark.parametrize("name", ["a.ivf", "a.nut"])
def test_whole_packets_that_are_zeroed_are_a_hole(tmp_path, name):
    path = write_clip(tmp_path / name, noisy(40), **CODECS["vp8"])
    assert read(path) == (40, None)
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    data = bytearray(path.read_bytes())
    data[starts[15] : starts[30]] = bytes(starts[30] - starts[15])
    path.write_bytes(data)
    assert read(path)[1]


def test_a_wmv_whose_last_packets_are_zeros_is_partial(tmp_path):
    path = write_clip(tmp_path / "a.wmv", noisy(60), codec="wmv2")
    with av.open(str(path)) as container:
        end = max(packet.pos for packet in container.demux() if packet.size)
    data = path.read_bytes()
    path.write_bytes(data[:end].ljust(len(data), b"\0"))
    assert read(path)[1] == "the file is cut short, or has a hole"


def test_an_swf_cut_between_frames_is_partial(tmp_path):
    path = write_clip(tmp_path / "a.swf", noisy(20), codec="flv")
    assert read(path) == (20, None)
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    path.write_bytes(path.read_bytes()[: starts[10]])
    assert read(path) == (10, "the file is cut short, or has a hole")
