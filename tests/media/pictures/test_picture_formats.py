import struct
import zlib
from contextlib import suppress

import av
import cv2
import numpy as np
import pillow_jxl  # noqa: F401  (it registers its format)
import pytest
from PIL import Image

from clips import write_clip
from picture_files import encoded, photo, read, shows, written
from sources import format_name, members_of, source_at
from vidfilter import scan_video
from vidfilter.errors import UnreadableError
from vidfilter.media.pictures.reader import PictureReader
from vidfilter.media.playback import frames_from

PHOTO, OTHER = photo(1), photo(2)
NAMES = {"WEBP": "WebP", "JPEG2000": "JPEG 2000", "PPM": "Netpbm", "JXL": "JPEG XL"}
KINDS = "JPEG PNG GIF WEBP TIFF AVIF HEIF BMP JPEG2000 PPM PCX DDS SGI TGA JXL"
pytestmark = pytest.mark.filterwarnings("ignore")  # Pillow's, of the damage made here


def test_a_worker_loads_the_decoder_of_jpeg_xl_when_it_meets_one():
    result = scan_video(encoded("JXL", PHOTO))
    assert (result.status, result.format) == ("ok", "JPEG XL picture")


def exif(orientation):
    tags = Image.Exif()
    tags[0x112] = orientation
    return tags.tobytes()


@pytest.mark.parametrize("kind", KINDS.split())
def test_each_format_is_named_and_read(tmp_path, kind):
    reader, (keyframe,) = read(tmp_path, encoded(kind, PHOTO))
    assert format_name(tmp_path / "picture") == f"{NAMES.get(kind, kind)} picture"
    assert keyframe[:5] == (0, 0, 0.1 if kind == "GIF" else 0.04, 0, 0)
    assert (reader.frames, reader.damage) == (1, None)
    assert shows(keyframe.rgb, PHOTO)


def test_text_videos_and_random_bytes_are_not_pictures(tmp_path):
    rng = np.random.default_rng(0)
    texts = [b"", b"BMW parts list\n" * 9, b"P1 is done\n", b"%!PS-Adobe-3.0 EPSF-3.0\n"]
    boxes = [b"\0\0\1\0ftypisom" + bytes(300), b"\0\0\1\xb3" + bytes(300), bytes(300)]
    for content in [*texts, *boxes, *(rng.bytes(300) for _ in range(300))]:
        assert "picture" not in format_name(written(tmp_path, content))
    assert format_name(write_clip(tmp_path / "a.mp4", [PHOTO])) == "MP4 video"


UNREAD = {
    "DPX": b"SDPX\0\0\x20\0V2.0",
    "Cineon": b"\x80\x2a\x5f\xd7",
    "Radiance": b"#?RADIANCE\n",
    "colour PFM": b"PF\n320 240\n-1.0\n",
    "DCX": struct.pack("<II", 987654321, 4100),
    "MNG": b"\x8aMNG\r\n\x1a\n",
    "PICT": bytes(512) + struct.pack(">9H", 0, 0, 0, 240, 320, 0x11, 0x2FF, 0xC00, 0xFFFE),
    "XWD": struct.pack(">6I", 107, 7, 2, 24, 320, 240),
    "FITS": b"SIMPLE  =" + b"T".rjust(21),
    "MIFF": b"id=ImageMagick version=1.0\n",
    "VIPS": b"\xb6\xa6\xf2\x08",
}


@pytest.mark.parametrize("kind", UNREAD)
def test_a_missing_reader_is_named(tmp_path, kind):
    with pytest.raises(UnreadableError, match=f"no reader for {kind}"):
        members_of(UNREAD[kind] + bytes(99))


def test_a_pam_file_is_read_by_ffmpeg(tmp_path):
    head = b"P7\nWIDTH 320\nHEIGHT 240\nDEPTH 3\nMAXVAL 255\nTUPLTYPE RGB\nENDHDR\n"
    reader, (keyframe,) = read(tmp_path, head + PHOTO.tobytes())
    assert (reader.format, reader.damage) == ("PAM picture", None)
    assert shows(keyframe.rgb, PHOTO, 1)


