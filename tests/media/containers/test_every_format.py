import gzip
import io
import random
import struct
import tracemalloc
import zipfile
import zlib

import py7zr
import pytest

import archive_samples as samples
from archive_samples import CHECKED, MEMBERS, UNCHECKED, format_of, picture, unpacked
from compound_writer import compound_file, drawing, word
from rar_writer import rar_5
from sources import members_of
from vidfilter.errors import Cancelled, UnreadableError
from vidfilter.media.containers.item import Allowance, LimitReached
from vidfilter.media.formats import UNKNOWN
from vidfilter.media.formats import format_of as format_row
from vidfilter.media.source import Source

ARCHIVES = CHECKED | UNCHECKED
DOCUMENTS = {
    "pdf": lambda: samples.pdf(picture(), attachments={"a": b"abc"}),
    "emf": lambda: samples.emf(samples.emf_bitmap(picture("BMP", size=(48, 20)))),
    "wmf": lambda: samples.wmf(picture("BMP", size=(48, 20))),
    "sqlite": lambda: samples.database([picture(), picture("JPEG")]),
    "html": lambda: samples.html(picture()),
    "doc": lambda: compound_file(word(drawing(picture())) | {"a/Package": samples.zipped()}),
    "rtf": lambda: rb"{\rtf1{\pict\pngblip %s}}" % picture().hex().encode(),
    "mbox": lambda: samples.mail().as_bytes(unixfrom=True) * 2,
}
BOMBS = {
    "zip": samples.zipped,
    "zip bzip2": lambda members: samples.zipped(members, zipfile.ZIP_BZIP2),
    "tar.gz": lambda members: gzip.compress(samples.tarred(members), 1),
    "7z": samples.seven_zipped,
    "7z deflate": lambda members: samples.seven_zipped(members, py7zr.FILTER_DEFLATE),
    "7z zstd": lambda members: samples.seven_zipped(members, py7zr.FILTER_ZSTD),
    "rar": rar_5,
}


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        near_an_end = chance.randrange(-min(len(data), 250), min(len(data), 160))
        at = chance.choice([near_an_end % len(data), chance.randrange(len(data))])
        new = chance.choice([chance.randbytes(1), b"\xff" * 4, bytes(4)])
        data[at : at + chance.choice([len(new)] * 4 + [0, 20])] = new
    return bytes(data)


@pytest.mark.parametrize("kind", ARCHIVES)
def test_every_member_is_unpacked(kind):
    assert unpacked(ARCHIVES[kind]()).is_whole()


@pytest.mark.parametrize("kind", ARCHIVES)
def test_one_member_can_be_unpacked_alone(kind):
    result = unpacked(ARCHIVES[kind](), wanted=lambda name: name == "three")
    assert result.is_whole({"three": MEMBERS["three"]})


@pytest.mark.parametrize("kind", ARCHIVES)
def test_truncation_never_loses_a_member_silently(kind):
    data = ARCHIVES[kind]()
    for size in {*range(512, len(data), 512), *range(600, len(data), 997), len(data) - 9}:
        result = unpacked(data[:size])
        assert result.error or result.failures or result.members == MEMBERS, size


@pytest.mark.parametrize("kind", CHECKED)
def test_mutations_never_lose_or_change_a_member_silently(kind):
    data, chance = CHECKED[kind](), random.Random(kind)
    for turn in range(100):
        try:
            result = unpacked(harmed := mutated(data, chance))
        except LimitReached:
            continue
        is_whole = set(MEMBERS.values()) <= set(result.members.values())
        # What an index has lost is carved, as an archive without one.
        is_whole |= any(unpacked(one).error for one in result.members.values())
        is_unknown = format_of(harmed) == UNKNOWN.name  # which its name then belies
        assert result.error or result.failures or is_whole or is_unknown, turn


def outcome(data):
    try:
        return unpacked(data), [member.sha256 for member in members_of(data)]
    except UnreadableError as error:
        return str(error)


@pytest.mark.parametrize("kind", UNCHECKED | DOCUMENTS)
def test_mutations_raise_nothing_else_and_leave_no_file(kind):
    data, chance = (UNCHECKED | DOCUMENTS)[kind](), random.Random(kind)
    whole, changed = outcome(data), 0
    for _ in range(20 if kind == "pdf" else 100):
        try:
            changed += outcome(mutated(data, chance)) != whole
        except LimitReached:
            continue
    assert changed


