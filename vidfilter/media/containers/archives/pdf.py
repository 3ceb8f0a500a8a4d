"""PDF: each page as a picture, the pictures in it at their own size, and attachments."""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from ctypes import create_string_buffer
from io import BytesIO
from itertools import islice, pairwise
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.unpacking import (
    CHUNK,
    PASSWORD,
    TRUNCATED,
    ArchiveFile,
    ChunkReader,
    Chunks,
    drain,
    no_reader,
    write_member,
)
from vidfilter.media.containers.destination import MIN_PICTURE_SIDE, Destination
from vidfilter.media.pictures import jpeg

PAGE_PIXELS = 1_000_000
MAX_PICTURE_PIXELS = 100_000_000
_MAX_PAGE_SIDE = 16_384
_MAX_FORM_DEPTH = 64
_END = b"%%EOF"
_JOIN = re.compile(rb"%%EOF\s{0,8}(?=%PDF-\d)")
_MAX_JOINED = 1000
_JPEG_STREAM = re.compile(rb"stream\s{1,4}(?=\xff\xd8\xff)")
_STREAM_END = re.compile(rb"\s{0,4}endstream")
_PLAYERS = (raw.FPDF_ANNOT_MOVIE, raw.FPDF_ANNOT_SCREEN, raw.FPDF_ANNOT_RICHMEDIA)


def unpack(file: ArchiveFile, destination: Destination) -> None:
    # PDFium shows only one of two documents that were joined.
    if starts := _joined_documents(file):
        for start, end in pairwise([0, *starts, file.size]):
            write_member(destination, f"data at byte {start}", file.chunks(start, end))
        return
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    with closing(_opened(file)) as document:
        destination.announce(len(document), 0)
        pages = _Pages(destination, digest.hexdigest())
        for index in range(len(document)):
            name = f"page {index + 1}"
            try:
                with closing(document[index]) as page:
                    pages.write(name, page)
            except pdfium.PdfiumError:
                destination.refuse(name, "damaged: the page cannot be loaded")
            destination.progress((index + 1) / len(document))
        for index in range(document.count_attachments()):
            pages.write_attachment(document.get_attachment(index))
    pages.write_undrawn(file)
    _check_end(file, destination)


def _joined_documents(file: ArchiveFile) -> list[int]:
    """Where further documents start, right after the end of one."""
    text = ChunkReader(file.chunks())
    starts: list[int] = []
    while len(starts) < _MAX_JOINED:
        drain(text.until(_JOIN))
        if not text.match(_JOIN):
            break
        starts.append(text.position)
    return starts


def _opened(file: ArchiveFile) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(file.stream)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError(PASSWORD) from error
        raise UnreadableError("damaged: its pages cannot be found") from error


