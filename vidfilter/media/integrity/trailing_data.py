"""Pictures and videos in a file that reading its one video stream leaves unseen."""

import re
from collections.abc import Callable

from vidfilter.media.integrity.mp4_boxes import boxes
from vidfilter.media.integrity.truncation import PacketStats
from vidfilter.media.source import Source
from vidfilter.media.stills import has_more_pages

_SECOND_VIDEO = "it holds another video as well, which was not read"
_VIDEO_START = re.compile(
    rb"\0\0\0.ftyp[\w ]{4}|\x1a\x45\xdf\xa3.{1,48}?(matroska|webm)|FLV\x01.\0\0\0\x09|RIFF....AVI "
    rb"|\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    re.DOTALL,
)
_MPEG_PICTURE_START = re.compile(rb"\0\0\x01[\xe0-\xef]..[\x80-\x8f][\x80\xc0]", re.DOTALL)
_INDEX_BYTES_PER_PACKET = 48
_BLOCK_BYTES, _OVERLAP_BYTES = 1 << 20, 64


def describe_unread_data(
    source: Source, stats: PacketStats, on_progress: Callable[[], None]
) -> str | None:
    """A message for the user, or None. Call it after the last packet."""

    def holds(pattern: re.Pattern[bytes], start: int) -> bool:
        for offset in range(start, source.size, _BLOCK_BYTES):
            on_progress()
            if pattern.search(source.file.peek(offset, _BLOCK_BYTES + _OVERLAP_BYTES)):
                return True
        return False

    if has_more_pages(source):
        return "it holds several pictures, pages or tiles, and one was read"
    if source.is_still:
        return _SECOND_VIDEO if holds(_VIDEO_START, 8) else None  # a phone's motion photo
    if any(start > stats.last_video_start for start in stats.other_video_starts.values()):
        return _SECOND_VIDEO
    lone_video = source.format == "mpegts" and not stats.other_video_starts
    if lone_video and holds(_MPEG_PICTURE_START, stats.last_video_start + 204):
        return _SECOND_VIDEO  # a joined recording, under a stream number that came too late
    end, extras = stats.end_byte, stats.cover_bytes + _INDEX_BYTES_PER_PACKET * stats.packets
    if source.format == "mov":
        end, extras = max((box.end for box in boxes(source)), default=0), 0
    if not end:
        return None
    extras += sum(len(attachment.data) for attachment in source.container.streams.attachments)
    if (unread := source.size - end - extras) > max(source.size / 10, 1 << 15):
        return f"the last {unread / source.size:.0%} of the file is not part of its video"
    return _SECOND_VIDEO if holds(_VIDEO_START, end) else None
