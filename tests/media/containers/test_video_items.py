"""Whatever a media file holds besides its own picture is found, and comes out whole."""

import gzip
import random
from contextlib import suppress

import av
import numpy as np
import pytest

from part_files import (
    PICTURES,
    SOUNDS,
    VIDEOS,
    add_cover,
    box,
    clip,
    contents,
    frames_of,
    holds,
    picture,
    read,
    sound,
    together,
)
from picture_files import photo, shows
from vidfilter import scan_video
from vidfilter.errors import UnreadableError
from vidfilter.media.fast_keyframes import FastReader


def test_ordinary_files_hold_no_items(samples, saved):
    for name, data in samples.items():
        assert name == "zip" or not holds(saved(data)), name
        assert name not in VIDEOS or not read(saved(data)).holds_items, name
    formats = [read(saved(samples[name])).format for name in ("mp4", "mkv", "ts", "avi")]
    assert formats == ["MP4 video", "Matroska video", "MPEG-TS video", "AVI video"]


@pytest.mark.parametrize("host", [*VIDEOS, *PICTURES, *SOUNDS])
def test_an_appended_file_comes_out_as_it_went_in(samples, saved, parts, host):
    for guest in ["mp4", "mkv", "ts", "flv", "avi", "wmv", "jpeg", "png", "gif", "webp", "zip"]:
        if (guest == "ts" and host in ("ts", "m2ts", *SOUNDS)) or guest == host == "flv":
            continue
        path = saved(samples[host] + samples[guest])
        if host in VIDEOS:
            reader = read(path)
            assert (reader.frames, reader.damage, reader.holds_items) == (30, None, True), guest
        assert holds(path), guest
        assert contents(parts(path)) == [samples[guest]], guest


@pytest.mark.parametrize("at_end", [False, True])
def test_a_picture_is_found_after_a_gif_with_a_zero_between_blocks(samples, saved, parts, at_end):
    gif = samples["gif"]
    place = len(gif) - 1 if at_end else 13 + (6 << (gif[10] & 7))
    path = saved(gif[:place] + b"\0" + gif[place:] + samples["jpeg"])
    assert contents(parts(path)) == [samples["jpeg"]]


@pytest.mark.parametrize(
    ("host", "guest"), [("ts", "ts"), ("m2ts", "ts"), ("flv", "flv"), ("mp3", "ts")]
)
def test_a_video_that_ffmpeg_may_read_on_into_is_read_once(samples, saved, parts, host, guest):
    path = saved(samples[host] + samples[guest])
    frames = sum(read(member).frames for member in parts(path))
    with suppress(UnreadableError):
        frames += read(path).frames
    assert frames == (60 if host in VIDEOS else 30)


@pytest.mark.parametrize("host", ["jpeg", "mp3"])
def test_a_compressed_file_that_does_not_follow_at_once(samples, saved, parts, host):
    packed = gzip.compress(samples["mp4"], mtime=0)
    assert contents(parts(saved(samples[host] + b"\r\n" + packed))) == [packed]


def test_many_joined_files_are_items_side_by_side(samples, saved, parts):
    guests = [samples[name] for name in ["mp4", "ts", "png", "mkv", "bmp", "avi", "flv", "mp4"] * 2]
    members = parts(saved(samples["mp4"] + b"".join(guests)))
    assert contents(members) == guests
    assert members[0].name == f"appended at byte {len(samples['mp4'])}"


@pytest.mark.parametrize("kind", [b"free", b"skip", b"uuid", b"mdat"])
def test_files_in_boxes_that_players_skip(samples, saved, parts, kind):
    guests = [samples["mp4"], samples["jpeg"]]
    path = saved(samples["mp4"] + box(kind, bytes(16) + bytes(99).join(guests)))
    assert (read(path).damage, read(path).holds_items) == (None, True)
    assert contents(parts(path)) == guests


def test_a_video_in_the_slack_after_the_last_frame(samples, saved, parts):
    host, guest = samples["mp4"], samples["mkv"]
    start, end = host.index(b"mdat") - 4, host.rindex(b"moov") - 4
    path = saved(host[:start] + box(b"mdat", host[start + 8 : end] + guest) + host[end:])
    assert read(path).holds_items
    assert contents(parts(path)) == [guest]


def test_unexplained_data_beside_an_appended_video_is_still_damage(samples, saved):
    reader = read(saved(samples["mp4"] + samples["mkv"] + b"\xaa" * 100_000))
    assert reader.holds_items
    assert "not part of its video" in reader.damage


def test_a_scan_reads_an_appended_video_or_says_that_it_could_not(samples, saved):
    whole = scan_video(saved(samples["mp4"] + samples["mkv"]))
    assert (whole.status, whole.frames) == ("ok", 30)
    assert scan_video(saved(samples["mp4"] + samples["mp4"][:3000])).status == "partial"


@pytest.mark.parametrize("name", ["mp3", "flac", "mp4"])
def test_the_cover_of_a_sound_file_comes_out_once(tmp_path, parts, name):
    path = sound(tmp_path / f"a.{name}", cover=True)
    assert holds(path)
    assert [(member.name, member.is_cover) for member in parts(path)] == [("cover", True)]
    assert contents(parts(path)) == [picture("jpeg", 7)]


def test_a_fast_read_notices_a_cover(tmp_path, parts):
    path = together(tmp_path / "b.mp4", [clip(tmp_path / "a.mp4", 100)], lambda c: [add_cover(c)])
    reader = read(path, FastReader)
    assert (reader.holds_items, reader.format) == (True, "MP4 video")
    assert contents(parts(path)) == [picture("jpeg", 7)]


