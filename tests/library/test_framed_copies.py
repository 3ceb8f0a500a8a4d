"""Copies that an editor has framed, stills of fast action, and pictures that share only a frame."""

import cv2
import numpy as np
import pytest

from clips import write_clip
from library_fixtures import record, signatures
from moving_pictures import captioned, hashes_of, page, picture, shot
from sources import source_at
from vidfilter.extractors.frame_hashes import FrameHasher
from vidfilter.extractors.hash_track import BETWEEN, ENTRY, SAMPLE
from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.media.keyframes import KeyframeReader

CLIP, OTHER = shot(1, 6), shot(5, 6)
CAPTIONED = [captioned(cv2.resize(rgb, (256, 192))) for rgb in CLIP]
FILLER = [cv2.resize(rgb, (400, 240), interpolation=cv2.INTER_CUBIC) for rgb in shot(7, 6)]


def upright(rgb):
    canvas = cv2.GaussianBlur(cv2.resize(rgb, (180, 320)), (0, 0), 8) // 2
    canvas[60:195] = cv2.resize(rgb, (180, 135))
    return canvas


def inset(pictures, width=128, height=96):
    canvases = [rgb - 25 for rgb in np.maximum(FILLER, 25)]
    for canvas, rgb in zip(canvases, pictures, strict=True):
        canvas[20 : 20 + height, 170 : 170 + width] = cv2.resize(rgb, (width, height))
    return canvases


def desktop(photo, width, height, bar=False):
    """A window on a wallpaper of high contrast. All above a bar passes for a window too."""
    canvas = cv2.resize(picture(9), (640, 360), interpolation=cv2.INTER_CUBIC)
    canvas = cv2.convertScaleAbs(np.clip(canvas, 85, 185), alpha=2, beta=-150)
    if bar:
        canvas[325:] = 255
    window = np.pad(cv2.resize(photo, (width, height)), ((2,), (2,), (0,)), constant_values=255)
    canvas[60 : 64 + height, 150 : 154 + width] = window
    return hashes_of([canvas])


@pytest.fixture
def decision(tmp_path):
    """That of the second track, once the first is banned."""

    def decide(ban, other, ban_first=True):
        with Library(tmp_path / "library.db", create=True) as library:
            for name, packed in [("a", ban), ("b", other)][:: 1 if ban_first else -1]:
                fields = {"stamp": Stamp(1, 0, 0, 0), "frame_hashes": packed}
                record(
                    library, tmp_path / name, name * 64, [0.1], signatures(1, 0), [b""], **fields
                )
            library.set_verdicts({"a" * 64: "explicit"})
            return library.record_at(tmp_path / "b", keyframes=False).decision

    return decide


@pytest.fixture
def video(tmp_path):
    def hashes(frames, fps=4):
        hasher = FrameHasher()
        path = write_clip(tmp_path / "clip.mp4", frames, fps)
        list(KeyframeReader(source_at(path), observer=hasher))
        return hasher.packed()

    return hashes


@pytest.mark.parametrize(
    "copy",
    [
        pytest.param(CAPTIONED, id="captioned"),
        pytest.param([rgb[::-1] for rgb in CAPTIONED], id="captioned below"),
        pytest.param(list(map(upright, CLIP)), id="upright"),
        pytest.param(inset(CLIP), id="inset"),
        pytest.param(inset([np.pad(rgb, ((12, 12), (0, 0), (0, 0))) for rgb in CLIP]), id="boxed"),
    ],
)
@pytest.mark.parametrize("ban_first", [True, False])
def test_a_framed_copy_is_blocked(decision, video, copy, ban_first):
    assert decision(video(CLIP), video(copy), ban_first) == "block"


@pytest.mark.parametrize(
    ("ban", "other", "expected"),
    [
        pytest.param(CAPTIONED, CLIP, "block", id="without its caption"),
        pytest.param(inset(CLIP, 200, 150), CLIP, "block", id="its large window"),
        pytest.param(inset(CLIP), inset(CLIP)[2:], "block", id="the same again"),
        pytest.param(inset(CLIP, 80, 60), inset(OTHER, 80, 60), "allow", id="the same filler"),
        pytest.param(inset(CLIP, 80, 60), inset(OTHER, 80, 48), "allow", id="and another shape"),
        pytest.param(inset(CLIP), CLIP, "allow", id="a small window, such as an advert"),
        pytest.param(inset([picture(3)] * 24, 200, 150), [picture(3)] * 24, "allow", id="a poster"),
    ],
)
def test_a_ban_on_framed_footage_rests_on_its_subject(decision, video, ban, other, expected):
    assert decision(video(ban), video(other)) == expected