class _Pages:
    def __init__(self, destination: Destination, document_sha256: str) -> None:
        self._destination, self._document_sha256 = destination, document_sha256
        self._seen: set[bytes] = set()  # hashes of the streams that need no further member

    def write(self, name: str, page: pdfium.PdfPage) -> None:
        self._is_new([_stored_thumbnail(page)])  # it repeats the page
        if scan := _scan_on(page):
            self._is_new([scan.get_data()])
            return self._write_picture(name, scan)
        self._write_rendered(name, _page_picture(page))
        pictures = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], _MAX_FORM_DEPTH))
        for number, picture in enumerate(pictures, 1):
            self._destination.progress()
            # A picture may be too small on its page to be judged, or be cropped or covered there.
            if min(picture.get_px_size()) >= MIN_PICTURE_SIDE and self._is_new(
                [picture.get_data()]
            ):
                self._write_picture(f"{name} picture {number}", picture)
        for annotation in _annotations(page):
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            if kind in _PLAYERS:
                self._destination.refuse(f"{name} video", str(no_reader("videos on PDF pages")))
            elif attached := raw.FPDFAnnot_GetFileAttachment(annotation):
                self.write_attachment(pdfium.PdfAttachment(attached, page.pdf))

    def write_attachment(self, attachment: pdfium.PdfAttachment) -> None:
        def chunks() -> Chunks:
            with _failing_as("damaged: the attachment cannot be read"):
                data = memoryview(attachment.get_data())
            if bytes(data[:3]) == jpeg.START:
                self._is_new([data])
            for at in range(0, len(data), CHUNK):
                yield bytes(data[at : at + CHUNK])

        write_member(self._destination, attachment.get_name() or "attachment", chunks())

    def write_undrawn(self, file: ArchiveFile) -> None:
        """The JPEGs that no page lists: of deleted pages, stamps, buttons and fill patterns."""
        text = ChunkReader(file.chunks())
        while True:
            drain(text.until(_JPEG_STREAM))
            if not text.match(_JPEG_STREAM):
                return
            start = text.position
            drain(text.until(_STREAM_END))
            end, header = text.position, jpeg.header_at(file.stream, start)
            is_large = not header or min(header.width, header.height) >= MIN_PICTURE_SIDE
            if is_large and self._is_new(file.chunks(start, end)):
                write_member(self._destination, f"data at byte {start}", file.chunks(start, end))

    def _is_new(self, stream: Iterable[Any]) -> bool:
        count, digest = len(self._seen), hashlib.sha256()
        for chunk in stream:  # without white space, since some may precede `endstream`
            digest.update(bytes(chunk).translate(None, b" \t\r\n"))
        self._seen.add(digest.digest())
        return len(self._seen) > count

    def _write_picture(self, name: str, picture: pdfium.PdfImage) -> None:
        if math.prod(picture.get_px_size()) > MAX_PICTURE_PIXELS:
            limit = f"it is over the limit of {MAX_PICTURE_PIXELS // 10**6} megapixels"
            self._destination.refuse(name, limit)
        elif stored := _stored_jpeg(picture):
            # As it is, so that it has the hash of the photo that it was, and damage shows.
            write_member(self._destination, name, [stored])
        else:
            self._write_rendered(name, _embedded_picture(picture))

    def _write_rendered(self, name: str, chunks: Chunks) -> None:
        sha256 = hashlib.sha256(f"{self._document_sha256} {name}".encode()).hexdigest()
        write_member(self._destination, name, chunks, sha256)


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


def _stored_jpeg(picture: pdfium.PdfImage) -> bytes | None:
    if picture.get_filters(skip_simple=True) != ["DCTDecode"]:
        return None
    data = bytes(picture.get_data(decode_simple=True))
    return data if data.startswith(jpeg.START) else None


def _stored_thumbnail(page: pdfium.PdfPage) -> bytes:
    data = create_string_buffer(raw.FPDFPage_GetRawThumbnailData(page, None, 0))
    raw.FPDFPage_GetRawThumbnailData(page, data, len(data))
    return data.raw


def _page_picture(page: pdfium.PdfPage) -> Chunks:
    width, height = page.get_size()
    scale = min(math.sqrt(PAGE_PIXELS / (width * height)), _MAX_PAGE_SIDE / max(width, height))
    yield _jpeg(page.render(scale=scale))


def _embedded_picture(picture: pdfium.PdfImage) -> Chunks:
    with _failing_as("damaged: the picture cannot be decoded"):
        bitmap = picture.get_bitmap()
    yield _jpeg(bitmap)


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


@contextmanager
def _failing_as(cause: str) -> Iterator[None]:
    try:
        yield
    except pdfium.PdfiumError as error:
        raise UnreadableError(cause) from error


def _check_end(file: ArchiveFile, destination: Destination) -> None:
    """PDFium opens what is left of a truncated file without a word."""
    if _END in file.read_at(max(0, file.size - 64), 64):
        return
    end = 0
    while (found := file.find(_END, end)) < file.size:
        end = found + len(_END)
    after = file.read_at(end, 64)
    if not end or re.match(rb"\s*(\d+\s+\d+\s+obj|xref)", after):
        raise UnreadableError(TRUNCATED)
    end += len(after) - len(after.lstrip(b"\r\n"))
    write_member(destination, f"data at byte {end}", file.chunks(end))
