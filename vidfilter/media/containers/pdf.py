"""PDF: each page as a picture, the pictures in it at their own size, and attachments."""

import hashlib
import math
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from ctypes import create_string_buffer
from io import BytesIO
from itertools import islice

import pypdfium2 as pdfium
from pypdfium2 import raw

from vidfilter.errors import UnreadableError
from vidfilter.media.carving import base64_text, extents
from vidfilter.media.carving.carver import as_items, carve, finds_in
from vidfilter.media.containers import decompression
from vidfilter.media.containers.decompression import ChunkReader
from vidfilter.media.containers.item import PASSWORD, Allowance, Item, no_reader, refused
from vidfilter.media.formats import JPEG
from vidfilter.media.pictures.picture import DAMAGED, MIN_SIDE, check_size
from vidfilter.media.source import TRUNCATED, Chunks, Source

PAGE_PIXELS = 1_000_000
_MAX_PAGE_SIDE = 16_384
_MAX_FORM_DEPTH = 64
_PLAYERS = (raw.FPDF_ANNOT_MOVIE, raw.FPDF_ANNOT_SCREEN, raw.FPDF_ANNOT_RICHMEDIA)
_ONE_SAMPLE = (
    raw.FPDF_COLORSPACE_INDEXED,
    raw.FPDF_COLORSPACE_SEPARATION,
    raw.FPDF_COLORSPACE_DEVICEN,
)
_DEFLATED_STREAM = rb"(?<!end)stream\r?\n[\x48\x58\x68\x78]"


def items(source: Source, allowance: Allowance) -> Iterator[Item]:
    # PDFium shows only one of two joined documents, and opens a truncated one without a word.
    end = extents.pdf(source, 0)
    whole = source.part(0, end if isinstance(end, int) and end > 0 else source.size)
    with closing(_opened(whole)) as document:
        allowance.less(len(document), 0)
        pages = _Pages()
        for index in range(len(document)):
            try:
                with closing(document[index]) as page:
                    yield from pages.items(f"page {index + 1}", page)
            except pdfium.PdfiumError:
                yield refused(f"page {index + 1}", "damaged: the page cannot be loaded")
        yield from map(_attached, map(document.get_attachment, range(document.count_attachments())))
        is_encrypted = raw.FPDF_GetSecurityHandlerRevision(document) != -1
    # The pictures that no page lists: of deleted pages, stamps, buttons, fill patterns and XMP.
    undrawn = (
        find
        for find in finds_in(whole, only=[JPEG, *base64_text.FORMATS])
        if pages.is_new(whole.read_at(find.start, find.end - find.start))
    )
    yield from as_items(source, undrawn)
    yield from carve(source, [(0, whole.size)])
    if end == extents.UNSTATED:
        raise UnreadableError(TRUNCATED)
    for _ in () if is_encrypted else allowance.holding(_deflated(whole), source):
        pass


def _opened(source: Source) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(source.file())
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError(PASSWORD) from error
        raise UnreadableError("damaged: its pages cannot be found") from error


def _deflated(source: Source) -> Chunks:
    """Every compressed stream, for its checksum: PDFium draws a damaged page as a blank one."""
    at = 0
    while (at := source.find(_DEFLATED_STREAM, at) + 7) < source.size:
        at += source.read_at(at, 1) == b"\n"
        if int.from_bytes(source.read_at(at, 2)) % 31 == 0:
            data = source.part(at, at := source.find(rb"\r?\n?endstream", at))
            with suppress(UnreadableError):  # some programs leave the checksum out
                yield from decompression.deflate(ChunkReader(data.chunks()), zlib.MAX_WBITS)


