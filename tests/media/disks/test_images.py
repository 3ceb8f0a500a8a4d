import hashlib
import struct
from contextlib import suppress

import numpy as np
import pytest

from data_set_files import red
from disk_images import MB, converted, disk, e01, ext, members, patch, tool
from picture_files import encoded
from vidfilter.errors import UnreadableError
from vidfilter.fs.files import Stamp, hash_file
from vidfilter.fs.walk import find_files, paths_under
from vidfilter.media.disks import ewf
from vidfilter.media.disks.images import disk_in
from vidfilter.media.formats import format_of
from vidfilter.media.source import OnDisk

# It does not compress, and so crosses the blocks and segments of any image.
NOISE = encoded("BMP", np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8))
FILES = {"partition 1/a.jpg": red(), "partition 1/noise.bmp": NOISE}
WHOLE = {name: hashlib.sha256(data).hexdigest() for name, data in FILES.items()}


@pytest.fixture
def raw(tmp_path):
    (tmp_path / "case").mkdir()
    return disk(tmp_path / "a.dd", [ext(tmp_path / "1", {"a.jpg": red(), "noise.bmp": NOISE})])


def hashes(path):
    return {name: member.failure or member.sha256 for name, member in members(path).items()}


def checked(path):
    with OnDisk(path).open() as image:
        return ewf.check(image, disk_in(image, format_of(image).name))


@pytest.mark.parametrize(
    "options",
    [
        "vpc",
        "vpc -o subformat=fixed",
        "vhdx -o block_size=1M",
        "vmdk",
        "vmdk -o subformat=streamOptimized",
        "vmdk -o subformat=monolithicFlat",
        "vmdk -o subformat=twoGbMaxExtentSparse",
        "qcow2",
        "qcow2 -c",
        "vdi",
    ],
)
def test_a_virtual_disk_gives_the_same_files(options, raw, tmp_path):
    kind, *more = options.split()
    image = converted(raw, tmp_path / "case" / f"a.{kind}", kind, *more)
    assert hashes(image) == WHOLE
    assert list(paths_under([tmp_path / "case"])) == [str(image)]
    with OnDisk(image).open() as source:
        assert (
            disk_in(source, format_of(source).name).read_at(999, 10 * MB)
            == raw.read_bytes()[999:][: 10 * MB]
        )


@pytest.mark.parametrize("suffixes", ["001 002 003", "000 001 002", "aa ab ac"])
def test_a_split_image_is_one_file(suffixes, raw, tmp_path):
    data, paths = raw.read_bytes(), [tmp_path / "case" / f"a.{one}" for one in suffixes.split()]
    for path, piece in zip(paths, (data[:3_000_001], data[3_000_001:-99], data[-99:]), strict=True):
        path.write_bytes(piece)
    assert hashes(paths[0]) == WHOLE
    assert hash_file(paths[0]) == hashlib.sha256(data).hexdigest()
    assert [found.path for found in find_files(paths[1:]).files] == paths[:1]
    before = Stamp.of(paths[0])
    paths[2].unlink()
    assert Stamp.of(paths[0]) != before


def test_numbered_pictures_are_not_joined(tmp_path):
    paths = [tmp_path / f"photo.00{number}" for number in (1, 2)]
    for path in paths:
        path.write_bytes(red())
    assert sorted(paths_under([tmp_path])) == list(map(str, paths))


def test_an_e01_is_checked_against_its_stored_hashes(raw, tmp_path):
    image = e01(raw, tmp_path / "case" / "a.E01", "-S", "1MiB", "-d", "sha1")
    *_, last = segments = sorted(image.parent.iterdir())
    md5 = hashlib.md5(raw.read_bytes())
    assert len(segments) > 2
    assert hashes(image) == WHOLE
    assert f"MD5 {md5.hexdigest()} (as stored)" in checked(image)
    assert checked(image).count("as stored") == 2

    patch(segments[1], 500_000, b"other")  # in a chunk that is stored as it is
    with pytest.raises(UnreadableError, match=r"damaged"):
        checked(image)
    last.unlink()
    with pytest.raises(UnreadableError, match="a segment is missing"):
        checked(image)
    with pytest.raises(UnreadableError, match="a segment is missing"):
        members(last.with_suffix(".E02").rename(tmp_path / "alone.E02"))


def test_an_e01_with_another_stored_hash_is_damaged(raw, tmp_path):
    data = (image := e01(raw, tmp_path / "a.E01")).read_bytes()
    image.write_bytes(data.replace(hashlib.md5(raw.read_bytes()).digest(), b"\1" * 16))
    with pytest.raises(UnreadableError, match="its stored MD5 is 0101"):
        checked(image)


def test_an_e01_whose_sections_lead_in_a_circle(raw, tmp_path):
    data = (image := e01(raw, tmp_path / "a.E01")).read_bytes()
    patch(image, data.index(b"table\0") + 16, struct.pack("<Q", 13))
    with pytest.raises(UnreadableError, match="circle"):
        members(image)


@pytest.mark.parametrize("kind", ["qcow2", "vmdk", "descriptor", "vhdx"])
def test_no_other_file_is_opened_for_an_image(kind, raw, tmp_path):
    image = tmp_path / "case" / f"b.{kind}"
    if kind == "descriptor":
        extent = f'RW {raw.stat().st_size // 512} FLAT "{raw}" 0'
        image.write_text(f"# Disk DescriptorFile\nparentCID=ffffffff\n{extent}\n")
    elif kind == "vhdx":
        data = converted(raw, image, kind, "-o", "block_size=1M").read_bytes()
        patch(
            image, data.index(struct.pack("<II", MB, 0), data.index(b"metadata") + 65536) + 4, b"\2"
        )
    else:
        base = converted(raw, tmp_path / "case" / f"a.{kind}", kind)
        tool("qemu-img", "create", "-f", kind, "-F", kind, "-b", base, image)
    with pytest.raises(UnreadableError, match="another file, which is never followed"):
        members(image)


@pytest.mark.parametrize("kind", ["vpc", "vhdx", "vmdk", "qcow2", "vdi"])
def test_a_virtual_disk_that_is_cut_and_padded_is_never_whole(kind, raw, tmp_path):
    data = (image := converted(raw, tmp_path / f"a.{kind}", kind)).read_bytes()
    image.write_bytes(data[: data.index(red()[:200])] + bytes(512))
    with suppress(UnreadableError):
        assert any(member.failure for member in members(image).values())


def test_a_split_smart_image(raw, tmp_path):
    image = e01(raw, tmp_path / "case" / "a.s01", "-f", "smart", "-S", "1MiB")
    assert (hashes(image), list(paths_under([image.parent]))) == (WHOLE, [str(image)])
    assert "(as stored)" in checked(image)
