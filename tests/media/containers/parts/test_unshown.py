"""Photoshop's layers and an icon's other sizes."""

import io
import struct
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from PIL import Image

from picture_files import encoded, photo, shows
from vidfilter import scan_video
from vidfilter.errors import UnreadableError
from vidfilter.media.containers.parts import holds_parts

SHOWN, HIDDEN = photo(1, 128, 96), photo(2, 96, 64)


def sized(data):
    return len(data).to_bytes(4) + data


def channel(plane, method):
    if method == 1:  # each row as one literal run
        rows = [bytes([len(row) - 1]) + row.tobytes() for row in plane]
        return b"\0\1" + b"".join([*(len(row).to_bytes(2) for row in rows), *rows])
    data = (np.diff(plane, prepend=np.uint8(0)) if method == 3 else plane).tobytes()
    return method.to_bytes(2) + (zlib.compress(data) if method else data)


def psd(merged, *layers, method=0, mode=3):
    """Each layer has transparency and a mask, whose channels come before its colours."""
    records, data = len(layers).to_bytes(2), b""
    for layer in layers:
        height, width, _ = layer.shape
        planes = [np.zeros((2, 2), np.uint8), np.full((height, width), 255, np.uint8)]
        channels = [channel(plane, method) for plane in (*planes, *layer.transpose(2, 0, 1))]
        records += struct.pack(">4iH", -5, 7, height - 5, width + 7, len(channels))
        records += b"".join(struct.pack(">hI", n, len(one)) for n, one in enumerate(channels, -2))
        records += b"8BIMnorm\xff\0\2\0" + sized(sized(bytes(20)) + bytes(8))
        data += b"".join(channels)
    height, width, bands = merged.shape
    head = struct.pack(">4sH6xHIIHH8x", b"8BPS", 1, bands, height, width, 8, mode)
    section = sized(sized(records + data) + bytes(4)) if layers else bytes(4)
    return head + section + channel(merged.transpose(2, 0, 1), 0)


def pixels(member):
    with Image.open(member.file) as image:
        return np.asarray(image.convert("RGB"))


@pytest.mark.parametrize("method", range(4))
def test_a_layer_is_a_part_if_it_shows_something_else(saved, parts, method):
    flat, small = np.full_like(SHOWN, 9), HIDDEN[:40]
    assert not holds_parts(saved(psd(SHOWN)))
    assert not holds_parts(saved(psd(SHOWN, SHOWN, flat, small, method=method)))
    path = saved(psd(SHOWN, small, HIDDEN, SHOWN, method=method))
    assert holds_parts(path)
    (member,) = parts(path)
    assert member.name == "layer 2"
    assert (pixels(member) == HIDDEN).all()


def test_a_layer_under_a_small_patch_is_a_part(saved, parts):
    covered = SHOWN.copy()
    covered[40:46, 60:72] = 0
    (member,) = parts(saved(psd(covered, SHOWN)))
    assert (pixels(member) == SHOWN).all()


def test_a_layer_in_cmyk(saved, parts):
    shown, hidden = (np.dstack([one, np.full_like(one[..., 0], 255)]) for one in (SHOWN, HIDDEN))
    (member,) = parts(saved(psd(shown, hidden, mode=4)))
    assert shows(pixels(member), HIDDEN, 1)


def test_a_scan_scores_a_layer_and_is_partial_if_one_is_damaged(saved):
    data = psd(SHOWN, HIDDEN, method=2)
    whole = scan_video(saved(data))
    assert (whole.status, [item.item for item in whole.items]) == ("ok", ["layer 1"])
    red = channel(HIDDEN[..., 0], 2)
    for harmed in (data.replace(red, red[:99].ljust(len(red))), data.replace(b"8BIM", b"none")):
        assert scan_video(saved(harmed)).status == "partial"


def test_a_huge_layer_is_refused_by_its_size(saved, parts):
    data = psd(SHOWN, HIDDEN).replace(struct.pack(">2i", 59, 103), b"\0\1\0\0" * 2)
    assert "over the limit" in parts(saved(data))[0].failure


def test_changed_bytes_in_layers_raise_nothing_but_a_cause(saved, parts):
    rng, data, failures = np.random.default_rng(0), psd(SHOWN, HIDDEN, method=1), 0
    for _ in range(100):
        harmed = np.frombuffer(data, np.uint8).copy()
        harmed[rng.integers(12, 170, 2)] = rng.integers(0, 256, 2)
        with suppress(UnreadableError):
            failures += any(member.failure for member in parts(saved(harmed.tobytes())))
    assert failures


@pytest.mark.parametrize(
    ("kind", "options"),
    [("ICO", {}), ("ICO", {"bitmap_format": "bmp"}), ("ICNS", {})],
)
def test_an_icons_size_is_a_part_if_it_shows_something_else(saved, parts, kind, options):
    large, other = cv2.resize(SHOWN, (256, 256)), cv2.resize(HIDDEN, (128, 128))
    assert not holds_parts(saved(encoded(kind, large, **options)))
    first = Image.fromarray(large)
    sizes = {"sizes": [(256, 256), (128, 128)]} if kind == "ICO" else {}
    first.save(
        data := io.BytesIO(), kind, append_images=[Image.fromarray(other)], **sizes, **options
    )
    (member,) = parts(saved(data.getvalue()))
    assert member.name == "size 128x128"
    assert (pixels(member) == other).all()


def test_an_icons_directory_is_not_trusted_for_a_size(saved, parts):
    first, other = Image.fromarray(SHOWN[:, :96]), Image.fromarray(HIDDEN[:, :64])
    first.save(data := io.BytesIO(), "ICO", append_images=[other], sizes=[(96, 96), (64, 64)])
    (member,) = parts(saved(data.getvalue().replace(b"\x40\x40\0\0", b"\x10\x10\0\0", 1)))
    assert (member.name, pixels(member).shape) == ("size 16x16", (64, 64, 3))
