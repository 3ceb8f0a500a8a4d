"""Opening a file of unknown content so that nothing but that file is read."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, cast

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from vidfilter.errors import NotMediaError, NoVideoError, UnreadableError
from vidfilter.fs.files import open_regular
from vidfilter.media.decoder_threads import set_threads
from vidfilter.media.embedded.lengths import size_before_next_file
from vidfilter.media.ffmpeg_log import Log, capture_errors
from vidfilter.media.integrity.padding import unpadded_size

MAX_PIXELS = 128_000_000
MIN_VIDEO_FRAMES = 8  # in a format for stills, fewer are separate pictures
TOO_LARGE = f"over the limit of {MAX_PIXELS // 1_000_000} million pixels"

# Playlists, which name other files, and text, which FFmpeg can draw, are left out on purpose.
_VIDEO_FORMATS = """amv asf av1 avi bink cavsvideo dhav dirac dnxhd dv flic flv gxf h261
    h263 h264 hevc ifv ivf live_flv m4v matroska mjpeg mov mpeg mpegts mpegvideo mpjpeg mxf nsv nut
    nuv obu ogg rm smk swf vc1 vc1test vvc wtv yuv4mpegpipe"""
_IMAGE_FORMATS = "jpeg jpegls pam"  # Motion JPEG, and the pictures that only FFmpeg decodes
_SOUND_FORMATS = "aac ac3 aiff amr ape au caf dts eac3 flac mp3 w64 wav wv"
_FORMATS = [
    *_VIDEO_FORMATS.split(),
    *(f"{name}_pipe" for name in _IMAGE_FORMATS.split()),
    *_SOUND_FORMATS.split(),
]
_HEAD_BYTES = 1 << 16
_CHANCE_BYTES = 1 << 20  # a longer file is more likely a stream that has lost its start
_NOT_MEDIA = "not a video in any known format, or its start is damaged"
_PAM = re.compile(rb"P7\n.{,1000}?\nENDHDR\n", re.DOTALL)
_TEXT = re.compile(rb"(?!YUV4MPEG|P7\s|#!AMR)[\t-\r -\xff]*")
# PyAV 18 raises at a tag that is not UTF-8; 19 never does, and has dropped the option.
_TAG_OPTIONS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}


class FileAdapter:
    """A file object for FFmpeg: no name to mislead the probe, and no exception raised into C."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.tell = stream.tell
        self.size = os.fstat(stream.fileno()).st_size  # it may be lowered, to hide padding
        self.error: OSError | None = None

    def read(self, size: int) -> bytes:
        try:
            return self._stream.read(max(min(size, self.size - self.tell()), 0))
        except OSError as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset, whence = self.size + offset, os.SEEK_SET
        try:
            return self._stream.seek(offset, whence)
        except (OSError, ValueError):  # a damaged index can point anywhere
            return -1

    def peek(self, offset: int, size: int) -> bytes:
        """Read at an offset without changing the file position."""
        place = self.tell()
        data = self.read(size) if self.seek(offset) >= 0 else b""
        self.seek(place)
        return data

    def raise_read_error(self) -> None:
        if self.error:
            raise UnreadableError(f"cannot be read: {self.error.strerror}")


@dataclass(frozen=True)
class Media:
    """An open file. `head` is its first bytes. `file` and `size` may leave out appended files."""

    container: InputContainer
    size: int
    head: bytes
    file: FileAdapter
    whole_file: FileAdapter
    opening_log: Log

    @property
    def format(self) -> str:
        return self.container.format.name.partition(",")[0]

    @property
    def is_still(self) -> bool:
        """Whether it is in a format for still images."""
        return self.format.endswith("_pipe")


@dataclass(frozen=True)
class Source(Media):
    """An open file and the video stream to read."""

    stream: VideoStream

    @cached_property
    def tick_s(self) -> float:
        """The unit of the video's timestamps."""
        return float(self.stream.time_base or 0)

    @property
    def pixel_aspect(self) -> float:
        ratio = float(self.stream.sample_aspect_ratio or 1)
        return ratio if 1 / 8 <= ratio <= 8 else 1.0


@contextmanager
def open_media(path: Path) -> Iterator[Media]:
    """Raises UnreadableError."""
    with open_regular(path) as stream:
        file, whole = FileAdapter(stream), FileAdapter(stream)
        whole.size = unpadded_size(file.peek, file.size)
        file.size = size_before_next_file(file.peek, whole.size)
        head = file.peek(0, _HEAD_BYTES)
        with capture_errors(enabled=True) as log:
            container = _open_container(file, head)
        with container:
            media = Media(container, file.size, head, file, whole, log)
            if _is_chance_match(media):
                raise NotMediaError(_NOT_MEDIA)
            yield media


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
def open_source(path: Path, *, threads: int = 1) -> Iterator[Source]:
    """Open the video stream that a player would show. Raises UnreadableError."""
    with open_media(path) as media:
        video = shown_stream(media.container)
        if video is None:
            raise _why_no_video(media.container)
        decoder = video.codec_context
        if decoder is None:
            raise UnreadableError("no decoder for its video format")
        if decoder.width * decoder.height > MAX_PIXELS:
            raise UnreadableError(f"its {decoder.width}x{decoder.height} picture is {TOO_LARGE}")
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        if decoder.name == "h264":  # or it guesses how far frames are reordered, and drops some
            decoder.options["strict"] = "strict"
        set_threads(decoder, threads, times_by_dts=media.container.format.name == "avi")
        yield Source(**vars(media), stream=video)


def _open_container(file: FileAdapter, head: bytes) -> InputContainer:
    file.raise_read_error()
    if not head:
        raise NotMediaError("the file is empty")
    try:
        return av.open(
            cast(Any, file),
            "r",
            format="pam_pipe" if _PAM.match(head) else None,  # the probe misses most of these
            buffer_size=1 << 17,
            options={"max_pixels": str(MAX_PIXELS)},  # opening decodes a few frames too
            container_options={
                "protocol_whitelist": "none",
                "format_whitelist": ",".join(_FORMATS),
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


def is_media(path: Path) -> bool:
    """Whether FFmpeg finds video or sound in a file, whatever its name."""
    try:
        with open_regular(path) as stream:
            head = FileAdapter(stream).read(_HEAD_BYTES)
        if 0 < len(head) < _HEAD_BYTES and _TEXT.fullmatch(head):  # spares asking FFmpeg
            return False
        with open_source(path):
            return True
    except NotMediaError:
        return False
    except UnreadableError:
        return True  # the scan will say what is wrong with it
