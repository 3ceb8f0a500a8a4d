"""Which packets of a large video need not be decoded."""

import math
from collections import deque

import av

from vidfilter.media.integrity.slice_headers import HeaderChecker
from vidfilter.media.video import Video

_LEAST_PIXELS = 1280 * 720
_PROGRESSIVE = (0, 1)  # of FFmpeg's field orders; a field's packet is not a frame
# A new picture takes more than this share of the largest of the last few that were needed,
# and more than a byte for so many pixels. A key frame is no measure, as it may have more detail.
_SMALL_SHARE, _PIXELS_PER_BYTE = 0.4, 512
_CHECKED = 11  # one in so many is decoded anyway, for a plain picture amid grain; a prime
_LONGEST_GAP_S = 0.15
_HOLE = bytes(16)  # no sound packet has so many zeros in a row


def can_skip(video: Video) -> bool:
    decoder = video.decoder
    is_large = decoder.name in ("h264", "hevc") and decoder.width * decoder.height >= _LEAST_PIXELS
    return is_large and decoder.field_order in _PROGRESSIVE and video.format != "avi"


class Skipper:
    """Give it every packet in turn. It tells where the skipped frames would be shown."""

    def __init__(self, video: Video, step_s: float) -> None:
        pixels = video.decoder.width * video.decoder.height
        self._waiting: list[tuple[int, int]] = []  # the pts and duration of each uncounted frame
        self._headers = HeaderChecker(video)
        self._tiny, self._sizes = pixels / _PIXELS_PER_BYTE, deque([0], 3)
        self._longest_gap = (_LONGEST_GAP_S - step_s) / (video.tick_s or 1)
        self._small = 0
        self._key_pts: int | None = None
        self._gap_pts: int | None = None
        self._shown_pts: float = -math.inf

    def skips(self, packet: av.Packet) -> bool:
        pts, gap_pts, self._gap_pts = packet.pts, self._gap_pts, None
        if packet.is_keyframe:
            self._key_pts = pts
            self._headers.is_depended_on(packet)  # for its parameter sets
            return False
        is_small = packet.size < max(_SMALL_SHARE * max(self._sizes), self._tiny)
        if not is_small or self._headers.is_depended_on(packet):
            self._sizes.append(packet.size)
            return False
        # What is shown before its key frame may never give a frame.
        if pts is None or self._key_pts is None or pts <= self._key_pts:
            return False
        if packet.is_discard or _HOLE in bytes(packet):
            return False
        self._small += 1
        gap_pts = pts if gap_pts is None else gap_pts
        if self._small % _CHECKED == 0 or abs(pts - gap_pts) > self._longest_gap:
            return False
        self._gap_pts = gap_pts
        self._waiting.append((pts, packet.duration or 0))
        return True

    def shown_before(self, pts: int | None) -> list[tuple[int, int]]:
        """Those since the last call, or without `pts` all that are left. The clock may restart."""
        last, self._shown_pts = self._shown_pts, self._shown_pts if pts is None else pts
        if not self._waiting:
            return []
        due = sorted(
            one
            for one in self._waiting
            if pts is None or (last <= one[0] <= pts if last <= pts else last <= one[0])
        )
        self._waiting = [one for one in self._waiting if one not in due]
        return due
