"""The pages or frames of a picture file, decoded one by one."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO, cast

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageFile, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.item import WRONG_CHECKSUM
from vidfilter.media.formats import PATTERNS, RAW, Format, format_of
from vidfilter.media.integrity.mp4_boxes import boxes
from vidfilter.media.pictures import jpeg, raw, structure, tiff
from vidfilter.media.pictures.picture import (
    DAMAGED,
    MAX_FRAMES,
    Frame,
    Picture,
    check_size,
    decoding,
)
from vidfilter.media.pictures.pixels import (
    by_ffmpeg,
    load_what_decodes,
    orientation_of,
    to_8_bits,
    views_of,
    views_of_array,
)
from vidfilter.media.source import Source
from vidfilter.media.video import opens_as

PAGE_S = 0.04  # a still lasts as long as one frame of a video
# A file's pages or frames may have so many pixels together, and more for each byte that it has.
FREE_PIXELS, PIXELS_PER_BYTE = 250_000_000, 2000
_TOO_MANY_PIXELS = (
    f"its frames are over the limit of {FREE_PIXELS // 10**6} million pixels"
    f" plus {PIXELS_PER_BYTE:,} for each of its bytes"
)
_MAX_BAD_PAGES = 100
_DEFAULT_FRAME_MS = 100  # browsers show a frame of 10 ms or less for this long
_DIM_LEVEL = 64  # in 8 bits, what is left of 14 or fewer
_PILLOW_NAMES = {"JPEG 2000": "JPEG2000", "Photoshop": "PSD", "Netpbm": "PPM", "Sun raster": "SUN"}
_PILLOW_NAMES |= {"JPEG XL": "JXL"}


_Page = Callable[[], list[Picture]]


class PictureFile:
    """`damage` holds the first sign of loss. The other attributes are known from the first frame
    on; `animation_frames` is 0 for pages."""

    def __init__(self, source: Source, format: Format) -> None:
        self.damage: str | None = None
        self.format, self.animation_frames, self.states_length = format.name, 0, True
        self._source, self._kind = source, format.name.removesuffix(" picture")
        self._signature = format.signature
        self._most_pixels = FREE_PIXELS + PIXELS_PER_BYTE * source.size

    def frames(self, start_s: float = 0.0) -> Iterator[Frame]:
        """Pages before `start_s` may be left out. Raises UnreadableError if none decodes."""
        count = pixels = 0
        try:
            with decoding():
                for count, frame in enumerate(self._frames(start_s), 1):
                    if count > MAX_FRAMES:
                        raise UnreadableError(f"it has over {MAX_FRAMES:,} pages or frames")
                    yield frame
                    pixels += (area := frame.views[0].width * frame.views[0].height)
                    if max(pixels, area * self.animation_frames) > self._most_pixels:
                        raise UnreadableError(_TOO_MANY_PIXELS)
        except UnreadableError as error:
            self.report(str(error))
            if not count:
                raise
        if not count:
            raise UnreadableError(self.damage or DAMAGED)

    def report(self, damage: str) -> None:
        self.damage = self.damage or damage

    def _report_several(self) -> None:
        self.report(f"it holds several {self._kind} pictures, and only the first can be read")

    def _frames(self, start_s: float) -> Iterator[Frame]:
        source, kind = self._source, self._kind
        paged = {"JPEG": self._jpeg, "HEIF": self._heif, "TIFF": self._tiff}
        paged |= {"PAM": self._by_ffmpeg, "XPM": self._by_ffmpeg}
        if pages := self._raw if self.format == RAW else paged.get(kind):
            return self._pages(pages(), start_s)
        count = structure.gif_frames(source, self.report) if kind == "GIF" else 0
        file = structure.bare_png(source.file(), self.report) if kind == "PNG" else source.file()
        image = _open(file, _PILLOW_NAMES.get(kind, kind.upper()))
        if kind in ("PNG", "WebP", "AVIF") and getattr(image, "is_animated", False):
            count = getattr(image, "n_frames", 0)
        if count:
            return self._animation(image, count)
        if (
            (kind == "Netpbm" and structure.has_next_netpbm(source, image))
            or (kind == "AVIF" and _is_collection(source.file()))
            or (kind == "JPEG XL" and opens_as(source, "jpegxl_anim"))
        ):
            self._report_several()
        return self._pages(iter([partial(self._decode, image, 0)]), start_s)

    def _pages(self, pages: Iterator[_Page], start_s: float) -> Iterator[Frame]:
        bad, skipped = 0, None
        for number, page in enumerate(pages):
            self._source.on_progress(number / (self.animation_frames or number + 10))
            times = round(number * PAGE_S, 6), round((number + 1) * PAGE_S, 6)
            if times[1] < start_s:
                skipped = times[0]
                continue
            skipped = None
            try:
                with decoding():
                    views = page()
            except UnreadableError as error:
                self.report(f"page {number + 1}: {error}" if number else str(error))
                if (bad := bad + 1) == _MAX_BAD_PAGES:
                    return
            else:
                yield Frame(number, *times, views)
        if skipped is not None:  # a time past the end shows the last page
            yield from self._frames(skipped + PAGE_S / 2)

    def _animation(self, image: ImageFile.ImageFile, count: int) -> Iterator[Frame]:
        self.animation_frames, now_ms = count, 0.0
        for number in range(count):
            self._source.on_progress(number / count)
            image.seek(number)
            views = self._decode(image)
            shown_ms = image.info.get("duration") or 0
            start_ms, now_ms = now_ms, now_ms + (shown_ms if shown_ms > 10 else _DEFAULT_FRAME_MS)
            yield Frame(number, round(start_ms / 1000, 6), round(now_ms / 1000, 6), views)

    def _decode(self, image: ImageFile.ImageFile, page: int | None = None) -> list[Picture]:
        """Of 16 bits of colour Pillow keeps the top 8, and cameras often fill only the low 12."""
        check_size(*image.size)
        tags = getattr(image, "tag_v2", {})
        has_16_bits = 16 in tags.get(Tag.BitsPerSample, ()) or ";16" in str(image.tile[:1])
        is_deep = has_16_bits and image.mode in ("RGB", "RGBA")
        load_what_decodes(image, self.report)
        if tiff.has_wrong_checksum(self._source, tags):
            self.report(WRONG_CHECKSUM)
        if is_deep and tags.get(Tag.PlanarConfiguration) == 2:
            self.report("there is no reader for a TIFF in planes of 16 bits")
        elif is_deep and page is not None:
            counts = np.reshape(image.histogram(), (-1, 256))[:3]
            if 1000 * counts[:, _DIM_LEVEL:].sum() <= counts.sum():  # a few hot pixels aside
                return self._by_opencv(page, orientation_of(image) or 1)
        return views_of(image)

    def _by_opencv(self, page: int, orientation: int = 1) -> list[Picture]:
        """Stretched to 8 bits, and without its transparency."""
        data = np.frombuffer(self._source.read_at(0, self._source.size), np.uint8)
        _, pages = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
        # In 8 bits, what it cannot decompress comes out black, with no error.
        if not (pages and (pixels := pages[0]).itemsize > 1):
            raise UnreadableError("its pixels are damaged, or of a kind that has no reader")
        rgb = pixels[..., 2::-1] if pixels.ndim == 3 else pixels
        return views_of_array(to_8_bits(rgb), orientation)

    def _jpeg(self) -> Iterator[_Page]:
        source = self._source
        first = jpeg.layout_at(source, 0)
        frames = jpeg.recording(source, first) if first else [first]
        if len(frames) > 1:
            self.format, self.animation_frames = "Motion-JPEG video", len(frames)
        self.states_length = bool(first and jpeg.states_length(source, first))
        for frame in frames:
            yield partial(lambda frame: [jpeg.read(source, frame, self.report)], frame)

    def _raw(self) -> Iterator[_Page]:
        yield lambda: [raw.preview(self._source, self.report)]

    def _by_ffmpeg(self) -> Iterator[_Page]:
        data = self._source.read_at(0, self._source.size)
        if PATTERNS[self._signature].search(data, 1):
            self._report_several()
        yield lambda: [Picture.of(by_ffmpeg(self._kind.lower(), data))]

    def _heif(self) -> Iterator[_Page]:
        def decode(image: pillow_heif.HeifImage) -> list[Picture]:
            check_size(*image.size)
            pixels = np.asarray(image)  # libheif has turned it upright
            pixels = pixels if pixels.dtype == np.uint8 else to_8_bits(pixels)
            if pixels.shape[2:] == (2,):
                pixels = pixels[..., [0, 0, 0, 1]]
            return views_of_array(np.array(pixels), 1)

        if any(box.kind == b"moov" for box in boxes(self._source.read_at, 0, self._source.size)):
            self.report("there is no reader for a video track in a HEIF picture")
        # It lists no thumbnails, depth maps or gain maps.
        images = list(pillow_heif.open_heif(self._source.file()))
        images.sort(key=lambda image: not image.info["primary"])
        while images:
            yield partial(decode, images.pop(0))

    def _tiff(self) -> Iterator[_Page]:
        file = self._source.file()
        try:
            image = cast(TiffImagePlugin.TiffImageFile, _open(file, "TIFF"))
        except Image.UnidentifiedImageError:  # Pillow has no mode for colour in floats or 32 bits
            tags = tiff.directory(file)
            check_size(tags[Tag.ImageWidth], tags[Tag.ImageLength])
            if tiff.has_wrong_checksum(self._source, tags):
                self.report(WRONG_CHECKSUM)
            if tags.next:
                self.report("of this kind of TIFF, only the first page can be read")
            yield partial(self._by_opencv, 0)
            return
        for number in itertools.count():
            try:
                image.seek(number)
            except EOFError:
                break
            except Exception as error:
                yield partial(_raise, error)
            else:
                if not image.tag_v2.next and number == 0 and tiff.is_stack(image.tag_v2):
                    self.report("it is a stack of pictures, and only the first can be read")
                if tiff.has_picture_below(file, image.tag_v2):
                    self.report("it holds a picture in a subdirectory, which cannot be read")
                yield partial(self._decode, image, number)
        if image.tag_v2.next:
            self.report("its list of pages is cut short or damaged")


def first_page(source: Source) -> tuple[Picture | None, bool]:
    """If it decodes, and whether that is all that the file shows."""
    file = PictureFile(source, format_of(source))
    with suppress(UnreadableError):
        first = next(frames := file.frames())
        is_all = len(first.views) == 1 and next(frames, None) is None and not file.damage
        return first.views[0], is_all
    return None, False


def _open(file: BinaryIO, pillow_format: str) -> ImageFile.ImageFile:
    if pillow_format == "JXL":  # it registers its format; Wine 8 cannot load it
        import pillow_jxl  # noqa: F401
    return Image.open(file, formats=[pillow_format])


def _is_collection(avif: BinaryIO) -> bool:
    """Pillow sees one picture. libheif lists them all, and sometimes the tiles of one too."""
    with suppress(UnreadableError), decoding():
        *others, largest = sorted(math.prod(one.size) for one in pillow_heif.open_heif(avif))
        are_tiles = len(set(others)) == 1 and others[0] < largest <= sum(others)
        return bool(others) and not are_tiles
    return False


def _raise(error: Exception) -> list[Picture]:
    raise error
