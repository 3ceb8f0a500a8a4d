"""A watch allows a file at once if it states its length, so no part of one may pass for that."""

import re

import av
import pytest

from archive_samples import pdf, seven_zipped, unpacked, zipped
from clips import numbered_shots, write_clip
from picture_files import encoded, photo, written
from sources import source_at
from vidfilter.results import ReadSettings
from vidfilter.scan.needs import Needs
from vidfilter.scan.read import read_source

VP8 = {"codec": "libvpx", "deadline": "realtime"}
CLUSTERS = {"cluster_time_limit": "500"}
STATED = {
    "a.mkv": {"muxing": CLUSTERS},
    "a.webm": {"muxing": CLUSTERS, **VP8},
    "a.mp4": {"muxing": {"movflags": "faststart"}},
    "index last.mp4": {},
    "a.avi": {"codec": "mpeg4"},
    "a.wmv": {"codec": "wmv2"},
}
OPEN_ENDED = {
    "a.ts": {},
    "fragments.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "first fragment indexed.mp4": {"muxing": {"movflags": "frag_keyframe"}},
    "live.mkv": {"muxing": {"live": "1"}},
    "a.flv": {},
    "a.ogv": VP8,
    "a.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
}
PHOTOS = [photo(seed, 96, 64) for seed in range(3)]
JPEGS = [encoded("JPEG", one) for one in PHOTOS]
_STARTS = rb"\x1f\x43\xb6\x75|\xff\xd8\xff|\xff\xda|....fcTL|ANMF|\x21\xf9\x04|PK[\x01-\x05]|endobj"


def read(path, *, fast=False):
    return read_source(source_at(path), Needs(), ReadSettings(fast=fast, thumbnails=False))


def passes_for_whole(path, *, fast=False):
    analysis = read(path, fast=fast)
    return analysis.status in ("ok", "no_video") and analysis.states_length


def clip(path, settings):
    return write_clip(path, numbered_shots([6, 6], 0, 96, 64), 3, g=3, **settings)


def cuts(data):
    """Before each cluster, frame or member, where a cut shows least, and in between."""
    starts = {found.start() for found in re.finditer(_STARTS, data, re.DOTALL)}
    return (starts | {len(data) * sixth // 6 for sixth in range(6)}) - {0}


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("name", STATED)
def test_a_video_that_lacks_any_frame_does_not_pass_for_whole(tmp_path, name, fast):
    path = clip(tmp_path / name, STATED[name])
    assert (passes_for_whole(path, fast=fast), read(path, fast=fast).fast) == (True, fast)
    with av.open(str(path)) as container:
        frames = {packet.pos for packet in container.demux() if packet.size}
    data = path.read_bytes()
    for cut in cuts(data) | frames | {at - 8 for at in frames}:
        if cut <= max(frames):
            assert not passes_for_whole(written(tmp_path, data[:cut]), fast=fast), cut


def test_matroska_that_is_cut_between_clusters_is_partial(tmp_path):
    data = clip(tmp_path / "a.mkv", STATED["a.mkv"]).read_bytes()
    assert read(written(tmp_path, data[: data.rindex(b"\x1f\x43\xb6\x75")])).status == "partial"


@pytest.mark.parametrize("name", OPEN_ENDED)
def test_a_stream_states_no_length(tmp_path, name):
    analysis = read(clip(tmp_path / name, OPEN_ENDED[name]))
    assert (analysis.status, analysis.states_length) == ("ok", False)


@pytest.mark.filterwarnings("ignore")  # Pillow's, of the damage made here
@pytest.mark.parametrize(
    "kind", ["MPO", "JPEG", "PNG", "GIF", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "JPEG2000", "PPM"]
)
def test_no_part_of_a_picture_passes_for_whole(tmp_path, kind):
    is_single = kind in ("JPEG", "BMP", "JPEG2000", "PPM")
    data = encoded(kind, *PHOTOS[: 1 if is_single else 3], progressive=True)
    assert passes_for_whole(written(tmp_path, data))
    assert not [cut for cut in cuts(data) if passes_for_whole(written(tmp_path, data[:cut]))]


def test_a_row_of_jpegs_may_be_the_start_of_motion_jpeg(tmp_path):
    analysis = read(written(tmp_path, JPEGS[0] + JPEGS[1]))
    assert (analysis.status, analysis.states_length) == ("ok", False)


@pytest.mark.parametrize(
    "make",
    [lambda: zipped({"a.zip": zipped(), "b": b"b"}, 0), seven_zipped, lambda: pdf(*JPEGS)],
    ids=["zip", "7z", "pdf"],
)
def test_no_part_of_an_indexed_archive_passes_for_whole(tmp_path, make):
    data = make()
    assert passes_for_whole(written(tmp_path, data))
    for cut in cuts(data):
        assert not passes_for_whole(written(tmp_path, data[:cut])) or unpacked(data[:cut]).error
