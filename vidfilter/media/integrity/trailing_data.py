"""Data after a video that neither it nor any file appended to it explains."""

from vidfilter.media.embedded.spans import Span
from vidfilter.media.integrity.mp4_boxes import boxes
from vidfilter.media.integrity.truncation import PacketStats
from vidfilter.media.source import Source

_INDEX_BYTES_PER_PACKET = 48


def describe_unread_data(source: Source, stats: PacketStats, spans: list[Span]) -> str | None:
    """A message for the user, or None. Call it after the last packet."""
    size = source.whole_file.size
    end, extras = stats.end_byte, stats.cover_bytes + _INDEX_BYTES_PER_PACKET * stats.packets
    if source.format == "mov":
        end, extras = max((box.end for box in boxes(source.file.peek, 0, size)), default=0), 0
    if source.is_still or not end:
        return None
    extras += sum(len(attachment.data) for attachment in source.container.streams.attachments)
    extras += sum(max(span.end - max(span.start, end), 0) for span in spans)
    if (unread := size - end - extras) > max(size / 10, 1 << 15):
        return f"the last {unread / size:.0%} of the file is not part of its video"
    return None
