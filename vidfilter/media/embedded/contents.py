"""What a file that FFmpeg opens holds besides the one video stream that is read."""

from array import array
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import av
import numpy as np
from av.stream import Disposition, Stream

from vidfilter.media.embedded.lengths import end_of
from vidfilter.media.embedded.signatures import ALL, PICTURES, RECURRING, VIDEOS, kind_at
from vidfilter.media.embedded.spans import Region, Span, find_spans
from vidfilter.media.embedded.transport_stream import runs
from vidfilter.media.integrity.mp4_boxes import boxes, child
from vidfilter.media.source import Media, moving_streams

_EXACT_POSITIONS = ("avi", "flv", "matroska", "mov", "mpegts")  # elsewhere, packets are scattered
_PICTURE_CODECS = ("gif", "jpeg2000", "mjpeg", "mjpegb", "png", "webp")
_FONT_STARTS = (b"\0\1\0\0", b"OTTO", b"ttcf", b"true", b"wOFF", b"wOF2")
_MIN_GAP_BYTES = 256


class Attachment(NamedTuple):
    name: str
    data: bytes
    is_cover: bool


class PacketPlaces:
    """The bytes that packets take up, the streams that have any, and the cover pictures."""

    def __init__(self) -> None:
        self.streams: set[int] = set()
        self.covers: list[tuple[Stream, bytes]] = []
        self._bounds = array("q")

    def add(self, packet: av.Packet, *, placed: bool = True) -> None:
        if packet.stream_index not in self.streams:
            self.streams.add(packet.stream_index)
            if packet.stream.disposition & Disposition.attached_pic:
                self.covers.append((packet.stream, bytes(packet)))
        start, bounds = packet.pos, self._bounds
        if bounds and start == bounds[-2]:  # Matroska laces several into one block
            bounds[-1] += packet.size
        elif placed and start is not None:
            bounds.extend((start, start + packet.size))

    @property
    def bounds(self) -> np.ndarray:
        return np.frombuffer(self._bounds, np.int64).reshape(-1, 2)


class Contents:
    """`own` is the stream that is read, and `places` are those of every packet of a video."""

    def __init__(
        self,
        media: Media,
        own: Stream | None,
        places: PacketPlaces,
        on_progress: Callable[[], None],
    ) -> None:
        self._media, self._own, self._places, self._on_progress = media, own, places, on_progress
        self._peek, self._size = media.whole_file.peek, media.whole_file.size

    @cached_property
    def tracks(self) -> dict[int, str]:
        """Names for the further videos, by stream index; in MPEG-TS, by PID."""
        media, own = self._media, self._own
        if media.format == "mpegts":
            keys, own_key = self._transport_stream[0], own.id if own else None
        else:
            keys = {s.index for s in moving_streams(media.container)} & self._places.streams
            own_key = own.index if own else None
            if len(keys) > 1 and media.format == "mov":
                keys -= self._auxiliary_tracks()
        numbered = enumerate(sorted(keys), 1)
        return {key: f"track {number}" for number, key in numbered if key != own_key}

    @cached_property
    def attachments(self) -> list[Attachment]:
        return [one for one in self._attached if not one.data.startswith(_FONT_STARTS)]

    @cached_property
    def spans(self) -> list[Span]:
        return list(self.find_spans())

    def find_spans(self) -> Iterator[Span]:
        known = [one.data for one in self._attached]
        return find_spans(self._peek, self._size, self._regions(), self._on_progress, known)

    @cached_property
    def _attached(self) -> list[Attachment]:
        container = self._media.container
        found = [
            Attachment(stream.name or "attachment", stream.data, is_cover=False)
            for stream in container.streams.attachments
        ]
        for stream, data in self._places.covers:
            if not (self._own and stream.disposition & Disposition.timed_thumbnails):
                name = stream.metadata.get("filename", "cover")  # Matroska's attached pictures
                is_cover = not self._own or "cover" in name.lower()
                found.append(Attachment(name, data, is_cover))
        return [one for one in found if one.data]

    @cached_property
    def _transport_stream(self) -> tuple[set[int], np.ndarray]:
        """The PIDs of its videos, and the ranges of bytes that hold packets."""
        declared = {stream.id for stream in moving_streams(self._media.container)}
        pids: set[int] = set()
        bounds = [(0, 0)]
        for run in runs(self._peek, self._media.size, self._on_progress):
            pids |= run.video_pids()
            pids |= {pid for pid in declared - pids if pid in run.pids}  # scrambled, or VC-1
            bounds.append((run.start, run.end - 4))
        return pids, np.array(bounds)

    def _auxiliary_tracks(self) -> set[int]:
        """Depth maps and alpha planes. FFmpeg numbers the tracks in the order of their boxes."""
        moov = next((box for box in boxes(self._peek, 0, self._size) if box.kind == b"moov"), None)
        inside = boxes(self._peek, moov.start, moov.end) if moov else ()
        found = set()
        for index, track in enumerate(box for box in inside if box.kind == b"trak"):
            media = child(self._peek, track, b"mdia")
            handler = media and child(self._peek, media, b"hdlr")
            if handler and self._peek(handler.start + 8, 4) == b"auxv":
                found.add(index)
        return found

    def _regions(self) -> Iterator[Region]:
        media, bounds = self._media, self._places.bounds
        kinds = ALL - RECURRING.get(media.format, set())
        if media.is_still:
            yield Region(1, self._size, kinds - PICTURES)
            return
        if media.format == "mpegts":
            bounds = self._transport_stream[1]
        end = max(int(bounds.max(initial=1)), 1)
        if media.size < self._size:
            stated = media.size
        elif media.format in ("asf", "avi", "matroska", "mov"):
            stated = end_of(kind_at(self._peek, 0), self._peek, 0, self._size) or 0
        else:
            stated = 0
        if stated >= end:
            yield Region(stated, self._size, ALL, follows_file=True)
        else:
            stated = self._size
        if media.format not in _EXACT_POSITIONS:
            yield Region(end, stated, kinds)
            return
        # Frames that an edit list leaves out, and a camera's own thumbnails, are no further files.
        streams = media.container.streams.video
        if media.format == "avi" or any(self._holds_pictures(stream) for stream in streams):
            kinds -= PICTURES
        if media.format == "mov":
            indexes = [box for box in boxes(self._peek, 0, stated) if box.kind == b"moov"]
            yield from (Region(box.start, box.end, kinds & VIDEOS) for box in indexes)
            bounds = np.concatenate([bounds, *([box[1:]] for box in indexes)])
        yield from (Region(start, stop, kinds) for start, stop in _gaps(bounds, stated))

    @staticmethod
    def _holds_pictures(stream: Stream) -> bool:
        flags = stream.disposition
        is_cover = flags & Disposition.attached_pic and not flags & Disposition.timed_thumbnails
        return bool(stream.codec_context and stream.name in _PICTURE_CODECS and not is_cover)


def _gaps(bounds: np.ndarray, end: int) -> Iterator[tuple[int, int]]:
    """What these ranges leave out, from the second byte to `end`."""
    bounds = bounds[np.argsort(bounds[:, 0])].clip(1, end)
    starts = np.maximum.accumulate(np.append(1, bounds[:, 1]))
    stops = np.append(bounds[:, 0], end)
    wide = stops - starts >= _MIN_GAP_BYTES
    return zip(starts[wide].tolist(), stops[wide].tolist(), strict=True)
