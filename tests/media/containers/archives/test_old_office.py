import io
import struct
import zlib

import pytest
from PIL import Image

from archive_samples import content, emf, picture, unpacked
from compound_writer import compound_file, drawing, word
from vidfilter.media.containers.archives.unpacking import PASSWORD, TRUNCATED

SHORT, LONG = content(1), content(2, 100_000)
PACKAGE = b"\2\0a.mp4\0C:\\a.mp4\0\0\0\3\0\2\0\0\0x\0" + len(LONG).to_bytes(4, "little") + LONG


def test_pictures_and_objects_in_word():
    metafile = drawing(zlib.compress(emf()), 0x3D4, 0xF01A, bytes(50))
    jpeg = drawing(LONG, 0x46B, 0xF01D, bytes(33))
    streams = word(drawing(SHORT) + jpeg + metafile) | {"_1/\1Ole10Native": bytes(4) + PACKAGE}
    assert unpacked(compound_file(streams) + SHORT).members.popitem()[1] == SHORT
    assert unpacked(compound_file(streams)).is_whole(
        {
            "Data/picture 1.png": SHORT,
            "Data/picture 2.jpg": LONG,
            "Data/picture 3.emf": emf(),
            "_1/Ole10Native/a.mp4": LONG,
        }
    )


def test_a_picture_runs_on_through_excels_records():
    data = drawing(LONG)
    parts = [data[at : at + 8224] for at in range(0, len(data), 8224)]
    book = b"".join(struct.pack("<HH", 0x3C, len(part)) + part for part in parts)
    assert unpacked(compound_file({"Workbook": book})).is_whole({"Workbook/picture 1.png": LONG})


def test_powerpoint_with_an_object_whose_compression_is_not_ended():
    packer = zlib.compressobj()
    packed = (
        len(LONG).to_bytes(4, "little") + packer.compress(LONG) + packer.flush(zlib.Z_SYNC_FLUSH)
    )
    slides = struct.pack("<HHI", 16, 0x1011, len(packed)) + packed
    result = unpacked(compound_file({"PowerPoint Document": slides, "Pictures": drawing(SHORT)}))
    assert result.is_whole({"Pictures/picture 1.png": SHORT, "PowerPoint Document/object 1": LONG})


def test_outlook_attachments_and_thumbnails():
    named = {"a/__substg1.0_37010102": LONG, "a/__substg1.0_3707001F": "é.mp4".encode("utf-16-le")}
    assert (
        unpacked(compound_file(named | {"__properties_version1.0": b""})).members["é.mp4"] == LONG
    )
    thumbnails = {"Catalog": b"", "1": struct.pack("<3I", 12, 1, 0) + picture("JPEG")}
    assert unpacked(compound_file(thumbnails)).members["1"] == picture("JPEG")


@pytest.mark.parametrize(
    ("streams", "cause"),
    [
        ({"EncryptedPackage": SHORT}, PASSWORD),
        (word(b"", flags=0x100), PASSWORD),
        ({"Workbook": struct.pack("<HH", 0x2F, 0)}, PASSWORD),
        ({"VisioDocument": SHORT}, "no reader"),
        (word(b"") | {"_1/\1CompObj": b"", "_1/VisioDocument": SHORT}, "no reader"),
        (word(drawing(LONG)[:-9]), TRUNCATED),
    ],
)
def test_what_cannot_be_read_has_its_cause(streams, cause):
    result = unpacked(compound_file(streams))
    assert cause in (result.error or next(iter(result.failures.values())))


def test_a_cut_compound_file_fails():
    data = compound_file(word(drawing(LONG)))
    assert all(unpacked(data[:size]).error for size in range(8, len(data), 9973))


def test_pictures_and_objects_in_rtf():
    lines = b"\r\n".join(LONG[at : at + 64].hex().encode() for at in range(0, len(LONG), 64))
    native = struct.pack("<3I8s3I", 0x501, 2, 8, b"Package", 0, 0, len(PACKAGE)) + PACKAGE
    text = b"".join(
        [
            rb"{\rtf1 {\pict{\*\picprop{\sp{\sn a}{\sv 1}}}\picw9\jpegblip{\*\blipuid 12ab}%s}"
            % lines,
            rb"{\pict\pngblip\bin%d %s}" % (len(SHORT), SHORT),
            rb"{\object{\*\objdata %s}}" % native.hex().encode(),
            rb"{\pict\dibitmap0 %s}}" % picture("BMP")[14:].hex().encode(),
        ]
    )
    result = unpacked(text)
    assert Image.open(io.BytesIO(result.members.pop("picture 4.bmp"))).getpixel((9, 9)) == (
        255,
        0,
        0,
    )
    assert result.is_whole({"picture 1.jpg": LONG, "picture 2.png": SHORT, "object 3/a.mp4": LONG})
    assert unpacked(text[:9000]).error == TRUNCATED
    assert "no reader" in unpacked(rb"{\rtf1{\pict\macpict 0011}}").failures["picture 1"]
