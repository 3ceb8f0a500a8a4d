"""What a picture carries is found, and what merely belongs to it is not."""

import io
import lzma
import struct
from base64 import b64encode

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from archive_samples import pdf
from clips import scene
from part_files import (
    box,
    clip,
    contents,
    holds,
    picture,
)
from picture_files import encoded, photo
from vidfilter import scan_video


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, 2 + len(content)) + content


def test_a_samsung_motion_photo(samples, saved, parts):
    trailer = b"\0\0\x30\x0a\x10\0\0\0MotionPhoto_Data" + samples["mp4"] + b"SEFHk\0\0\0SEFT"
    members = parts(saved(samples["jpeg"] + trailer))
    assert [member.name for member in members] == ["motion photo"]
    assert contents(members) == [samples["mp4"]]


def test_a_heic_pictures_clip_or_track(samples, saved, parts):
    pillow_heif.from_pillow(Image.fromarray(scene(1, 96, 64))).save(data := io.BytesIO())
    still, film = data.getvalue(), samples["mp4"]
    assert not holds(saved(still))
    assert contents(parts(saved(still + box(b"mpvd", film)))) == [film]
    both = bytearray(still + film.replace(b"ftyp", b"skip"))
    count = int.from_bytes(both[(table := both.rindex(b"stco") + 12) - 4 : table])
    np.frombuffer(both, ">u4", count, table)[:] += len(still)
    assert "no reader for a video track" in scan_video(saved(both)).message


def test_thumbnails_gain_maps_and_depth_maps_are_no_items(samples, saved, parts):
    depth, other = encoded("JPEG", photo(2, 64, 48), mode="L"), picture("jpeg", 2)
    gain = encoded("JPEG", photo(3, 64, 48), xmp=b"hdrgm:Version")
    index = struct.pack(">4sIHHHIII", b"MM\0*", 8, 1, 0xB002, 7, 32, 26, 0)
    index += bytes(16) + struct.pack(">4xII4x", len(gain), 0)
    xmp = b'http://ns.adobe.com/xap/1.0/\0<Container:Item Item:Semantic="Depth" Item:Length="%d"/>'
    headers = segment(0xE1, b"Exif\0\0" + samples["jpeg"]) + segment(0xE1, xmp % len(depth))
    still = b"\xff\xd8" + headers + segment(0xE2, b"MPF\0" + index) + samples["jpeg"][2:]
    assert not holds(saved(still + gain + depth))
    assert contents(parts(saved(still + gain + depth + other))) == [other]
    assert contents(parts(saved(samples["jpeg"] + gain + depth))) == [gain, depth]  # undeclared


def test_a_grey_second_picture_is_an_item_unless_a_depth_map_is_declared(saved, parts):
    both = encoded("MPO", photo(1), photo(2, 160, 120)[..., 0])
    assert contents(parts(saved(both))) == [both[both.rindex(b"\xff\xd8\xff") :]]


def with_metadata(kind, own, data):
    if kind == "JPEG":
        return own[:2] + segment(0xE1, b"Exif\0\0" + data) + own[2:]
    return own[:-12] + len(data).to_bytes(4) + b"prVt" + data + bytes(4) + own[-12:]


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_thumbnail_is_an_item_only_if_it_shows_something_else(saved, parts, kind):
    wide = cv2.resize(photo(1), (640, 360))
    small = cv2.resize(wide, (160, 90), interpolation=cv2.INTER_AREA)
    barred = cv2.copyMakeBorder(small, 15, 15, 0, 0, cv2.BORDER_CONSTANT)
    for same in (small, barred, np.rot90(barred), cv2.resize(small, (160, 120)), 0 * small):
        data = with_metadata(kind, encoded(kind, wide), encoded("JPEG", same))
        assert not holds(saved(data))
    covered = wide.copy()
    covered[120:240, 220:420] = 0
    thumbnail = encoded("JPEG", small)
    for edited in (wide[:180, :320], covered, photo(2)):
        path = saved(with_metadata(kind, encoded(kind, edited), thumbnail))
        assert contents(parts(path)) == [thumbnail]
    (item,) = scan_video(path).items
    assert item.item.startswith("thumbnail at byte")


