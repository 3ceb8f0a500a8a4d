"""Data after a video that neither it nor any file appended to it explains."""

from vidfilter.media.carving.carver import Find
from vidfilter.media.integrity.mp4_boxes import boxes
from vidfilter.media.integrity.truncation import PacketStats
from vidfilter.media.video import Video

_INDEX_BYTES_PER_PACKET = 48


def describe_unread_data(video: Video, stats: PacketStats, finds: list[Find]) -> str | None:
    """A message for the user, or None. Call it after the last packet."""
    size = video.source.size
    end, extras = stats.end_byte, stats.cover_bytes + _INDEX_BYTES_PER_PACKET * stats.packets
    if video.format == "mov":
        end, extras = max((box.end for box in boxes(video.peek, 0, size)), default=0), 0
    if not end:
        return None
    extras += sum(len(attachment.data) for attachment in video.container.streams.attachments)
    extras += sum(max(find.end - max(find.start, end), 0) for find in finds)
    if (unread := size - end - extras) > max(size / 10, 1 << 15):
        return f"the last {unread / size:.0%} of the file is not part of its video"
    return None
