"""Opening a source with FFmpeg so that nothing but that source is read, and reading its packets."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from vidfilter.errors import NotMediaError, NoVideoError, UnreadableError
from vidfilter.media.carving import extents
from vidfilter.media.decoder_threads import set_threads
from vidfilter.media.ffmpeg_log import Log, capture_errors
from vidfilter.media.formats import HEAD_BYTES, format_by_signature
from vidfilter.media.integrity.padding import TS_BYTES, ends_flv_tag, unpadded_size
from vidfilter.media.integrity.transport_stream import stride_at
from vidfilter.media.pictures.picture import MAX_PIXELS, TOO_LARGE
from vidfilter.media.source import Source

# Playlists, which name other files, text, which FFmpeg can draw, and rows of pictures are left out.
_VIDEO_FORMATS = """amv asf av1 avi bink cavsvideo dhav dirac dnxhd dv flic flv gxf h261
    h263 h264 hevc ifv ivf live_flv m4v matroska mov mpeg mpegts mpegvideo mxf nsv nut
    nuv obu ogg rm smk swf vc1 vc1test vvc wtv yuv4mpegpipe"""
_SOUND_FORMATS = "aac ac3 aiff amr ape au caf dts eac3 flac mp3 w64 wav wv"
_FORMATS = ",".join(f"{_VIDEO_FORMATS} {_SOUND_FORMATS}".split())
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own drop the transparency
_RETRIES = 200
_HEAD_BYTES = 1 << 16
_CHANCE_BYTES = 1 << 20  # a longer file is more likely a stream that has lost its start
_NOT_MEDIA = "not a video in any known format, or its start is damaged"
# PyAV 18 raises at a tag that is not UTF-8; 19 never does, and has dropped the option.
_TAG_OPTIONS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}


class FileAdapter:
    """A file object for FFmpeg: no name to mislead the probe, and no exception raised into C."""

    def __init__(self, source: Source) -> None:
        self._file = source.file(buffered=False)
        self.tell = self._file.tell
        self.error: UnreadableError | None = None

    def read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except UnreadableError as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:  # a damaged index can point anywhere
            return -1

    def raise_read_error(self) -> None:
        if self.error:
            raise self.error


@dataclass(frozen=True)
class Media:
    """`source` is without any padding, and `size` leaves out appended files too."""

    container: InputContainer
    source: Source
    size: int
    head: bytes
    file: FileAdapter
    opening_log: Log

    @property
    def format(self) -> str:
        return self.container.format.name.partition(",")[0]

    def peek(self, offset: int, size: int) -> bytes:
        return self.source.read_at(offset, min(size, self.size - offset))


@dataclass(frozen=True)
class Video(Media):
    """An open file and the video stream to read."""

    stream: VideoStream
    decoder: VideoCodecContext

    @cached_property
    def tick_s(self) -> float:
        """The unit of the video's timestamps."""
        return float(self.stream.time_base or 0)

    @property
    def pixel_aspect(self) -> float:
        ratio = float(self.stream.sample_aspect_ratio or 1)
        return ratio if 1 / 8 <= ratio <= 8 else 1.0


@contextmanager
def open_media(source: Source) -> Iterator[Media]:
    """Raises UnreadableError."""
    source = source.part(0, unpadded_size(source.read_at, source.size), source.name, source.track)
    own = source.part(0, _size_before_next_file(source))
    file, head = FileAdapter(own), own.read_at(0, _HEAD_BYTES)
    with capture_errors(enabled=True) as log:
        container = _open_container(file, head, _FORMATS)
    with container:
        media = Media(container, source, own.size, head, file, log)
        if _is_chance_match(media):
            raise NotMediaError(_NOT_MEDIA)
        yield media


def stated_end(source: Source) -> int | None:
    """Of an MP4, Matroska, AVI or ASF file. It lies past the source's if that is cut short."""
    carving = format_by_signature(source.read_at(0, HEAD_BYTES)).carving
    stating = (extents.mp4, extents.matroska, extents.riff, extents.asf)
    end = carving.extent(source, 0) if carving and carving.extent in stating else None
    return end if isinstance(end, int) and end > 0 else None


def _size_before_next_file(source: Source) -> int:
    """Where to stop a demuxer that would read on into an appended file and take it for damage."""
    peek, size = source.read_at, source.size
    if starts := [at for at in (0, 4) if stride_at(peek, at)]:
        last = max(size - 4 * TS_BYTES, 0)
        is_whole = any(stride_at(peek, max(last - spare, 0)) for spare in (0, 12, 64))
        end = None if is_whole else extents.mpegts(source, starts[0])
    elif peek(0, 4) == b"FLV\x01":  # FFmpeg itself reads joined FLV files
        end = None if ends_flv_tag(peek, size) else extents.flv(source, 0)
    else:
        end = None if peek(4, 4).isalpha() else stated_end(source)  # an MP4 is read by its index
    end = end[1] if isinstance(end, tuple) else end
    return end if end and end > 0 and format_by_signature(peek(end, HEAD_BYTES)).carving else size


