import bz2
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

from archive_samples import (
    MEMBERS,
    content,
    format_of,
    picture,
    seven_zipped,
    tarred,
    unpacked,
    zipped,
)
from rar_writer import rar_4, rar_5
from sources import found_in
from vidfilter.errors import UnreadableError
from vidfilter.media.containers import decompression, tar
from vidfilter.media.containers.decompression import ChunkReader, zstandard
from vidfilter.media.containers.item import PASSWORD, Allowance, LimitReached
from vidfilter.media.formats import UNKNOWN
from vidfilter.media.source import TRUNCATED

ONE = MEMBERS["a/one.mp4"]
PHOTO = picture("JPEG")
PHOTOS = {"a/one.jpg": PHOTO, "two.png": picture()}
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
    kept = {"._video": ONE, "../../up": ONE, "not a folder/": ONE}
    passed = {"folder/": b"", "[Content_Types].xml": b"<Types/>"}
    data = io.BytesIO(zipped(kept | passed))
    with zipfile.ZipFile(data, "a") as archive:
        link = zipfile.ZipInfo("link")
        link.create_system, link.external_attr = 3, stat.S_IFLNK << 16
        archive.writestr(link, "/etc/passwd")
    assert unpacked(data.getvalue()).is_whole(kept)
    assert found_in(zipped(passed | {"word/photo.xml": PHOTO})) == {"word/photo.xml": PHOTO}


@pytest.mark.parametrize("is_absolute", [False, True])
def test_zip_after_a_prefix(is_absolute):
    data = PROGRAM + zipped()
    if is_absolute:
        with zipfile.ZipFile(stream := io.BytesIO(PROGRAM), "a") as archive:
            for name, member in MEMBERS.items():
                archive.writestr(name, member)
        data = stream.getvalue()
    assert found_in(data) == {"data at byte 1024": data[len(PROGRAM) :]}
    assert unpacked(data[len(PROGRAM) :]).is_whole()


def test_a_zips_comment_is_searched():
    with zipfile.ZipFile(data := io.BytesIO(zipped()), "a") as archive:
        archive.comment = PHOTO
    assert list(unpacked(data.getvalue()).members.values()) == [*MEMBERS.values(), PHOTO]


def test_a_zip_after_a_zip_is_a_member():
    first, second = zipped(), zipped({"x": ONE})
    assert unpacked(first + second).is_whole(MEMBERS | {f"data at byte {len(first)}": second})


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_truncated_zip_gives_the_members_before_the_cut(method, streamed):
    members = {"inner.zip": zipped({"x": ONE}), "two": ONE}
    result = unpacked(zipped(members | {"cut": ONE}, method, streamed=streamed)[:-1000])
    assert result.members == members
    assert "list of members is missing" in result.error


def test_a_declared_size_is_refused_before_anything_is_written():
    asked = []
    with pytest.raises(LimitReached):
        unpacked(one_member_zip(ONE, size=0xF000_0000), wanted=asked.append)
    assert not asked


def test_a_single_compressed_file_has_its_stored_name():
    with gzip.GzipFile("video.mp4", "w", fileobj=(data := io.BytesIO())) as file:
        file.write(ONE)
    assert unpacked(data.getvalue()).is_whole({"video.mp4": ONE})


def test_a_window_over_the_limit_is_not_called_damage():
    options = {zstd.CompressionParameter.window_log: 30}
    compressor = zstd.ZstdCompressor(options=options)
    packed = ChunkReader([compressor.compress(ONE) + compressor.flush()])
    with pytest.raises(UnreadableError, match="over the limit of 512 MB"):
        list(zstandard(packed))


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_compressed_streams_are_joined(compress):
    data = tarred()
    assert unpacked(compress(data[:5000]) + compress(data[5000:]) + bytes(512)).is_whole()


def test_tar_cut_between_members_fails():
    assert unpacked(tarred()[:3584])[:3] == ({"a/one.mp4": ONE}, {}, TRUNCATED)


def test_tar_goes_on_after_a_damaged_header_and_after_its_end():
    data = tarred()
    result = unpacked(data[:3584] + b"?" + data[3585:] + tarred({"more": ONE}))
    assert "header" in result.error
    first, rest = result.members.values()
    three, more = unpacked(rest).members.values()
    assert (first, three, unpacked(more).members) == (ONE, MEMBERS["three"], {"more": ONE})


def test_a_sparse_tar_member_is_filled_with_zeros():
    sparse = {"GNU.sparse.map": "1000,3000", "GNU.sparse.size": "5000"}
    result = unpacked(tarred({"x": ONE}, pax_headers=sparse))
    assert result.is_whole({"x": bytes(1000) + ONE + bytes(1000)})


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_huge_tar_header_is_refused(pack):
    data = pack(tarred(pax_headers={"comment": "x" * tar.MAX_HEADER_BYTES}))
    assert "over the limit" in unpacked(data).error


@pytest.mark.parametrize(
    "data",
    [tarred({"x": b"x"}) + bytes(4 << 20), tarfile.TarInfo("a/").tobuf() * 4000],
    ids=["zeros", "folders"],
)
def test_what_a_tar_skips_counts_towards_the_limit(data):
    with pytest.raises(LimitReached):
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
    data = PROGRAM + b";!@Install@!UTF-8!" + pack(MEMBERS)
    assert (format_of(data), found_in(PROGRAM)) == (UNKNOWN.name, {})
    (archive,) = found_in(data).values()
    assert unpacked(archive).is_whole()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_a_wrong_checksum_at_the_end_costs_no_member(compress):
    options = {zstd.CompressionParameter.checksum_flag: 1}
    data = compress(tarred(), **{"options": options} if compress is zstd.compress else {})
    at = {gzip.compress: -8, bz2.compress: -3, lzma.compress: -28}.get(compress, -2)
    result = unpacked(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
    assert result.members == MEMBERS
    assert result.error or result.failures


def test_a_rar_4_needs_no_end_block_and_may_end_in_a_stored_zip():
    members = MEMBERS | {"last.zip": zipped({"x": ONE})}
    assert unpacked(rar_4(members)).is_whole(members)
    assert unpacked(rar_4(members)[:-7]).is_whole(members)


def test_rars_of_real_programs_run_no_other_program(real_data, monkeypatch):
    monkeypatch.setattr("rarfile.Popen", None)
    old = unpacked((real_data / "documents/rar202-comment-nopsw.rar").read_bytes())
    assert (list(old.members), old.failures, old.error) == (["FILE1.TXT", "FILE2.TXT"], {}, None)
    data = (real_data / "documents/rar5-blake.rar").read_bytes()
    stored = unpacked(data).members["stest2.txt"]
    harmed = unpacked(data.replace(stored, stored[:-1] + b"?"))
    assert harmed.failures["stest2.txt"] == "damaged: its checksum is wrong"


def test_rar_passwords_and_parts():
    assert unpacked(rar_4(MEMBERS, archive_flags=0x80)).error == PASSWORD
    for data in rar_4(MEMBERS, flags=4), rar_5(MEMBERS, extra=b"\x24\1" + bytes(35)):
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


def test_a_zip_member_that_its_index_does_not_list_is_read():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, member in MEMBERS.items():
            archive.writestr(name, member)
        del archive.filelist[1:]
    assert unpacked(data.getvalue()).is_whole()
