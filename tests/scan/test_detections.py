import shutil

import cv2
import numpy as np

from vidfilter import load_model
from vidfilter.library.scores import detections
from vidfilter.library.thumbnails import thumbnail


def test_the_class_and_its_box_in_the_thumbnail_are_stored(scan, examples):
    shutil.copy(examples / "clips/portrait.mp4", scan.folder)
    scan.add("pattern.mp4")
    faces = load_model(parts=["FACE_FEMALE", "FACE_MALE"])
    results = scan(faces)
    portrait = results["portrait.mp4"].sha256
    assert detections(scan.library, results["pattern.mp4"].sha256) == {}
    part, left, top, right, bottom = detections(scan.library, portrait)[0]
    assert part == "FACE_FEMALE"
    bgr = cv2.imdecode(np.frombuffer(thumbnail(scan.library, portrait, 0), np.uint8), 1)
    height, width = bgr.shape[:2]
    face = bgr[int(top * height) : int(bottom * height), int(left * width) : int(right * width)]
    blue, _, red = face.mean(axis=(0, 1))
    assert red > blue + 30 and face.size < bgr.size / 4

    scan()  # another model now labels it
    assert detections(scan.library, portrait) == {}