def _is_chance_match(media: Media) -> bool:
    """FFmpeg takes some programs and tables for a stream that has no container."""
    has_start_code, is_short = media.head.startswith(b"\0\0"), media.size < _CHANCE_BYTES
    if media.format == "mp3":
        return media.size < _HEAD_BYTES and not media.head.startswith((b"ID3", b"\xff", b"\0\0"))
    if media.format in ("cavsvideo", "h261", "h263", "m4v") and is_short:
        return not (has_start_code or media.head.startswith(b"\0\1")) or media.size < 64
    if media.format in ("h264", "hevc", "mpegvideo", "vvc") and not has_start_code:
        decoders = [stream.codec_context for stream in media.container.streams.video]
        return is_short and not any(decoder and decoder.width for decoder in decoders)
    return False


@contextmanager
def open_video(source: Source, *, threads: int = 1) -> Iterator[Video]:
    """Open its track, or else the stream that a player would show. Raises UnreadableError."""
    with open_media(source) as media:
        stream = shown_stream(media.container)
        if track := source.track:
            is_ts, streams = media.format == "mpegts", moving_streams(media.container)
            stream = next((s for s in streams if (s.id if is_ts else s.index) == track.key), None)
            if stream is None:
                raise UnreadableError("its track is of an unknown kind, or begins too late")
        if stream is None:
            raise _why_no_video(media.container)
        if (decoder := stream.codec_context) is None:
            raise UnreadableError("no decoder for its video format")
        if decoder.width * decoder.height > MAX_PIXELS:
            raise UnreadableError(f"its {decoder.width}x{decoder.height} picture is {TOO_LARGE}")
        if track and track.with_alpha and decoder.name in ALPHA_DECODERS:
            decoder = cast(
                VideoCodecContext, av.CodecContext.create(ALPHA_DECODERS[decoder.name], "r")
            )
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        if decoder.name == "h264":  # or it guesses how far frames are reordered, and drops some
            decoder.options["strict"] = "strict"
        set_threads(decoder, threads, times_by_dts=media.container.format.name == "avi")
        yield Video(**vars(media), stream=stream, decoder=decoder)


def has_alpha(stream: VideoStream) -> bool:
    """In its pixels. WebM keeps it beside its packets."""
    pixels = stream.codec_context and stream.codec_context.format
    return bool(
        pixels and not pixels.has_palette and any(one.is_alpha for one in pixels.components)
    )


def _open_container(file: FileAdapter, head: bytes, formats: str) -> InputContainer:
    if not head:
        raise NotMediaError("the file is empty")
    try:
        return av.open(
            cast(Any, file),
            "r",
            buffer_size=1 << 17,
            options={"max_pixels": str(MAX_PIXELS)},  # opening decodes a few frames too
            container_options={
                "protocol_whitelist": "none",
                "format_whitelist": formats,
                "fflags": "-genpts",  # invented timestamps are out of order in AVI with B-frames
            },
            **_TAG_OPTIONS,
        )
    except av.FFmpegError as error:
        file.raise_read_error()
        if head[4:8] in (b"ftyp", b"mdat", b"moov"):
            raise UnreadableError("an MP4 or MOV file whose index is missing or damaged") from error
        if head.startswith((b"\x1a\x45\xdf\xa3", b"FLV\x01")) or head[8:12] == b"AVI ":
            raise UnreadableError("a video whose header is damaged") from error
        raise NotMediaError(_NOT_MEDIA) from error


def moving_streams(container: InputContainer) -> list[VideoStream]:
    return [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]


def shown_stream(container: InputContainer) -> VideoStream | None:
    if not (moving := moving_streams(container)):
        return None
    best = container.streams.best("video")
    return next((stream for stream in moving if stream is best), moving[0])


def _why_no_video(container: InputContainer) -> UnreadableError:
    # FFmpeg calls a stream that it cannot identify data; it may well be the picture.
    if container.format.name == "mpegts" and any(_is_unknown(s) for s in container.streams):
        return UnreadableError("it holds a stream of an unknown kind, and no other video")
    if any(s.codec_context and s.codec_context.sample_rate for s in container.streams.audio):
        return NoVideoError("it holds sound only")
    return NotMediaError("it holds neither pictures nor sound")


def _is_unknown(stream: av.stream.Stream) -> bool:
    return stream.type in ("data", "unknown") and stream.name in (None, "none", "bin_data")


def is_media(source: Source) -> bool:
    """Whether FFmpeg finds video or sound in it."""
    try:
        with open_video(source):
            return True
    except UnreadableError as error:
        return not isinstance(error, NotMediaError)  # the scan will say what is wrong with it


def opens_as(source: Source, formats: str) -> bool:
    """Whether FFmpeg takes it for one of these formats, by its names for them."""
    with suppress(UnreadableError), _open_container(FileAdapter(source), b"?", formats):
        return True
    return False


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
