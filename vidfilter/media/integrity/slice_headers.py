"""The damage that shows in a packet without decoding it, for a fast scan."""

import av
from av.bitstream import BitStreamFilterContext

from vidfilter.media.video import Video


class HeaderChecker:
    """Give it every packet in turn: a slice's header depends on earlier parameter sets."""

    def __init__(self, video: Video) -> None:
        self._stream = video.stream
        self._parses = video.decoder.name in ("h264", "hevc")
        self._parser: BitStreamFilterContext | None = None

    def is_valid(self, packet: av.Packet) -> bool:
        try:
            if self._parses:
                self._parser = self._parser or BitStreamFilterContext(
                    "filter_units=discard=all", self._stream
                )
                self._parser.filter(av.Packet(bytes(packet)))  # a copy, since it empties its input
        except av.FFmpegError:
            return False
        return any(memoryview(packet)[:16])  # not a hole of zeros
