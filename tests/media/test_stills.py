import gc
import struct
import zlib

import cv2
import numpy as np
import pytest

from clips import scene
from vidfilter import scan_video

PHOTO, GREY = scene(1), np.full((90, 160, 3), 128, np.uint8)


def encoded(suffix, image=PHOTO, *options):
    return cv2.imencode(suffix, image, options)[1].tobytes()


@pytest.fixture
def scanned(tmp_path):
    def scan(content):
        (tmp_path / "picture").write_bytes(content)
        return scan_video(tmp_path / "picture")

    return scan


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tiff", ".webp"])
def test_a_photo_is_a_video_of_one_frame(scanned, suffix):
    result = scanned(encoded(suffix))
    assert (result.status, result.frames, result.shots) == ("ok", 1, 1)


def test_a_photo_is_not_judged_by_its_gain_map(scanned):
    photo, marker = encoded(".jpg"), b"\xff\xe2" + struct.pack(">H", 6) + b"MPF\0"
    result = scanned(photo[:2] + marker + photo[2:] + encoded(".jpg", GREY))
    assert [(k.frame, k.score) for k in result.keyframes] == [(0, scanned(photo).score)]


def test_a_colour_profile_does_not_crash_the_reader(scanned):
    chunk, png = b"iCCPname\0\0" + zlib.compress(bytes(128)), encoded(".png")
    chunk = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    assert scanned(png[:33] + chunk + png[33:]).status == "ok"
    gc.collect()


def test_photos_that_were_merely_joined_are_each_scored(scanned):
    result = scanned(encoded(".jpg") + encoded(".jpg", scene(2)))
    assert [keyframe.item for keyframe in result.keyframes] == [
        None,
        f"appended at byte {len(encoded('.jpg'))}",
    ]