def test_mutations_of_a_7z_index_with_a_right_checksum_raise_nothing_else():
    with py7zr.SevenZipFile(stream := io.BytesIO(), "w") as archive:
        archive.set_encoded_header_mode(False)
        for name, member in MEMBERS.items():
            archive.writestr(member, name)
    data, chance, errors = stream.getvalue(), random.Random(0), set()
    (offset,) = struct.unpack_from("<Q", data, 12)
    for _ in range(200):
        index = mutated(data[32 + offset :], chance)
        start = struct.pack("<QQI", offset, len(index), zlib.crc32(index))
        head = data[:8] + struct.pack("<I", zlib.crc32(start)) + start
        try:
            errors.add(unpacked(head + data[32 : 32 + offset] + index).error)
        except LimitReached:
            continue
    assert len(errors) > 3


@pytest.mark.parametrize("kind", BOMBS)
def test_a_large_member_takes_little_memory_and_stops_at_the_limit(kind):
    size = 24 << 20
    data = BOMBS[kind]({"zeros": bytes(size)})
    unpacked(BOMBS[kind]({"imports": b"\0"}))
    tracemalloc.start()
    try:
        result = unpacked(data, keep=False)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.is_whole({"zeros": size})
    assert peak < size / 2
    with pytest.raises(LimitReached, match="unpacks to over"):
        unpacked(data, Allowance(10, 1 << 20))


@pytest.mark.parametrize("kind", ARCHIVES)
def test_too_many_members_stop_it(kind):
    with pytest.raises(LimitReached, match="members"):
        unpacked(ARCHIVES[kind](), Allowance(2, 1 << 20))


@pytest.mark.parametrize("kind", ARCHIVES | DOCUMENTS)
def test_cancelling_passes_through(kind):
    def cancel(fraction=None):
        raise Cancelled

    with pytest.raises(Cancelled):
        unpacked((ARCHIVES | DOCUMENTS)[kind](), on_progress=cancel)


@pytest.mark.parametrize("kind", [*CHECKED, "tar"])
def test_what_is_appended_to_an_archive_is_a_member(kind):
    result = unpacked(ARCHIVES[kind]() + picture() + samples.content(9, 70_000))
    assert list(result.members.values()) == [*MEMBERS.values(), picture()]


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (bytes(0x8000) + b"\1CD001", "ISO disk image"),
        (bytes(4096) + b"conectix".ljust(512), "VHD disk image"),
        (b"BZh91AY&SY" + b"koly\0\0\0\4".ljust(512), "DMG disk image"),
        (b"KDMV\1\0\0\0", "VMDK disk image"),
        (b"EVF\t\r\n\xff\0", "E01 disk image"),
        (bytes(512) + b"EFI PART", "raw disk image"),
        (bytes(446) + struct.pack("<B3xB3xII48x", 0, 7, 63, 999) + b"\x55\xaa", "raw disk image"),
        (b"MSCF" + bytes(40), "CAB archive"),
        (b"PK\7\x08" + samples.zipped()[:99], "split ZIP archive"),
        (b"!BDN1234SM", "Outlook mail archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_without_a_reader_is_named(data, name):
    assert format_of(data) == name
    assert unpacked(data).error.startswith(f"there is no reader for {name}s")


def test_what_has_no_reader_is_carved_and_stays_unread():
    result = unpacked(b"!BDN1234SM" + picture())
    assert (result.members, "no reader" in result.error) == ({"data at byte 10": picture()}, True)


@pytest.mark.parametrize("text", [rb"{\rtf1 hi}", b"<?xml?><office:document a='b'/>"])
def test_a_document_without_pictures_is_read_whole(text):
    assert unpacked(text).is_whole({})


def test_other_files_are_not_claimed():
    chance = random.Random(0)
    others = [b"", b"PK", bytes(70_000), b"From: me\nto you", b"<html>hi"]
    others += [b"MZ" + bytes(99), b"See %PDF-1.4\n", b"Date: today\nContent-Type: text/html\n\n"]
    others += [chance.randbytes(2000) for _ in range(100)]
    assert [data[:20] for data in others if not format_row(Source.of(data)).is_plain] == []
    for form in ("JPEG", "PNG", "GIF", "TIFF", "BMP"):
        assert format_of(picture(form) + samples.zipped()) == f"{form} picture"