def test_the_thumbnail_of_a_ruined_photo_is_an_item(saved, parts):
    thumbnail = encoded("JPEG", photo(1, 160, 128))
    data = with_metadata("JPEG", encoded("JPEG", photo(1)), thumbnail)
    assert contents(parts(saved(data[: len(thumbnail) + 700]))) == [thumbnail]


def test_a_preview_split_over_segments_does_not_hide_an_appended_video(samples, saved, parts):
    preview, own = encoded("JPEG", photo(2)), samples["jpeg"]
    halves = segment(0xE2, preview[:3000]) + segment(0xE2, preview[3000:])
    assert contents(parts(saved(own[:2] + halves + own[2:] + samples["mkv"]))) == [samples["mkv"]]


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_an_archive_in_metadata_is_an_item(samples, saved, parts, kind):
    path = saved(with_metadata(kind, samples[kind.lower()], samples["zip"]))
    assert contents(parts(path)) == [samples["zip"]]
    assert [item.item.partition("/")[2] for item in scan_video(path).items] == ["a.jpg"]


@pytest.mark.parametrize("kind", ["TIFF", "BMP", "PPM", "PCX"])
@pytest.mark.parametrize("appended", ["jpeg", "png"])
def test_a_picture_after_one_of_unknown_length(samples, saved, parts, kind, appended):
    own = encoded(kind, photo(2))
    assert not holds(saved(own))
    assert contents(parts(saved(own + samples[appended]))) == [samples[appended]]


@pytest.mark.parametrize("big_tiff", [False, True])
def test_a_tiffs_own_strips_are_no_items(samples, saved, parts, big_tiff):
    strips = np.frombuffer(samples["jpeg"] + lzma.compress(b"pixels"), np.uint8)[None]
    own = encoded("TIFF", photo(1), strips, big_tiff=big_tiff)
    own += encoded("JPEG", cv2.resize(photo(1), (160, 120)))  # as Photoshop's thumbnail does
    assert contents(parts(saved(own + samples["png"]))) == [samples["png"]]


@pytest.mark.parametrize("form", [b'GImage:Data="%s"', b"<GImage:Data>%s</GImage:Data>"])
def test_the_original_that_a_portrait_keeps_in_xmp_is_an_item(samples, saved, parts, form):
    original, depth = encoded("JPEG", photo(2)), encoded("JPEG", photo(3), mode="L")
    text = b'/depthmap/" GDepth:Data="%s" ' % b64encode(depth) + form % b64encode(original)
    start = b"http://ns.adobe.com/xmp/extension/\0" + bytes(40)
    segments = (segment(0xE1, start + text[at : at + 999]) for at in range(0, len(text), 999))
    still = samples["jpeg"][:2] + b"".join(segments) + samples["jpeg"][2:]
    assert contents(parts(saved(still))) == [original]


def xmp_thumbnail(rgb):
    return b"<xmpGImg:image>%s</xmpGImg:image>" % b64encode(encoded("JPEG", rgb))


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "PNG"])
def test_a_thumbnail_in_base64_is_an_item_only_if_it_shows_something_else(saved, parts, kind):
    def with_thumbnail(seed):
        xmp = xmp_thumbnail(cv2.resize(photo(seed), (160, 120)))
        if kind == "PNG":
            return saved(with_metadata(kind, encoded(kind, photo(1)), xmp))
        return saved(encoded(kind, photo(1), xmp=xmp))

    assert not holds(with_thumbnail(1))
    other = encoded("JPEG", cv2.resize(photo(2), (160, 120)))
    assert contents(parts(with_thumbnail(2))) == [other]


def test_a_thumbnail_in_the_xmp_of_a_video_or_a_pdf_is_an_item(tmp_path, saved, parts):
    xmp, film = xmp_thumbnail(photo(2)), clip(tmp_path / "a.mp4").read_bytes()
    document = pdf(encoded("JPEG", photo(1))).replace(b"%%EOF", b"%" + xmp + b"\n%%EOF")
    for data in film + box(b"uuid", xmp), document:
        assert encoded("JPEG", photo(2)) in contents(parts(saved(data)))