class _Pages:
    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def is_new(self, stream: bytes) -> bool:
        """A JPEG counts up to its last marker, since some are padded."""
        end = stream.rfind(b"\xff\xd9") if stream.startswith(b"\xff\xd8") else len(stream)
        count = len(self._seen)
        self._seen.add(hashlib.sha256(stream[:end]).digest())
        return len(self._seen) > count

    def items(self, name: str, page: pdfium.PdfPage) -> Iterator[Item]:
        self.is_new(_stored_thumbnail(page))  # it repeats the page
        if scan := _scan_on(page):
            self.is_new(bytes(scan.get_data()))
            yield _picture(name, scan)
            return
        yield Item(name, _rendered(page), role="view")
        pictures = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], _MAX_FORM_DEPTH))
        for number, picture in enumerate(pictures, 1):
            # A picture may be too small on its page to be judged, or be cropped or covered there.
            if min(picture.get_px_size()) >= MIN_SIDE and self.is_new(bytes(picture.get_data())):
                yield _picture(f"{name} picture {number}", picture)
        for annotation in _annotations(page):
            if raw.FPDFAnnot_GetSubtype(annotation) in _PLAYERS:
                yield refused(f"{name} video", no_reader("videos on PDF pages"))
            elif attached := raw.FPDFAnnot_GetFileAttachment(annotation):
                yield _attached(pdfium.PdfAttachment(attached, page.pdf))


def _attached(attachment: pdfium.PdfAttachment) -> Item:
    def chunks() -> Chunks:
        yield bytes(attachment.get_data())

    return Item(attachment.get_name() or "attachment", chunks())


def _picture(name: str, picture: pdfium.PdfImage) -> Item:
    def decoded() -> Chunks:
        check_size(*picture.get_px_size())
        yield _jpeg(picture.get_bitmap())
        if not picture.get_filters(skip_simple=True) and _lacks_pixels(picture):
            raise UnreadableError(DAMAGED)

    if picture.get_filters(skip_simple=True) == ["DCTDecode"]:
        # As it is, so that it has the hash of the photo that it was, and damage shows.
        stored = bytes(picture.get_data(decode_simple=True))
        if stored.startswith(b"\xff\xd8\xff"):
            return Item(name, [stored])
    return Item(name, decoded(), role="view")


def _lacks_pixels(picture: pdfium.PdfImage) -> bool:
    """PDFium fills them in. It tells only the depth of its own bitmap, which is 1, 8, 24 or 32."""
    about, size = picture.get_metadata(), len(picture.get_data(decode_simple=True))
    *shallow, deep = ((about.width * bits + 7) // 8 * about.height for bits in (1, 2, 4, 8))
    if about.bits_per_pixel >= 24 and about.colorspace not in _ONE_SAMPLE:
        return size < 3 * deep and size != 2 * deep  # which is grey of 16 bits
    if about.bits_per_pixel <= 1:
        return size < shallow[0]
    return size < deep and not any(0 <= size - one <= 2 for one in shallow)


def _scan_on(page: pdfium.PdfPage) -> pdfium.PdfImage | None:
    """The upright picture that, text aside, is all of a page.

    It stands for the page, and not the reverse, since a damaged picture renders as a blank.
    """
    drawn = list(islice((o for o in page.get_objects() if o.type != raw.FPDF_PAGEOBJ_TEXT), 2))
    if len(drawn) != 1 or drawn[0].type != raw.FPDF_PAGEOBJ_IMAGE:
        return None
    place = drawn[0].get_matrix()
    is_upright = not (place.b or place.c or page.get_rotation()) and min(place.a, place.d) > 0
    is_large = place.a * place.d >= math.prod(page.get_size()) / 2
    return drawn[0] if is_upright and is_large and not raw.FPDFPage_GetAnnotCount(page) else None


def _stored_thumbnail(page: pdfium.PdfPage) -> bytes:
    data = create_string_buffer(raw.FPDFPage_GetRawThumbnailData(page, None, 0))
    raw.FPDFPage_GetRawThumbnailData(page, data, len(data))
    return data.raw


def _rendered(page: pdfium.PdfPage) -> Chunks:
    width, height = page.get_size()
    scale = min(math.sqrt(PAGE_PIXELS / (width * height)), _MAX_PAGE_SIDE / max(width, height))
    yield _jpeg(page.render(scale=scale))


def _jpeg(bitmap: pdfium.PdfBitmap) -> bytes:
    encoded = BytesIO()
    bitmap.to_pil().convert("RGB").save(encoded, "JPEG", quality=92)
    return encoded.getvalue()


def _annotations(page: pdfium.PdfPage) -> Iterator[object]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            yield annotation
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
