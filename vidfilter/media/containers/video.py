"""What a file that FFmpeg opens holds besides the one video stream that is read."""

from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import islice

import av
import numpy as np
from av.stream import Disposition, Stream

from vidfilter.errors import UnreadableError
from vidfilter.media.carving import base64_text
from vidfilter.media.carving.carver import Find, as_items, carve, finds_in
from vidfilter.media.containers.item import Allowance, Item, refused
from vidfilter.media.formats import CARVED, MPEG_PS, MPEG_TS, PICTURE
from vidfilter.media.integrity.mp4_boxes import boxes, child
from vidfilter.media.integrity.transport_stream import runs
from vidfilter.media.source import Source, Track
from vidfilter.media.video import (
    ALPHA_DECODERS,
    Media,
    all_packets,
    has_alpha,
    moving_streams,
    open_media,
    shown_stream,
    stated_end,
)

MAX_TRACKS = 64
_EXACT_POSITIONS = ("avi", "flv", "matroska", "mov", "mpegts")  # elsewhere, packets are scattered
_PICTURE_CODECS = ("gif", "jpeg2000", "mjpeg", "mjpegb", "png", "tiff", "webp")
_FONT_STARTS = (b"\0\1\0\0", b"OTTO", b"ttcf", b"true", b"wOFF", b"wOF2")
_MIN_GAP_BYTES = 256


def items(source: Source, allowance: Allowance) -> Iterator[Item]:
    with ExitStack() as stack:
        try:
            media = stack.enter_context(open_media(source))
        except UnreadableError:  # reading it has said why
            yield from carve(source, [(0, 1)])
            return
        places, has_video = PacketPlaces(), bool(moving_streams(media.container))
        # Of sound, only the covers count, and they come first.
        most = None if has_video else len(media.container.streams.video)
        for packet in islice(all_packets(media, lambda damage: None), most):
            source.on_progress()
            places.add(packet, placed=has_video)
        yield from Contents(media, shown_stream(media.container), places).items()