def test_an_xpm_file_is_read_with_its_named_colours(tmp_path):
    rows = ["64 48 2 1", "r c red", "b c #0000ff", *["r" * 32 + "b" * 32] * 48]
    text = "/* XPM */\nstatic char *a[] = {\n" + ",\n".join(f'"{row}"' for row in rows) + "\n};\n"
    reader, (keyframe,) = read(tmp_path, text.encode())
    assert (reader.format, reader.damage) == ("XPM picture", None)
    assert keyframe.rgb[0, [0, -1]].tolist() == [[255, 0, 0], [0, 0, 255]]
    assert "several XPM" in read(tmp_path, 2 * text.encode())[0].damage


def planar_tiff(pixels, order, *, compressed=False):
    planes = [plane.astype(f"{order}u2").tobytes() for plane in pixels.transpose(2, 0, 1)]
    planes = [zlib.compress(plane, 0) for plane in planes] if compressed else planes
    size = len(planes[0])
    lists = struct.pack(f"{order}9I", 16, 16, 16, 44, 44 + size, 44 + 2 * size, size, size, size)
    tags = [(256, 1, 320), (257, 1, 240), (258, 3, 8), (259, 1, 8 if compressed else 1)]
    tags += [(262, 1, 2), (273, 3, 20), (277, 1, 3), (279, 3, 32), (284, 1, 2)]
    table = b"".join(struct.pack(f"{order}HHII", tag, 4, *rest) for tag, *rest in tags)
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 44 + 3 * size)
    directory = struct.pack(f"{order}H", len(tags)) + table + bytes(4)
    return b"".join([head, lists, *planes, directory])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compressed", [False, True])
def test_a_tiff_in_planes_of_16_bits_is_unread(tmp_path, order, compressed):
    assert "planes of 16 bits" in damage_of(
        tmp_path, planar_tiff(PHOTO, order, compressed=compressed)
    )


