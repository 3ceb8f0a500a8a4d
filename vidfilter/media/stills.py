"""Still images that FFmpeg decodes wrongly or in part, without an error."""

import struct

from vidfilter.errors import UnreadableError
from vidfilter.media.source import Source

_TIFF_COMPRESSION, _TIFF_JPEG = 259, (6, 7)


def refuse_unsupported(source: Source) -> None:
    if source.format == "webp_pipe" and source.head[12:16] == b"VP8X" and source.head[20] & 2:
        raise UnreadableError("animated WebP is not supported")
    if _tiff_page(source)[0].get(_TIFF_COMPRESSION) in _TIFF_JPEG:  # it would come out black
        raise UnreadableError("TIFF with JPEG compression is not supported")


def has_auxiliary_images(source: Source) -> bool:
    """Whether the pictures after the first are only its previews, depth or gain maps."""
    return source.format == "jpeg_pipe" and b"MPF\0" in source.head


def has_more_pages(source: Source) -> bool:
    if source.is_heif:
        others = (
            stream for stream in source.container.streams.video if stream is not source.stream
        )
        return any(stream.metadata.get("title") != "Alpha" for stream in others)
    return _tiff_page(source)[1]


def _tiff_page(source: Source) -> tuple[dict[int, int], bool]:
    """The first page's tags, read as short numbers, and whether another page follows."""
    if source.format != "tiff_pipe":
        return {}, False
    order = "<" if source.head.startswith(b"II") else ">"
    try:
        (start,) = struct.unpack_from(f"{order}I", source.head, 4)
        (count,) = struct.unpack(f"{order}H", source.file.peek(start, 2))
        table = source.file.peek(start + 2, 12 * count + 4)
        return dict(struct.iter_unpack(f"{order}H6xH2x", table[:-4])), any(table[-4:])
    except struct.error:
        raise UnreadableError("a TIFF file whose directory is damaged") from None
