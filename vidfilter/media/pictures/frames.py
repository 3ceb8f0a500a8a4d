"""The pages or frames of a picture file, decoded one by one."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import BinaryIO, cast

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageFile, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from vidfilter.errors import UnreadableError
from vidfilter.media.pictures import deep_colour, jpeg, raw, structure, tiff
from vidfilter.media.pictures.formats import NO_READER, RAW, kind_of
from vidfilter.media.pictures.picture import DAMAGED, Frame, Picture, check_size, decoding
from vidfilter.media.pictures.pixels import load_what_decodes, to_8_bits, views_of, views_of_array

PAGE_S = 0.04  # a still lasts as long as one frame of a video
MAX_FRAMES = 100_000
_MAX_BAD_PAGES = 100
_DEFAULT_FRAME_MS = 100  # browsers show a frame of 10 ms or less for this long
_PILLOW_NAMES = {"JPEG 2000": "JPEG2000", "Photoshop": "PSD", "Netpbm": "PPM", "Sun raster": "SUN"}

# Pillow warns of odd tags, and of sizes that are within our own limit.
warnings.filterwarnings("ignore", module=r"PIL\.")

_Page = Callable[[], list[Picture]]


class PictureFile:
    """`damage` holds the first sign of loss. `animation_frames` is known from the first frame on,
    and is 0 for pages."""

    def __init__(self, file: BinaryIO, suffix: str, on_progress: Callable[[float], None]) -> None:
        self.damage: str | None = None
        self.animation_frames, self.states_length = 0, False
        self._file, self._suffix, self._on_progress = file, suffix, on_progress

    def frames(self, start_s: float = 0.0) -> Iterator[Frame]:
        """Pages before `start_s` may be left out. Raises UnreadableError if none decodes."""
        count = 0
        try:
            with decoding():
                for count, frame in enumerate(self._frames(start_s), 1):
                    if count > MAX_FRAMES:
                        raise UnreadableError(f"it has over {MAX_FRAMES:,} pages or frames")
                    yield frame
        except UnreadableError as error:
            self.report(str(error))
            if not count:
                raise
        if not count:
            raise UnreadableError(self.damage or DAMAGED)

    def report(self, damage: str) -> None:
        self.damage = self.damage or damage

    def _frames(self, start_s: float) -> Iterator[Frame]:
        file = self._file
        kind = kind_of(file, self._suffix)
        if kind is None or kind in NO_READER:
            raise UnreadableError(f"there is no reader for {kind or 'such'} pictures")
        self.states_length = kind != "JPEG" or jpeg.states_length(file)
        paged = {"JPEG": self._jpeg, RAW: self._raw, "HEIF": self._heif, "TIFF": self._tiff}
        if kind in paged:
            return self._pages(paged[kind](), start_s)
        count = structure.gif_frames(file, self.report) if kind == "GIF" else 0
        if kind == "PNG":
            file = structure.bare_png(file, self.report)
        reopen = partial(_open, file, _PILLOW_NAMES.get(kind, kind.upper()))
        image = reopen()
        if kind in ("PNG", "WebP", "AVIF") and getattr(image, "is_animated", False):
            count = getattr(image, "n_frames", 0)
        if count:
            return self._animation(image, count)
        if kind == "DDS" and structure.is_cut_dds(file):
            self.report(DAMAGED)
        if kind == "Netpbm" and structure.has_next_netpbm(file, image):
            self.report("it holds several Netpbm pictures, and only the first can be read")
        if kind == "AVIF" and _is_collection(file):
            self.report("it holds several AVIF pictures, and only the first can be read")
        return self._pages(iter([partial(self._decode, image, reopen)]), start_s)

    def _pages(self, pages: Iterator[_Page], start_s: float) -> Iterator[Frame]:
        bad, skipped = 0, None
        for number, page in enumerate(pages):
            self._on_progress(number / (number + 10))  # how many there are is not known yet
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
            self._on_progress(number / count)
            image.seek(number)
            views = self._decode(image)
            shown_ms = image.info.get("duration") or 0
            start_ms, now_ms = now_ms, now_ms + (shown_ms if shown_ms > 10 else _DEFAULT_FRAME_MS)
            yield Frame(number, round(start_ms / 1000, 6), round(now_ms / 1000, 6), views)

    def _decode(
        self, image: ImageFile.ImageFile, reopen: Callable[[], ImageFile.ImageFile] | None = None
    ) -> list[Picture]:
        check_size(*image.size)
        is_deep = deep_colour.has_deep_colour(image)
        load_what_decodes(image, self.report)
        if reopen and is_deep and deep_colour.is_dim(image):
            return deep_colour.stretched_views(image, reopen(), self.report)
        return views_of(image)

    def _jpeg(self) -> Iterator[_Page]:
        for start in jpeg.picture_starts(self._file):
            yield partial(lambda start: [jpeg.read(self._file, start, self.report)], start)

    def _raw(self) -> Iterator[_Page]:
        yield lambda: [raw.preview(self._file, self.report, partial(self._on_progress, 0.0))]

    def _heif(self) -> Iterator[_Page]:
        def decode(image: pillow_heif.HeifImage) -> list[Picture]:
            check_size(*image.size)
            pixels = np.asarray(image)  # libheif has turned it upright
            pixels = pixels if pixels.dtype == np.uint8 else to_8_bits(pixels)
            if pixels.shape[2:] == (2,):
                pixels = pixels[..., [0, 0, 0, 1]]
            return views_of_array(np.array(pixels), 1)

        self._file.seek(0)
        # It lists no thumbnails, depth maps or gain maps.
        images = list(pillow_heif.open_heif(self._file))
        images.sort(key=lambda image: not image.info["primary"])
        while images:
            yield partial(decode, images.pop(0))

    def _tiff(self) -> Iterator[_Page]:
        try:
            image = cast(TiffImagePlugin.TiffImageFile, _open(self._file, "TIFF"))
        except Image.UnidentifiedImageError:
            yield self._deep_colour_tiff
            return
        second = cache(partial(_open, self._file, "TIFF"))  # kept, as each finds its pages anew

        def page_again(number: int) -> ImageFile.ImageFile:
            second().seek(number)
            _widen_planes(cast(TiffImagePlugin.TiffImageFile, second()))
            return second()

        for number in itertools.count():
            try:
                image.seek(number)
            except EOFError:
                break
            except Exception as error:
                yield partial(_raise, error)
            else:
                _widen_planes(image)
                if tiff.has_picture_below(self._file, image.tag_v2):
                    self.report("it holds a picture in a subdirectory, which cannot be read")
                yield partial(self._decode, image, partial(page_again, number))
        if image.tag_v2.next:
            self.report("its list of pages is cut short or damaged")

    def _deep_colour_tiff(self) -> list[Picture]:
        """Pillow has no mode for colour in floats or in 32 bits."""
        tags, pixels = tiff.directory(self._file), None
        if Tag.ImageWidth in tags and Tag.ImageLength in tags:
            check_size(tags[Tag.ImageWidth], tags[Tag.ImageLength])
            self._file.seek(0)
            with suppress(cv2.error):
                data = np.frombuffer(self._file.read(), np.uint8)
                pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise Image.UnidentifiedImageError
        if tags.next:
            self.report("of this kind of TIFF, only the first page can be read")
        return views_of_array(to_8_bits(pixels[..., 2::-1] if pixels.ndim == 3 else pixels), 1)


def _open(file: BinaryIO, pillow_format: str) -> ImageFile.ImageFile:
    return Image.open(file, formats=[pillow_format])


def _widen_planes(image: TiffImagePlugin.TiffImageFile) -> None:
    """Pillow takes uncompressed planes of 16 bits for planes of 8, and gives noise."""
    tags = image.tag_v2
    if tags.get(Tag.PlanarConfiguration) == 2 and 16 in tags.get(Tag.BitsPerSample, ()):
        depth = ";16L" if tags.prefix == b"II" else ";16B"
        for index, tile in enumerate(image.tile):
            if tile.codec_name == "raw" and isinstance(tile.args, tuple) and image.mode[0] != "I":
                image.tile[index] = tile._replace(args=(tile.args[0] + depth, *tile.args[1:]))


def _is_collection(avif: BinaryIO) -> bool:
    """Pillow sees one picture. libheif lists them all, and sometimes the tiles of one too."""
    with suppress(UnreadableError), decoding():
        avif.seek(0)
        *others, largest = sorted(math.prod(one.size) for one in pillow_heif.open_heif(avif))
        are_tiles = len(set(others)) == 1 and others[0] < largest <= sum(others)
        return bool(others) and not are_tiles
    return False


def _raise(error: Exception) -> list[Picture]:
    raise error