def test_a_jpeg_that_only_ffmpeg_decodes(tmp_path):
    encoder = av.CodecContext.create("jpegls", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 320, 240, "rgb24"
    (packet,) = *encoder.encode(av.VideoFrame.from_ndarray(PHOTO)), *encoder.encode(None)
    reader, (keyframe,) = read(tmp_path, bytes(packet))
    assert (reader.damage, shows(keyframe.rgb, PHOTO, 1)) == (None, True)
    assert damage_of(tmp_path, bytes(packet)[:9999])


def test_a_progressive_jpeg_with_an_end_marker_in_a_comment(tmp_path):
    data = encoded("JPEG", PHOTO, progressive=True)
    at = data.rindex(b"\xff\xda")
    assert damage_of(tmp_path, data[:at] + b"\xff\xfe\0\4\xff\xd9" + data[at:]) is None


@pytest.mark.parametrize(("size", "keyframes"), [((47, 47), 0), ((48, 9), 1)])
def test_a_picture_under_48_pixels_is_not_scored(tmp_path, size, keyframes):
    reader, found = read(tmp_path, encoded("PNG", cv2.resize(PHOTO, size)))
    assert (len(found), reader.frames, reader.damage) == (keyframes, keyframes, None)


def test_a_small_file_of_many_huge_frames_is_refused_after_its_first(tmp_path):
    frame = b"\x21\xf9\x04\0\1\0\0\0\x2c\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"
    header = b"GIF89a" + struct.pack("<HH", 2000, 2000) + b"\x80\0\0\0\0\0\xff\xff\xff"
    reader, _ = read(tmp_path, header + frame * 300 + b";")
    assert (reader.frames, "over the limit" in reader.damage) == (1, True)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_orientation_is_applied_once(tmp_path, kind):
    _, (keyframe,) = read(tmp_path, encoded(kind, np.rot90(PHOTO), exif=exif(6)))
    assert keyframe.rgb.shape == PHOTO.shape
    assert shows(keyframe.rgb, PHOTO)


@pytest.mark.parametrize("orientation", range(10))
def test_every_exif_orientation_is_as_in_opencv(tmp_path, orientation):
    _, (keyframe,) = read(tmp_path, encoded("JPEG", PHOTO, exif=exif(orientation)))
    expected = cv2.imread(str(tmp_path / "picture"))[..., ::-1]
    assert keyframe.rgb.shape == expected.shape
    assert shows(keyframe.rgb, expected, 1)


@pytest.mark.parametrize(
    ("kind", "mode"), [("JPEG", "CMYK"), ("TIFF", "CMYK"), ("TIFF", "LAB"), ("PNG", "P")]
)
def test_colour_modes(tmp_path, kind, mode):
    reader, (keyframe,) = read(tmp_path, encoded(kind, PHOTO, mode=mode))
    assert reader.damage is None
    assert shows(keyframe.rgb, PHOTO, 16)


@pytest.mark.parametrize(
    ("suffix", "kind", "white", "channels"),
    [
        (".png", np.uint16, 65535, 0),
        (".png", np.uint16, 65535, slice(None)),
        (".tiff", np.uint16, 4095, 0),
        (".tiff", np.float32, 1, 0),
        (".tiff", np.float32, 1, slice(None)),
    ],
)
def test_deep_pixels_are_not_clipped(tmp_path, suffix, kind, white, channels):
    deep = (PHOTO[..., ::-1][..., channels] / 255 * white).astype(kind)
    plain = [cv2.IMWRITE_TIFF_COMPRESSION, 1] if suffix == ".tiff" else []
    _, (keyframe,) = read(tmp_path, cv2.imencode(suffix, deep, plain)[1].tobytes())
    assert np.corrcoef(keyframe.rgb[..., 2].ravel(), PHOTO[..., 2].ravel())[0, 1] > 0.99
    assert keyframe.rgb.std() > 30


@pytest.mark.parametrize("white", [255, 1023, 4095])
@pytest.mark.parametrize("has_alpha", [False, True])
@pytest.mark.parametrize(("suffix", "compression"), [(".png", 0), (".tiff", 1), (".tiff", 5)])
def test_colour_in_the_low_bits_of_16_is_stretched(tmp_path, suffix, compression, has_alpha, white):
    options = [cv2.IMWRITE_TIFF_COMPRESSION, compression] if compression else []
    deep = (PHOTO[..., ::-1] / 255 * white).astype(np.uint16)
    deep[0, 0] = 65535
    if has_alpha:
        deep = np.dstack([deep, np.full_like(deep[..., 0], 65535)])
    reader, (keyframe,) = read(tmp_path, cv2.imencode(suffix, deep, options)[1].tobytes())
    assert reader.damage is None
    assert np.corrcoef(keyframe.rgb.ravel(), PHOTO.ravel())[0, 1] > 0.99


def test_grey_with_alpha_in_the_low_bits_of_16_is_stretched(tmp_path):
    pixels = np.dstack([PHOTO[..., 0].astype(int) * 4, np.full((240, 320), 65535)]).astype(">u2")
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    chunks = b"IHDR" + struct.pack(">IIBB3x", 320, 240, 16, 4), b"IDAT" + rows, b"IEND"
    body = b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    _, (keyframe,) = read(tmp_path, b"\x89PNG\r\n\x1a\n" + body)
    assert np.corrcoef(keyframe.rgb[..., 0].ravel(), PHOTO[..., 0].ravel())[0, 1] > 0.99


def test_each_dim_page_of_a_tiff_is_stretched(tmp_path):
    pages = [one[..., ::-1].astype(np.uint16) for one in (PHOTO, OTHER)]
    cv2.imwritemulti(str(tmp_path / "pages.tiff"), pages)
    _, keyframes = read(tmp_path, (tmp_path / "pages.tiff").read_bytes())
    for keyframe, page in zip(keyframes, (PHOTO, OTHER), strict=True):
        assert np.corrcoef(keyframe.rgb.ravel(), page.ravel())[0, 1] > 0.99


def test_a_tiff_of_signed_bytes(tmp_path):
    grey = PHOTO[..., 0]
    _, (keyframe,) = read(tmp_path, encoded("TIFF", grey ^ 128, tiffinfo={339: 2}))
    assert np.corrcoef(keyframe.rgb[..., 0].ravel(), grey.ravel())[0, 1] > 0.99


def test_a_huge_colour_profile_is_ignored_and_its_wrong_checksum_is_damage(tmp_path):
    png, chunk = encoded("PNG", PHOTO), b"iCCPname\0\0" + zlib.compress(bytes(5 << 20))
    for checksum in (zlib.crc32(chunk), 0):
        whole = (len(chunk) - 4).to_bytes(4) + chunk + checksum.to_bytes(4)
        reader, (keyframe,) = read(tmp_path, png[:33] + whole + png[33:])
        assert bool(reader.damage) == (checksum == 0)
        assert shows(keyframe.rgb, PHOTO, 1)


def raw_file(*previews):
    """As a NEF: a small RGB picture first, and the sensor's data in a directory below it."""
    sensor = struct.pack("<HHHIII", 1, 262, 3, 1, 32803, 0)
    plain = encoded("TIFF", photo(3, 160, 112), tiffinfo={274: 6, 330: 0})
    start = plain.index(struct.pack("<HH", 330, 4)) + 8
    return b"".join(
        [plain[:start], struct.pack("<I", len(plain)), plain[start + 4 :], sensor, *previews]
    )


def test_a_raw_file_is_scored_by_its_largest_preview(tmp_path):
    previews = encoded("JPEG", OTHER), encoded("JPEG", np.rot90(photo(1, 640, 480)))
    tiles = encoded("JPEG", photo(4, 1024, 1024)) * 4
    reader, (keyframe,) = read(tmp_path, raw_file(*previews, tiles))
    assert format_name(tmp_path / "picture") == "camera raw picture"
    assert reader.damage is None
    assert shows(keyframe.rgb, photo(1, 640, 480))
    assert "only preview is 112x160" in read(tmp_path, raw_file())[0].damage


@pytest.mark.parametrize("head", [b"FUJIFILMCCD-RAW ", b"\0\0\0\x18ftypcrx ", b"IIRO\x08\0\0\0"])
def test_other_raw_files_need_a_preview(tmp_path, head):
    assert shows(read(tmp_path, head + bytes(99) + encoded("JPEG", PHOTO))[1][0].rgb, PHOTO)
    with pytest.raises(UnreadableError, match="without a preview"):
        read(tmp_path, head + bytes(9999))


def damage_of(folder, content):
    try:
        return read(folder, content)[0].damage
    except UnreadableError as error:
        return str(error)


@pytest.mark.parametrize("kind", KINDS.split())
def test_a_cut_picture_is_never_whole_but_bytes_after_it_are_no_damage(tmp_path, kind):
    data = encoded(kind, PHOTO)
    for share in (0.1, 0.6, 0.95):
        assert damage_of(tmp_path, data[: int(len(data) * share)])
    if kind != "TGA":  # which is known by its last bytes
        assert damage_of(tmp_path, data + b"PK\3\4" + encoded("JPEG", OTHER)) is None


@pytest.mark.parametrize(
    ("kind", "options"),
    [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("GIF", {"interlace": False})],
)
def test_what_is_left_of_a_damaged_picture_is_scored(tmp_path, kind, options):
    large = photo(1, 960, 720)
    data = encoded(kind, large, **options)
    half = data[: len(data) // 2]
    holed = half.ljust(len(data) * 6 // 10, b"\0") + data[len(data) * 6 // 10 :]
    for harmed in (half, half.ljust(len(data), b"\0"), holed):
        reader, keyframes = read(tmp_path, harmed)
        assert len(keyframes) == 1
        assert "cut short or damaged" in reader.damage
        assert shows(
            next(frames_from(source_at(tmp_path / "picture"), 0, long_side=960))[1][:200],
            large[:200],
            16,
        )


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "I;16"])
def test_a_second_netpbm_picture_is_not_passed_over(tmp_path, mode):
    data = encoded("PPM", PHOTO[:, :301, 0], mode=mode)
    assert damage_of(tmp_path, data) is None
    assert "several Netpbm" in damage_of(tmp_path, data * 2)


@pytest.mark.parametrize("is_reduced", [False, True])
def test_a_picture_in_a_tiff_subdirectory_is_not_passed_over(tmp_path, is_reduced):
    data = encoded("TIFF", PHOTO, tiffinfo={330: 0x12345678})
    below = struct.pack("<H" + "HHII" * 2 + "I", 2, 254, 4, 1, is_reduced, 256, 4, 1, 640, 0)
    data = data.replace(struct.pack("<I", 0x12345678), struct.pack("<I", len(data)), 1) + below
    assert (damage_of(tmp_path, data) is None) == is_reduced


def test_a_jpeg_that_lacks_only_its_end_marker_is_whole(tmp_path):
    assert damage_of(tmp_path, encoded("JPEG", PHOTO)[:-2]) is None


def test_a_picture_past_the_limit_is_refused_by_its_header(tmp_path):
    jpeg, size = encoded("JPEG", PHOTO), struct.pack(">HH", 240, 320)
    assert "over the limit" in damage_of(tmp_path, jpeg.replace(size, b"\x70\0\x70\0", 1))
    for side in (12_000, 60_000):
        bmp = encoded("BMP", PHOTO).replace(
            struct.pack("<II", 320, 240), struct.pack("<II", side, side), 1
        )
        assert "over the limit" in damage_of(tmp_path, bmp)


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "GIF", "TIFF", "raw"])
def test_changed_bytes_raise_nothing_but_a_cause(tmp_path, kind):
    rng, small = np.random.default_rng(0), [photo(1, 32, 32), photo(2, 32, 32)]
    data = encoded("JPEG", small[0])
    if kind != "JPEG":
        data = raw_file(data) if kind == "raw" else encoded(kind, *small)
    outcomes = set()
    for _ in range(40):
        harmed = np.frombuffer(data, np.uint8).copy()
        harmed[rng.integers(8, min(len(data), 1000), 3)] = rng.integers(0, 256, 3)
        if "picture" in format_name(written(tmp_path, harmed.tobytes())):
            outcomes.add(damage_of(tmp_path, harmed.tobytes()))
    assert outcomes - {None}