def test_attachments_but_not_fonts(tmp_path, samples, parts):
    files = {"a.ttf": b"\0\1\0\0" + samples["png"]}

    def attach(container):
        for name, data in files.items():
            container.add_attachment(name, "font/ttf", data)
        return []

    own = clip(tmp_path / "a.mkv")
    assert not read(together(tmp_path / "b.mkv", [own], attach)).holds_items
    files["../b.ttf"] = samples["mp4"]
    members = parts(together(tmp_path / "b.mkv", [own], attach))
    assert ([m.name for m in members], contents(members)) == (["../b.ttf"], [samples["mp4"]])


@pytest.mark.parametrize("name", ["mkv", "mp4", "ts", "avi", "wmv", "vob"])
def test_further_tracks_come_out_with_every_pixel(tmp_path, parts, name):
    settings = {"codec": "mpeg2video", "bf": 2} if name == "vob" else {}
    clips = [clip(tmp_path / f"{seed}.{name}", seed=seed, **settings) for seed in range(3)]
    path = together(tmp_path / f"all.{name}", clips)
    assert (read(path).damage, read(path).holds_items) == (None, True)
    members = parts(path)
    assert len({member.sha256 for member in members}) == 2
    shown = ({1, 2, 3} - {int(member.name.removeprefix("track ")) for member in members}).pop()
    assert [frames_of(m) for m in members] == [
        frames_of(one) for one in clips if one != clips[shown - 1]
    ]
    for reader in (read(member) for member in members):
        assert (reader.damage, reader.holds_items) == (None, False)
        assert reader.duration_s == pytest.approx(1.2, abs=0.1)


@pytest.mark.parametrize("name", ["mkv", "mp4", "ts", "avi"])
def test_a_further_track_shows_its_damage(tmp_path, parts, name):
    clips = [clip(tmp_path / f"{seed}.{name}", 60, seed) for seed in range(2)]
    data = (path := together(tmp_path / f"all.{name}", clips)).read_bytes()
    start, stop = len(data) * 4 // 10, len(data) * 6 // 10
    path.write_bytes(data[:start] + bytes(stop - start) + data[stop:])
    (member,) = parts(path)
    assert member.failure or read(member).damage


def test_a_depth_track_is_no_item(tmp_path, saved):
    clips = [clip(tmp_path / f"{seed}.mp4", seed=seed) for seed in range(2)]
    before, _, after = together(tmp_path / "all.mp4", clips).read_bytes().rpartition(b"\0vide")
    assert not read(saved(before + b"\0auxv" + after)).holds_items


def test_a_recording_in_the_middle_under_another_stream_number(tmp_path, saved, parts):
    long = clip(tmp_path / "a.ts", 200, muxing={"muxrate": "6000000"}).read_bytes()
    short = clip(tmp_path / "b.ts", 3, 1, muxing={"mpegts_start_pid": "900"})
    path = saved(long + short.read_bytes() + long)
    assert read(path).holds_items
    assert [frames_of(member) for member in parts(path)] == [frames_of(short)]


def test_too_many_items_are_refused(tmp_path, samples, saved, parts):
    path = together(tmp_path / "b.mkv", [clip(tmp_path / "a.mkv", 1)] * 70)
    assert [bool(member.failure) for member in parts(path)] == [False] * 64 + [True]


@pytest.mark.parametrize(
    ("name", "codec", "layout"), [("webm", "libvpx-vp9", "yuva420p"), ("mov", "qtrle", "argb")]
)
@pytest.mark.parametrize("level", [0, 255])
def test_a_picture_that_lies_in_a_videos_transparency(tmp_path, parts, name, codec, layout, level):
    grey = photo(1, 96, 64)[..., 0]
    rgba = np.dstack([np.full((64, 96, 3), level, np.uint8), grey if level else 255 - grey])
    with av.open(str(path := tmp_path / f"a.{name}"), "w") as container:
        stream = container.add_stream(codec, 10, width=96, height=64, pix_fmt=layout)
        for frame in (*(av.VideoFrame.from_ndarray(rgba, "rgba") for _ in range(3)), None):
            container.mux(stream.encode(frame))
    (member,) = parts(path)
    assert (member.name, holds(path), read(member).damage) == (
        "track 1 with transparency",
        True,
        None,
    )
    shown = np.frombuffer(frames_of(member)[0], np.uint8).reshape(64, 96, 3)
    assert shows(shown[..., 1], grey)


def test_mangled_files_raise_nothing_else(tmp_path, samples, saved, parts):
    chance, pool = random.Random(0), list(samples.values())
    for name in ("mkv", "mp4", "ts", "avi"):
        pool += [
            together(tmp_path / f"b.{name}", [clip(tmp_path / f"a.{name}", 5)] * 2).read_bytes()
        ]
    unpacked = 0
    for _ in range(150):
        pieces = [bytearray(chance.choice(pool)) for _ in range(3)]
        for piece in pieces:
            for _ in range(chance.randrange(6)):
                at = chance.randrange(min(chance.choice([40, 600, len(piece)]), len(piece)))
                piece[at : at + 4] = chance.choice([bytes(4), b"\xff" * 4, chance.randbytes(4)])
            del piece[chance.choice([len(piece), chance.randrange(len(piece))]) :]
        if holds(path := saved(b"".join(pieces))):
            with suppress(UnreadableError):
                unpacked += len(parts(path))
    assert unpacked > 100


def test_a_jpeg_2000_is_not_taken_for_an_appended_mp4(samples, saved, parts):
    jp2 = picture("jpeg2000")
    assert not holds(saved(jp2))
    assert contents(parts(saved(jp2 + samples["png"]))) == [samples["png"]]
    assert contents(parts(saved(samples["png"] + jp2))) == [jp2]
