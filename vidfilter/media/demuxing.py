"""Reading a video's video packets, past errors in its container."""

from collections.abc import Iterator

import av

from vidfilter.media.integrity.container import ContainerCheck, logs_damage
from vidfilter.media.video import Video, all_packets


class Demuxer:
    """Iterate it once; `damage` then holds the first sign that the file was not read whole."""

    def __init__(self, video: Video, *, read_log: bool = True) -> None:
        self._video = video
        self._read_log = read_log and logs_damage(video)
        self._check = ContainerCheck(video)

    @property
    def damage(self) -> str | None:
        return self._check.damage

    @property
    def holds_items(self) -> bool:
        return self._check.holds_items

    def __iter__(self) -> Iterator[av.Packet]:
        video, check = self._video, self._check
        for packet in all_packets(video, check.report, check.add_log if self._read_log else None):
            check.add_packet(packet)
            video.source.on_progress(check.stats.end_byte / video.size)
            if packet.stream is video.stream:
                yield packet
        check.finish()
        video.file.raise_read_error()