def test_pictures_from_other_projects(real_data):
    paths = sorted((real_data / "pictures").iterdir())
    assert len(paths) == 9
    for path in paths:
        reader = PictureReader(source_at(path))
        assert bool(list(reader)) == (path.name != "s01i3p01.png")  # of one pixel
        assert reader.damage is None, path


@pytest.mark.parametrize("compression", [34712, 34933, 50002])  # JPEG 2000, PNG, JPEG XL
def test_a_tiff_of_an_unknown_compression_is_not_taken_for_black(tmp_path, compression):
    tag = struct.pack("<HHI", 259, 3, 1)
    data = encoded("TIFF", PHOTO).replace(tag + b"\1\0", tag + struct.pack("<H", compression))
    with pytest.raises(UnreadableError, match="has no reader"):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("description", "is_stack"),
    [
        ("ImageJ=1.11a\nimages=2\nslices=2\n", True),
        ('{"shape": [2, 240, 320, 3], "truncated": true}', True),
        ("ImageJ=1.11a\nimages=1\n", False),
    ],
)
def test_a_stack_with_one_directory_is_partial(tmp_path, description, is_stack):
    reader, _ = read(tmp_path, encoded("TIFF", PHOTO, description=description) + OTHER.tobytes())
    assert bool(reader.damage) == is_stack
    assert not read(tmp_path, encoded("TIFF", PHOTO, OTHER, description=description))[0].damage


def test_no_overwritten_strip_of_a_deflated_tiff_passes(tmp_path):
    data = encoded("TIFF", PHOTO, compression="tiff_adobe_deflate")
    assert not read(tmp_path, data)[0].damage
    for at in range(999, len(data) - 999, 9973):
        with suppress(UnreadableError):
            assert read(tmp_path, data[:at] + bytes(50) + data[at + 50 :])[0].damage