@pytest.mark.parametrize(
    ("photo", "size", "bar", "expected"),
    [
        pytest.param(2, (100, 75), False, "allow", id="another photo in a smaller window"),
        pytest.param(3, (140, 105), True, "allow", id="another photo above the same bar"),
        pytest.param(1, (100, 75), False, "block", id="its photo in a smaller window"),
    ],
)
def test_a_ban_on_a_desktop_rests_on_its_window(decision, photo, size, bar, expected):
    ban, other = desktop(picture(1), 140, 105, bar), desktop(picture(photo), *size, bar)
    assert decision(ban, other) == expected


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        pytest.param(page(picture(2), 1), "allow", id="another page"),
        pytest.param(page(picture(2), 0), "allow", id="another photo"),
        pytest.param(page(None, 1), "allow", id="no photo"),
        pytest.param(cv2.resize(page(picture(1), 0), None, fx=0.8, fy=0.8), "block", id="smaller"),
        pytest.param(picture(1), "block", id="its photo"),
        pytest.param(captioned(picture(1)), "block", id="its photo under a caption"),
    ],
)
def test_a_ban_on_a_page_rests_on_its_photo(decision, other, expected):
    assert decision(hashes_of([page(picture(1), 0)]), hashes_of([other])) == expected


@pytest.mark.parametrize(("photo", "text", "expected"), [(1, 0, "block"), (2, 1, "allow")])
def test_a_page_that_release_2_banned_blocks_only_itself(decision, photo, text, expected):
    old = np.frombuffer(hashes_of([page(picture(1), 0)]), ENTRY)[:1].copy()
    old["flags"] = SAMPLE
    other = cv2.resize(page(picture(photo), text), None, fx=0.8, fy=0.8, interpolation=3)
    assert decision(old.tobytes(), hashes_of([other])) == expected


@pytest.mark.parametrize("frame", [8, 9, 10, 11])
@pytest.mark.parametrize("ban_first", [True, False])
def test_a_still_from_between_the_ticks_is_found(decision, video, frame, ban_first):
    pan = [np.roll(picture(1), 5 * number, axis=1) for number in range(24)]
    assert decision(video(pan, 24), hashes_of([pan[frame]]), ban_first) == "review"


def test_a_still_is_found_though_ringing_hides_its_black_borders(decision, video):
    still = np.pad(CLIP[8], ((0, 12), (0, 0), (0, 0)))
    still[-12:, ::16] = 60
    assert decision(video(CLIP), hashes_of([still])) == "review"


def test_a_mirrored_pair_of_pictures_is_a_copy(decision):
    pair = np.hstack([picture(1) // 2, picture(2) // 2 + 127])
    assert decision(hashes_of([pair]), hashes_of([pair[:, ::-1]])) == "block"


def test_noise_in_a_flat_window_does_not_tell_copies_apart(decision):
    def grainy(seed):
        canvas = FILLER[0] // 2
        canvas[40:140, 150:290] = np.random.default_rng(seed).integers(205, 235, (100, 140, 1))
        return hashes_of([canvas])

    assert decision(grainy(1), grainy(2)) == "block"


def test_pages_do_not_match_by_their_advert(decision):
    ban, other = page(None, 0), page(picture(2), 1)
    for canvas in ban, other:
        canvas[380:572, 1000:1256] = cv2.resize(picture(4), (256, 192))
    assert decision(hashes_of([ban]), hashes_of([other])) == "allow"


def test_only_fast_action_has_more_hashes_and_they_are_bounded(video):
    def between(frames, fps):
        return np.count_nonzero(np.frombuffer(video(frames, fps), ENTRY)["layer"] == BETWEEN)

    assert between(shot(1, 2, fps=24), 24) == 0
    assert 8 <= between([picture(number) for number in range(120)], 120) <= 16
