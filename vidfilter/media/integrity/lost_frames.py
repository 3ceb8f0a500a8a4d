"""Packets that give no frame. Many decoders drop frames after damage and report no error."""

import re
from dataclasses import dataclass

import av

from vidfilter.media.video import Video

_LONGEST_DELAY = 256  # packets: more than reordering, threads and fields hold a frame back
_REPEAT_BYTES = 19  # up to this size, a packet only says "repeat the last frame"
_MOST_LEADING = 32
_SAME_TIME_S = 0.002
_FIELD_CODECS = ("h264", "mjpeg")  # these may store each field in a packet of its own
# H.264's recovery point message, with a count above 0: the picture is whole only some frames later.
_GRADUAL_REFRESH = re.compile(rb"\0\0(\x01|\0.)\x06\x06.[\0-\x7f]", re.DOTALL)
_HEADER_BYTES = 2048


@dataclass(slots=True)
class _Sent:
    pts: int | None
    dts: int | None
    time_s: float
    is_key: bool
    needs_frame: bool
    has_frame: bool = False
    interlaced: bool = False


class FrameAccounting:
    """Matches frames to packets, by sending each packet's number through the decoder as its pts."""

    def __init__(self, video: Video) -> None:
        self.first_loss_s: float | None = None
        self._codec = video.decoder.name
        self._tick_s = video.tick_s
        self._has_pts = video.format != "avi"
        self._sent: dict[int, _Sent] = {}
        self._count = 0
        self._unmatched_frames = 0
        self._opening: tuple[int, _Sent] | None = None
        self._refreshing = False

    def number(self, packet: av.Packet, time_s: float, *, is_skipped: bool = False) -> None:
        """Call it before the packet is decoded."""
        needs_frame = packet.size > _REPEAT_BYTES and not (packet.is_discard or is_skipped)
        if needs_frame and self._codec == "vp8" and self._tick_s > _SAME_TIME_S:
            needs_frame = bool(memoryview(packet)[0] & 0x10)  # times too coarse to tell an alt-ref
        if not self._count and packet.is_keyframe and self._codec == "h264":
            self._refreshing = bool(_GRADUAL_REFRESH.search(memoryview(packet)[:_HEADER_BYTES]))
        sent = _Sent(packet.pts, packet.dts, time_s, packet.is_keyframe, needs_frame)
        self._sent[self._count], packet.pts = sent, self._count
        self._count += 1
        if self._count > _LONGEST_DELAY:
            self._check(self._count - _LONGEST_DELAY - 1)

    def match(self, frame: av.VideoFrame) -> None:
        """Count the frame, and give it back its packet's own pts."""
        sent = self._sent.get(-1 if frame.pts is None else frame.pts)
        frame.pts = sent.pts if sent else None
        if sent is None or sent.has_frame:
            self._unmatched_frames += 1
        else:
            sent.has_frame, sent.interlaced = True, frame.interlaced_frame

    def finish(self) -> None:
        """Call it once the decoder is flushed."""
        for number in range(max(self._count - _LONGEST_DELAY, 0), self._count):
            self._check(number)

    def _check(self, number: int) -> None:
        sent, before = self._sent[number], self._sent.pop(number - 1, None)
        is_leading = self._is_leading(number, sent, before)
        if sent.has_frame or not sent.needs_frame or is_leading:
            return
        neighbours = before, self._sent.get(number + 1)
        if any(other and self._shares_frame(sent, other) for other in neighbours):
            return
        if self._unmatched_frames:
            self._unmatched_frames -= 1
        elif self.first_loss_s is None:
            self.first_loss_s = sent.time_s

    def _is_leading(self, number: int, sent: _Sent, before: _Sent | None) -> bool:
        """Whether it is shown before the key frame that opens a recording, as in an open GOP.

        With intra refresh, the first whole frame opens it. Those before refer to frames that the
        file never held.
        """
        if self._refreshing and (sent.has_frame or not sent.is_key or not number):
            self._refreshing, self._opening = not sent.has_frame, (number, sent)
            return True
        self._refreshing = False
        restarts = before is None or (sent.dts and before.dts and sent.dts < before.dts)
        if sent.is_key:
            self._opening = (number, sent) if restarts else None
            return False
        if self._opening is None or number > self._opening[0] + _MOST_LEADING:
            return False
        key = self._opening[1]
        if self._has_pts and sent.pts is not None and key.pts is not None:
            return (sent.pts - key.pts) * self._tick_s < _SAME_TIME_S
        if sent.has_frame:  # in the order of decoding, leading frames come first
            self._opening = None
        return True

    def _shares_frame(self, sent: _Sent, other: _Sent) -> bool:
        """Whether it holds its neighbour's other field, its headers, or a hidden alt-ref frame."""
        if other.interlaced and self._codec in _FIELD_CODECS:
            return True
        if not other.has_frame or sent.dts is None or other.dts is None:
            return False
        return abs(sent.dts - other.dts) * self._tick_s < _SAME_TIME_S
