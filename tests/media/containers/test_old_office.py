import io
import struct
import zlib

import pytest
from PIL import Image

from archive_samples import content, emf, emf_bitmap, picture, unpacked, wmf, zipped
from compound_writer import compound_file, drawing, word
from picture_files import encoded, photo
from sources import found_in
from vidfilter.media.containers.item import PASSWORD
from vidfilter.media.source import TRUNCATED

PNG, BMP, JPEG = picture(), picture("BMP"), encoded("JPEG", photo(1, 640, 480))
TGA = encoded("TGA", photo(2))[:-26]  # which only its name tells
PACKAGE = b"\2\0a.tga\0C:\\a.tga\0\0\0\3\0\2\0\0\0x\0" + len(TGA).to_bytes(4, "little") + TGA


def test_pictures_and_objects_in_word():
    packed = zlib.compress(metafile := emf(emf_bitmap(BMP)))
    header = struct.pack("<16xI24xIBB", len(metafile), len(packed), 0, 0xFE)
    drawings = drawing(PNG) + drawing(JPEG, 0x46B, 0xF01D, bytes(33))
    streams = word(drawings + drawing(packed, 0x3D4, 0xF01A, header))
    data = compound_file(streams | {"_1/\1Ole10Native": bytes(4) + PACKAGE})
    assert found_in(data + BMP) == {
        "Data/data at byte 95": PNG,
        f"Data/data at byte {136 + len(PNG)}": JPEG,
        "Data/object 1": metafile,
        "_1/Ole10Native/a.tga": TGA,
        f"data at byte {len(data)}": BMP,
    }


@pytest.mark.parametrize("name", ["Workbook", "WORKBOOK", "Book"])
def test_a_picture_runs_on_through_excels_records(name):
    data = drawing(JPEG)
    parts = [data[at : at + 8224] for at in range(0, len(data), 8224)]
    book = b"".join(struct.pack("<HH", 0x3C, len(part)) + part for part in parts)
    assert len(parts) > 1
    assert list(found_in(compound_file({name: book})).values()) == [JPEG]


def test_powerpoint_with_an_object_whose_compression_is_not_ended():
    packer, held = zlib.compressobj(), zipped()
    packed = (
        len(held).to_bytes(4, "little") + packer.compress(held) + packer.flush(zlib.Z_SYNC_FLUSH)
    )
    slides = struct.pack("<HHI", 16, 0x1011, len(packed)) + packed + content(1)
    assert found_in(compound_file({"PowerPoint Document": slides})) == {
        "PowerPoint Document/object 1": held
    }


def test_outlook_attachments_thumbnails_and_other_kinds_of_file():
    named = {"a/__substg1.0_37010102": JPEG, "a/__substg1.0_3707001F": "é.jpg".encode("utf-16-le")}
    assert found_in(compound_file(named)) == {"é.jpg": JPEG}
    thumbnails = {"Catalog": b"", "1": struct.pack("<3I", 12, 1, 0) + JPEG}
    assert found_in(compound_file(thumbnails)) == {"1/data at byte 12": JPEG}
    assert found_in(compound_file({"Quill": content(1) + PNG})) == {"Quill/data at byte 3000": PNG}


@pytest.mark.parametrize(
    ("streams", "cause"),
    [
        ({"EncryptedPackage": content(1)}, PASSWORD),
        (word(b"", flags=0x100), PASSWORD),
        ({"Workbook": struct.pack("<HH", 0x2F, 0)}, PASSWORD),
        ({"Workbook": struct.pack("<HH", 0xE9, 0)}, "no reader"),
        ({"VisioDocument": content(1)}, "no reader"),
        (word(b"") | {"_1/\1CompObj": b"", "_1/VisioDocument": content(1)}, "no reader"),
    ],
)
def test_what_cannot_be_read_has_its_cause(streams, cause):
    result = unpacked(compound_file(streams))
    assert cause in (result.error or next(iter(result.failures.values())))


def test_a_cut_compound_file_fails():
    data = compound_file(word(drawing(JPEG)))
    assert all(unpacked(data[:size]).error for size in range(8, len(data), 1973))


def test_bitmaps_in_metafiles():
    for data in emf(emf_bitmap(BMP)), wmf(BMP):
        assert list(found_in(data).values()) == [BMP[14:]]
    assert found_in(emf()) == {}


def test_pixels_in_emf_plus_are_unread():
    def drawn(width):
        bitmap = struct.pack("<7I", 0xDBC01002, 1, width, 32, 4 * width, 0x26200A, 0) + bytes(
            128 * width
        )
        record = struct.pack("<HHII", 0x4008, 0x0500, 12 + len(bitmap), len(bitmap)) + bitmap
        return emf(struct.pack("<III4s", 70, 16 + len(record), 4 + len(record), b"EMF+") + record)

    assert "no reader" in unpacked(drawn(64)).error
    assert unpacked(drawn(32)).is_whole({})


def test_pictures_and_objects_in_rtf():
    lines = b"\r\n".join(JPEG[at : at + 64].hex().encode() for at in range(0, len(JPEG), 64))
    native = struct.pack("<3I8s3I", 0x501, 2, 8, b"Package", 0, 0, len(PACKAGE)) + PACKAGE
    text = b"".join(
        [
            rb"{\rtf1 {\pict{\*\picprop{\sp{\sn a}{\sv 1}}}\picw9\jpegblip{\*\blipuid 12ab}%s}"
            % lines,
            rb"{\pict\pngblip\bin%d %s}" % (len(PNG), PNG),
            rb"{\object{\*\objdata %s}}" % native.hex().encode(),
            rb"{\pict\dibitmap0 %s}}" % BMP[14:].hex().encode(),
        ]
    )
    found = found_in(text)
    assert Image.open(io.BytesIO(found.pop("object 3"))).getpixel((9, 9)) == (255, 0, 0)
    assert found == {
        "object 1": JPEG,
        "object 2/a.tga": TGA,
        f"data at byte {text.index(PNG)}": PNG,
    }
    assert unpacked(text[:9000]).error == TRUNCATED
    assert (
        "no reader" in unpacked(rb"{\rtf1{\pict\macpict %s}}" % (b"0011" * 99)).failures["object 1"]
    )
