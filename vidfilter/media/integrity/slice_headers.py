"""What a packet's headers tell without decoding it."""

import av
from av.bitstream import BitStreamFilterContext

from vidfilter.media.video import Video


class HeaderChecker:
    """Give one method the packets in turn: a slice's header depends on earlier parameter sets."""

    def __init__(self, video: Video) -> None:
        self._stream = video.stream
        self._parses = video.decoder.name in ("h264", "hevc")
        self._parser: BitStreamFilterContext | None = None

    def is_valid(self, packet: av.Packet) -> bool:
        return self._is_kept(packet, "all") is not None and any(memoryview(packet)[:16])  # no hole

    def is_depended_on(self, packet: av.Packet) -> bool:
        """Whether another frame may refer to its own. A damaged one may."""
        return self._is_kept(packet, "nonref") is not False

    def _is_kept(self, packet: av.Packet, discard: str) -> bool | None:
        if not self._parses:
            return True
        try:
            self._parser = self._parser or BitStreamFilterContext(
                f"filter_units=discard={discard}", self._stream
            )
            # A copy, since it empties its input.
            return bool(self._parser.filter(av.Packet(bytes(packet))))
        except av.FFmpegError:
            return None
