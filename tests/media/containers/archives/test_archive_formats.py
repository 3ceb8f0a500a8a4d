import gzip
import io
import lzma
import stat
import struct
import tarfile
import zipfile
import zlib

import inflate64
import py7zr
import pytest
from py7zr.compressor import zstd

from archive_samples import MEMBERS, content, format_of, seven_zipped, tarred, unpacked, zipped
from rar_writer import rar_4, rar_5
from vidfilter.media.containers.archives import decompression, tar
from vidfilter.media.containers.archives.formats import holds_nothing
from vidfilter.media.containers.archives.unpacking import PASSWORD, TRUNCATED
from vidfilter.media.containers.destination import Allowance, UnpackingStopped

ONE = MEMBERS["a/one.mp4"]
PROGRAM = struct.pack("<2s58xI4s2xH12xH2x16xII16x", b"MZ", 64, b"PE", 1, 0, 512, 512).ljust(1024)


def one_member_zip(packed, *, method=0, flags=0, name=b"x", size=None, copies=1):
    size = len(ONE) if size is None else size
    fields = struct.pack(
        "<HH4x3IHH", flags, method, zlib.crc32(ONE), len(packed), size, len(name), 0
    )
    local = b"PK\3\4\0\0" + fields + name + packed
    directory = (b"PK\1\2\0\0\0\0" + fields + bytes(14) + name) * copies
    end = struct.pack("<4s4xHHIIH", b"PK\5\6", copies, copies, len(directory), len(local), 0)
    return local + directory + end


def test_zip_with_deflate64_zstandard_and_xz():
    deflater = inflate64.Deflater()
    packings = {9: deflater.deflate(ONE) + deflater.flush(), 93: zstd.compress(ONE)}
    for method, packed in (packings | {95: lzma.compress(ONE, preset=0)}).items():
        assert unpacked(one_member_zip(packed, method=method)).is_whole({"x": ONE})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"flags": 1}, PASSWORD),
        ({"method": 98}, "there is no reader for the compression method PPMd"),
        ({"size": 10}, "damaged: it is longer than the archive says"),
        ({"size": 9999}, TRUNCATED),
    ],
)
def test_a_zip_member_fails_with_its_cause(options, cause):
    assert unpacked(one_member_zip(ONE, **options)).failures == {"x": cause}


def test_zip_members_that_overlap_are_unpacked_once():
    result = unpacked(one_member_zip(ONE, copies=3))
    assert result.members == {"x": ONE}
    assert list(result.failures.values()) == ["damaged: it overlaps another member"] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_zip_names_without_a_flag(encoding):
    assert unpacked(one_member_zip(ONE, name="é".encode(encoding))).is_whole({"é": ONE})


