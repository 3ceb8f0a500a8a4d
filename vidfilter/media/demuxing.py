"""Reading a source's video packets, past errors in its container."""

from collections.abc import Callable, Iterator

import av

from vidfilter.media.ffmpeg_log import Log, capture_errors
from vidfilter.media.integrity.container import ContainerCheck, logs_damage
from vidfilter.media.source import Media, Source

_RETRIES = 200


class Demuxer:
    """Iterate it once; `damage` then holds the first sign that the file was not read whole."""

    def __init__(
        self, source: Source, on_progress: Callable[[float], None], *, read_log: bool = True
    ) -> None:
        self._source, self._on_progress = source, on_progress
        self._read_log = read_log and logs_damage(source)
        self._check = ContainerCheck(source)

    @property
    def damage(self) -> str | None:
        return self._check.damage

    @property
    def holds_parts(self) -> bool:
        return self._check.holds_parts

    def __iter__(self) -> Iterator[av.Packet]:
        source, check = self._source, self._check
        for packet in all_packets(source, check.report, check.add_log if self._read_log else None):
            check.add_packet(packet)
            self._on_progress(check.stats.end_byte / source.size)
            if packet.stream is source.stream:
                yield packet
        check.finish(lambda: self._on_progress(1.0))
        source.file.raise_read_error()
        source.whole_file.raise_read_error()


def all_packets(
    media: Media,
    on_damage: Callable[[str], None],
    on_log: Callable[[Log], None] | None = None,
) -> Iterator[av.Packet]:
    """Those of every stream, past errors."""
    container, file = media.container, media.file
    packets, stalls, position = container.demux(), 0, -1
    while stalls < _RETRIES:
        try:
            with capture_errors(on_log is not None) as log:
                packet = next(packets, None)
        except av.FFmpegError as error:
            on_damage(f"its container is damaged ({error.strerror})")
            stalls = stalls + 1 if file.tell() <= position else 0
            packets, position = container.demux(), max(position, file.tell())
            continue
        except IndexError:  # PyAV raises it at the end, if a stream began midway
            return
        if on_log:
            on_log(log)
        if packet is None:
            return
        if packet.size:
            yield packet
