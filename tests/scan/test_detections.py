import shutil

import cv2
import numpy as np

from vidfilter import load_model


def test_the_class_and_its_box_in_the_thumbnail_are_stored(scan, examples):
    shutil.copy(examples / "clips/portrait.mp4", scan.folder)
    scan.add("pattern.mp4")
    faces = load_model(parts=["FACE_FEMALE", "FACE_MALE"])
    results = scan(faces)
    portrait = results["portrait.mp4"].sha256
    assert scan.library.detections(results["pattern.mp4"].sha256) == {}
    part, left, top, right, bottom = scan.library.detections(portrait)[0]
    assert part == "FACE_FEMALE"
    bgr = cv2.imdecode(np.frombuffer(scan.library.thumbnail(portrait, 0), np.uint8), 1)
    height, width = bgr.shape[:2]
    face = bgr[int(top * height) : int(bottom * height), int(left * width) : int(right * width)]
    blue, _, red = face.mean(axis=(0, 1))
    assert red > blue + 30 and face.size < bgr.size / 4

    scan()  # another model now labels it
    assert scan.library.detections(portrait) == {}