def test_zip64(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    data = zipped()
    assert b"PK\6\6" in data
    assert unpacked(data).is_whole()


def test_zip_passes_over_only_what_is_no_content():
    apple_double = b"\0\5\x16\7\0\2\0\0" + bytes(99)
    kept = {"._video": ONE, "../../up": ONE, "not a folder/": ONE, "word/video.xml": ONE}
    passed = {"folder/": b"", "._a": apple_double, "[Content_Types].xml": b"<Types/>"}
    data = io.BytesIO(zipped(kept | passed))
    with zipfile.ZipFile(data, "a") as archive:
        link = zipfile.ZipInfo("link")
        link.create_system, link.external_attr = 3, stat.S_IFLNK << 16
        archive.writestr(link, "/etc/passwd")
    assert unpacked(data.getvalue()).is_whole(kept)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_zip_after_a_prefix(is_absolute):
    data = PROGRAM + zipped()
    if is_absolute:
        with zipfile.ZipFile(stream := io.BytesIO(PROGRAM), "a") as archive:
            for name, member in MEMBERS.items():
                archive.writestr(name, member)
        data = stream.getvalue()
    assert unpacked(data).is_whole({"data at byte 0": PROGRAM} | MEMBERS)
    assert unpacked(data[len(PROGRAM) :]).is_whole()


def test_a_zips_comment_is_a_member():
    with zipfile.ZipFile(data := io.BytesIO(zipped()), "a") as archive:
        archive.comment = ONE
    assert list(unpacked(data.getvalue()).members.values()) == [*MEMBERS.values(), ONE]


def test_members_that_plainly_hold_nothing_are_counted_and_not_written():
    kept = {"a.mp4": b"text", "b": ONE, "c": b"P1 1 1 1", "d": b"From: a\nTo: b\n\nc"}
    passed = {"e.mp4": b"", "f.ts": b"export {}", "g": bytes(999)}
    data = zipped(kept | passed)
    assert unpacked(data, holds_nothing=holds_nothing).is_whole(kept)
    with pytest.raises(UnpackingStopped, match="members"):
        unpacked(tarred(passed), Allowance(2, 1 << 20), holds_nothing=holds_nothing)


def test_a_zip_before_a_zip_is_a_member():
    first = zipped({"x": ONE})
    assert unpacked(first + zipped()).is_whole({"data at byte 0": first} | MEMBERS)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_truncated_zip_gives_the_members_before_the_cut(method, streamed):
    members = {"inner.zip": zipped({"x": ONE}), "two": ONE}
    result = unpacked(zipped(members | {"cut": ONE}, method, streamed=streamed)[:-1000])
    assert result.members == members
    assert "list of members is missing" in result.error


def test_a_declared_size_is_refused_before_anything_is_written():
    asked = []
    with pytest.raises(UnpackingStopped):
        unpacked(one_member_zip(ONE, size=0xF000_0000), wanted=asked.append)
    assert not asked


def test_a_single_compressed_file_has_its_stored_name():
    with gzip.GzipFile("video.mp4", "w", fileobj=(data := io.BytesIO())) as file:
        file.write(ONE)
    assert unpacked(data.getvalue()).is_whole({"video.mp4": ONE})


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_compressed_streams_are_joined(compress):
    data = tarred()
    assert unpacked(compress(data[:5000]) + compress(data[5000:]) + bytes(512)).is_whole()


def test_tar_cut_between_members_fails():
    assert unpacked(tarred()[:3584])[:3] == ({"a/one.mp4": ONE}, {}, TRUNCATED)


def test_tar_goes_on_after_a_damaged_header_and_after_its_end():
    data = tarred()
    result = unpacked(data[:3584] + b"?" + data[3585:] + tarred({"more": ONE}))
    assert list(result.members) == ["a/one.mp4", "three", "more"]
    assert "header" in result.error


def test_a_sparse_tar_member_is_filled_with_zeros():
    sparse = {"GNU.sparse.map": "1000,3000", "GNU.sparse.size": "5000"}
    result = unpacked(tarred({"x": ONE}, pax_headers=sparse))
    assert result.is_whole({"x": bytes(1000) + ONE + bytes(1000)})


def test_a_huge_tar_header_is_refused():
    data = tarred(pax_headers={"comment": "x" * tar.MAX_HEADER_BYTES})
    assert "over the limit" in unpacked(data).error


@pytest.mark.parametrize(
    "data",
    [tarred({"x": b"x"}) + bytes(4 << 20), tarfile.TarInfo("a/").tobuf() * 4000],
    ids=["zeros", "folders"],
)
def test_what_a_tar_skips_counts_towards_the_limit(data):
    with pytest.raises(UnpackingStopped):
        unpacked(gzip.compress(data, 1), Allowance(10**6, 1 << 20))


def test_a_huge_dictionary_is_refused(monkeypatch):
    header = struct.pack("<BIq", 0x5D, 1 << 31, -1)
    assert "to decompress" in unpacked(header + bytes(99)).error
    monkeypatch.setattr(decompression, "MAX_DICTIONARY_BYTES", 5000)
    assert all("to decompress" in cause for cause in unpacked(seven_zipped()).failures.values())
    assert not unpacked(seven_zipped()).members


@pytest.mark.parametrize(
    "methods",
    ["COPY", "LZMA", "BZIP2", "DEFLATE", "ZSTD", "X86 LZMA2", "X86 LZMA", "DELTA LZMA2"],
)
def test_7z_methods(methods):
    filters = [getattr(py7zr, f"FILTER_{method}") for method in methods.split()]
    members = MEMBERS | {"calls": b"\xe8\1\0\0\0" * 20_000}
    assert unpacked(seven_zipped(members, *filters)).is_whole(members)


def test_7z_passwords():
    methods = (py7zr.FILTER_COPY, py7zr.FILTER_CRYPTO_AES256_SHA256)
    result = unpacked(seven_zipped(MEMBERS, *methods, password="x"))
    assert result.failures == dict.fromkeys(MEMBERS, PASSWORD)
    hidden = seven_zipped(MEMBERS, *methods, password="x", header_encryption=True)
    assert unpacked(hidden).error == PASSWORD


def test_a_solid_7z_is_decompressed_once(monkeypatch):
    members = {str(number): content(number, 200) for number in range(50)}
    data, sizes, raw_lzma = seven_zipped(members), [], decompression.raw_lzma

    def counted(packed, filters, size):
        sizes.append(size)
        return raw_lzma(packed, filters, size)

    monkeypatch.setattr(decompression, "raw_lzma", counted)
    assert unpacked(data).is_whole(members)
    assert sizes[1:] == [50 * 200]  # the first is the index


@pytest.mark.parametrize("pack", [seven_zipped, rar_4, rar_5])
def test_self_extracting_archives(pack):
    assert format_of(PROGRAM) is None
    assert unpacked(PROGRAM + b";!@Install@!UTF-8!" + pack(MEMBERS)).is_whole()


def test_rar_passwords_and_parts():
    assert unpacked(rar_4(MEMBERS, archive_flags=0x80)).error == PASSWORD
    for data in rar_4(MEMBERS, flags=4), rar_5(MEMBERS, extra=b"\2\1\0"):
        assert unpacked(data).failures == dict.fromkeys(MEMBERS, PASSWORD)
    assert "split" in unpacked(rar_4(MEMBERS, flags=2)).failures["three"]


def test_compressed_rar():
    pytest.importorskip("archi")
    data = rar_5(MEMBERS, compressed=True)
    assert unpacked(data).is_whole()
    assert unpacked(data, wanted="three".__eq__).is_whole({"three": MEMBERS["three"]})
    assert "three" in unpacked(data[:-99] + b"?" + data[-98:]).failures


def test_compressed_rar_without_its_reader(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert "no reader" in unpacked(rar_5(MEMBERS, compressed=True)).failures["three"]