class PacketPlaces:
    """The bytes that packets take up, the streams that have any, and the cover pictures."""

    def __init__(self) -> None:
        self.streams: set[int] = set()
        self.with_alpha: set[int] = set()
        self.covers: list[tuple[Stream, bytes]] = []
        self._bounds = array("q")

    def add(self, packet: av.Packet, *, placed: bool = True) -> None:
        if packet.stream_index not in self.streams:
            self.streams.add(packet.stream_index)
            if packet.stream.disposition & Disposition.attached_pic:
                self.covers.append((packet.stream, bytes(packet)))
        if (
            packet.is_keyframe
            and packet.has_sidedata("matroska_block_additional")
            and packet.stream.name in ALPHA_DECODERS
        ):
            self.with_alpha.add(packet.stream_index)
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

    def __init__(self, media: Media, own: Stream | None, places: PacketPlaces) -> None:
        self._media, self._own, self._places, self._source = media, own, places, media.source

    def items(self) -> Iterator[Item]:
        tracks = list(self._tracks())
        yield from tracks[:MAX_TRACKS]
        if len(tracks) > MAX_TRACKS:
            cause = f"it holds over the limit of {MAX_TRACKS} further video tracks"
            yield refused(f"{tracks[MAX_TRACKS].name} and later", cause)
        for name, data, is_cover in self._attached:
            if not data.startswith(_FONT_STARTS):
                yield Item(name, [data], role="cover" if is_cover else "member")
        yield from as_items(self._source, self.finds, lambda find: f"appended at byte {find.start}")

    def _tracks(self) -> Iterator[Item]:
        """By stream index; in MPEG-TS by PID, and from where each begins."""
        media, own = self._media, self._own
        streams = {stream.index: stream for stream in moving_streams(media.container)}
        if media.format == "mpegts":
            starts, own_key, streams = self._transport_stream[0], own.id if own else None, {}
        else:
            starts = dict.fromkeys(streams.keys() & self._places.streams, 0)
            own_key = own.index if own else None
            for key in (
                self._auxiliary_tracks() if len(starts) > 1 and media.format == "mov" else ()
            ):
                starts.pop(key, None)
        for number, (key, start) in enumerate(sorted(starts.items()), 1):
            views = {f"track {number}": Track(key)} if key != own_key else {}
            # Its own reading ignores transparency, and so sees what lies under it.
            if key in streams and (has_alpha(streams[key]) or key in self._places.with_alpha):
                views[f"track {number} with transparency"] = Track(key, with_alpha=True)
            for name, track in views.items():
                yield Item(name, (), self._source.part(start, media.size, track=track), "view")

    @cached_property
    def finds(self) -> list[Find]:
        """Raises UnreadableError."""
        attached = [data for _, data, _ in self._attached]
        return [
            find
            for find in self._finds()
            for head in [self._source.read_at(find.start, min(find.end - find.start, 1 << 16))]
            if not any(head in data for data in attached)
        ]

    @cached_property
    def _attached(self) -> list[tuple[str, bytes, bool]]:
        """Each one's name and data, and whether it is a cover."""
        streams = self._media.container.streams.attachments
        found = [(stream.name or "attachment", stream.data, False) for stream in streams]
        for stream, data in self._places.covers:
            if not (self._own and stream.disposition & Disposition.timed_thumbnails):
                name = stream.metadata.get("filename", "cover")  # Matroska's attached pictures
                found.append((name, data, not self._own or "cover" in name.lower()))
        return [one for one in found if one[1]]

    @cached_property
    def _transport_stream(self) -> tuple[dict[int, int], np.ndarray]:
        """Where to begin reading each video's PID, and the ranges of bytes that hold packets."""
        declared = {stream.id for stream in moving_streams(self._media.container)}
        starts: dict[int, int] = {}
        bounds, table = [(0, 0)], 0
        for run in runs(self._source.read_at, self._media.size):
            pids, tables = run.pids, run.offsets_of(0)
            # The declared ones may be scrambled, or VC-1.
            for pid in (run.video_pids() | {pid for pid in declared if pid in pids}) - set(starts):
                before = tables[tables < run.offsets_of(pid)[0]]
                starts[pid] = 0 if pid in declared else int(before.max(initial=table))
            table = int(tables.max(initial=table))
            bounds.append((run.start, run.end - 4))
        return starts, np.array(bounds)

    def _auxiliary_tracks(self) -> Iterator[int]:
        """Depth maps and alpha planes. FFmpeg numbers the tracks in the order of their boxes."""
        peek, size = self._source.read_at, self._source.size
        moov = next((box for box in boxes(peek, 0, size) if box.kind == b"moov"), None)
        inside = boxes(peek, moov.start, moov.end) if moov else ()
        for index, track in enumerate(box for box in inside if box.kind == b"trak"):
            media = child(peek, track, b"mdia")
            handler = media and child(peek, media, b"hdlr")
            if handler and peek(handler.start + 8, 4) == b"auxv":
                yield index

    def _finds(self) -> Iterator[Find]:
        media, source = self._media, self._source
        bounds = self._transport_stream[1] if media.format == "mpegts" else self._places.bounds
        end = max(int(bounds.max(initial=1)), 1)
        stated = media.size if media.size < source.size else stated_end(source) or 0
        stated = stated if end <= stated <= source.size else source.size
        kinds = [
            one
            for one in (*CARVED, *base64_text.FORMATS)
            if one is not {"mpeg": MPEG_PS, "mpegts": MPEG_TS}.get(media.format)
        ]
        # Frames that an edit list leaves out, and a camera's own thumbnails, are no further files.
        no_pictures = [one for one in kinds if one.reader != PICTURE]
        if media.format == "avi" or any(map(_holds_pictures, media.container.streams.video)):
            kinds = no_pictures
        indexes = []
        if media.format == "mov":
            indexes = [box[1:] for box in boxes(source.read_at, 0, stated) if box.kind == b"moov"]
        if media.format in _EXACT_POSITIONS:
            unused = _gaps(
                np.concatenate([bounds, np.reshape(indexes, (-1, 2))]).astype(int), stated
            )
        else:
            unused = iter([(end, stated)])
        for ranges, only in ((indexes, no_pictures), (unused, kinds)):
            for start, stop in ranges:
                yield from finds_in(source, start, stop, bare=False, only=only)
        yield from finds_in(source, stated)


def _holds_pictures(stream: Stream) -> bool:
    flags = stream.disposition
    is_cover = flags & Disposition.attached_pic and not flags & Disposition.timed_thumbnails
    return bool(stream.codec_context and stream.name in _PICTURE_CODECS and not is_cover)


def _gaps(bounds: np.ndarray, end: int) -> Iterator[tuple[int, int]]:
    """What these ranges leave out, from the second byte to `end`. There are millions."""
    bounds = bounds[np.argsort(bounds[:, 0])].clip(1, end)
    starts = np.maximum.accumulate(np.append(1, bounds[:, 1]))
    stops = np.append(bounds[:, 0], end)
    wide = stops - starts >= _MIN_GAP_BYTES
    return zip(starts[wide].tolist(), stops[wide].tolist(), strict=True)
