import hashlib
import io
import lzma
import struct
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

from apfs_writer import add_file
from clips import numbered_shots, write_clip
from data_set_files import blue, red
from disk_images import MB, blank, disk, ext, fat, iso, members, ntfs, patch, tool
from vidfilter.media.named_items import open_items
from vidfilter.media.source import OnDisk
from vidfilter.results import Reach

FILES = {"DCIM/a.jpg": red(1), "DCIM/Ein längerer Name.png": blue(2, "PNG"), "hidden.dll": red(3)}
MAKERS = {
    "FAT12": (fat, ("-F", 12)),
    "FAT16": (fat, ("-F", 16, "-s", 1)),
    "FAT32": (partial(fat, megabytes=34), ("-F", 32)),
    "ext2": (ext, ("-t", "ext2", "-b", 4096)),
    "ext4": (ext, ("-t", "ext4")),
    "NTFS": (ntfs, ()),
}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def hashes(found):
    return {name: member.failure or member.sha256 for name, member in found.items()}


def expected(files, prefix=""):
    return {prefix + name: sha256(data) for name, data in files.items()}


@pytest.mark.parametrize("kind", MAKERS)
def test_live_and_deleted_files_have_their_own_hashes(kind, tmp_path):
    (make, options), gone = MAKERS[kind], red(4)
    files = FILES | {"gone.jpg": gone, "notes.txt": b"words"}
    image = make(tmp_path / "a.img", files, ["gone.jpg"], options)
    assert hashes(members(image)) == expected(FILES)
    found = members(image, Reach.EVERYTHING)
    name = f"deleted {len(gone)} bytes at byte {image.read_bytes().index(gone)}"
    assert hashes(found) == expected(FILES | {name: gone})
    assert [one for one in found if found[one].deleted] == [name]
    assert found["DCIM/a.jpg"].metadata["modified"].startswith("20")
    with OnDisk(image).open() as source:
        opened = {one: b"".join(item.chunks()) for one, item in open_items(source, [name, *FILES])}
    assert opened == FILES | {name: gone}


@pytest.mark.parametrize("options", [("-r",), ("-J", "-input-charset", "utf-8"), ("-udf",), ()])
def test_a_disc_is_read_by_its_fullest_names(options, tmp_path):
    found = members(iso(tmp_path / "a.iso", {"DCIM/a.jpg": red()}, options), Reach.EVERYTHING)
    assert hashes(found) == {"DCIM/a.jpg" if options else "DCIM/A.JPG": sha256(red())}
    assert all(member.metadata["modified"].startswith("20") for member in found.values())


def test_exfat_with_a_long_folder_a_scattered_file_and_a_deleted_one(tmp_path):
    """The image was filled through exfat-fuse, since no program does it without a mount."""

    def bitmap(number):
        Image.new("RGB", (64, 48), (number, 100, 200)).save(data := io.BytesIO(), "BMP")
        return data.getvalue()

    data = lzma.decompress(Path(__file__).with_name("exfat.img.xz").read_bytes())
    (image := tmp_path / "a.img").write_bytes(data)
    assert bitmap(2) not in data
    names = "DCIM/many/last.bmp", "DCIM/scattered with a long name, é.bmp", "between.bmp"
    names += (f"deleted 9270 bytes at byte {data.index(bitmap(4))}",)
    files = {name: bitmap(number) for number, name in enumerate(names, 1)}
    assert hashes(members(image, Reach.EVERYTHING)) == expected(files)
    patch(image, data.index("last.bmp".encode("utf-16-le")) // 512 * 512, bytes(512))
    assert set(hashes(members(image)).values()) == {sha256(bitmap(number)) for number in (1, 2, 3)}


def test_fat32_with_few_clusters(tmp_path):
    """mkfs.vfat makes these and Linux reads them, though mtools does not."""
    image = fat(tmp_path / "a.img", {"a.jpg": red()}, options=("-F", 32), megabytes=34)
    patch(image, 32, struct.pack("<I", 8 * MB // 512))
    assert hashes(members(image)) == {"a.jpg": sha256(red())}


def test_a_scattered_clone_with_a_hole_on_apfs(tmp_path):
    tool("mkapfs", image := blank(tmp_path / "a.img", 512))
    data = io.BytesIO()
    Image.new("RGB", (64, 64), "teal").save(data, "BMP")
    pieces = {90_000: data.getvalue()[:4096], 0: bytes(4096), 80_000: data.getvalue()[8192:]}
    add_file(image, "a.bmp", pieces)
    ((name, member),) = members(image).items()
    assert (name, member.sha256) == ("untitled/a.bmp", sha256(b"".join(pieces.values())))
    patch(image, 100, b"damage")
    assert hashes(members(image))["volume"].startswith("damaged")


def test_an_alternate_stream_is_a_file(tmp_path):
    image = ntfs(tmp_path / "a.img", {"notes.txt": b"words"})
    (tmp_path / "x").write_bytes(red())
    tool("ntfscp", "-N", "secret", image, tmp_path / "x", "notes.txt")
    assert hashes(members(image)) == {"notes.txt:secret": sha256(red())}


def test_what_a_damaged_ntfs_index_loses_is_still_found(tmp_path):
    files = {f"DCIM/{number:03}.txt": b"words" for number in range(60)} | {"DCIM/007.jpg": red()}
    data = (image := ntfs(tmp_path / "a.img", files)).read_bytes()
    name, at = "007.jpg".encode("utf-16-le"), -1
    while (at := data.find(b"INDX", at + 1)) > 0:
        if name in data[at : at + 4096]:
            patch(image, at, b"lost")
    ((name, member),) = members(image).items()
    assert (name[:16], name[-8:], member.sha256) == ("$Orphans/record ", " 007.jpg", sha256(red()))


def test_a_recycled_file_has_its_old_name(tmp_path):
    def note(name):
        wide = f"{name}\0".encode("utf-16-le")
        return struct.pack("<QQQI", 2, 1, 133_000_000_000_000_000, len(wide) // 2) + wide

    files = {"$IAB.jpg": note("C:\\Users\\me\\a.jpg"), "$RAB.jpg": red()}
    files |= {"$ICD": note("C:\\Trip"), "$RCD/day/b.jpg": blue()}
    image = ntfs(tmp_path / "a.img", {f"$Recycle.Bin/S-1/{one}": files[one] for one in files})
    found = members(image, Reach.EVERYTHING).values()
    assert {(one.metadata["old_name"], one.metadata["recycled"]) for one in found} == {
        ("C:\\Users\\me\\a.jpg", "2022-06-18T04:26:40Z"),
        ("C:\\Trip\\day\\b.jpg", "2022-06-18T04:26:40Z"),
    }
    assert not any(one.metadata for one in members(image).values())


@pytest.mark.parametrize("label", ["dos", "gpt"])
def test_partitions_and_the_space_after_them(label, tmp_path):
    volumes = [fat(tmp_path / "1", {"a.jpg": red(1)}), ext(tmp_path / "2", {"b.jpg": red(2)})]
    volumes += [blank(tmp_path / "3", 1), swap := blank(tmp_path / "4", 1)]
    patch(swap, 4096, red(3))
    image = disk(tmp_path / "a.dd", volumes, label, "LLLS", after=red(4))
    assert hashes(members(image, Reach.FREE_SPACE)) == expected(
        {
            "partition 1/a.jpg": red(1),
            "partition 2/b.jpg": red(2),
            f"partition 4/found {len(red(3))} bytes at byte {21 * MB + 4096}": red(3),
            f"deleted {len(red(4))} bytes at byte {22 * MB + 4096}": red(4),
        }
    )


@pytest.mark.parametrize(
    ("start", "cause", "is_carved"),
    [
        (b"LUKS\xba\xbe", "it is encrypted with LUKS", False),
        (b"\xebX\x90-FVE-FS-", "it is encrypted with BitLocker", False),
        (b"XFSB", "there is no reader for XFS volumes", True),
        (b"anything", "its file system or table of partitions is unknown", True),
        (b"\xebR\x90NTFS    ", "damaged", True),
    ],
)
def test_a_volume_that_cannot_be_read_says_why(start, cause, is_carved, tmp_path):
    patch(other := blank(tmp_path / "1", 1), 0, start.ljust(8192, b"\0") + red(1))
    found = members(disk(tmp_path / "a.dd", [other, fat(tmp_path / "2", {"a.jpg": red(2)})]))
    assert found.pop("partition 1").failure.startswith(cause)
    assert found.pop("partition 2/a.jpg").sha256 == sha256(red(2))
    assert [(one.sha256, one.deleted) for one in found.values()] == [
        (sha256(red(1)), False)
    ] * is_carved


@pytest.mark.parametrize("make", [fat, ext, ntfs])
def test_an_image_that_is_cut_short_is_never_whole(make, tmp_path):
    data = (image := make(tmp_path / "a.img", {"a.jpg": red()})).read_bytes()
    image.write_bytes(data[: data.index(red()) + 3000])
    assert members(image)["volume"].failure.startswith("damaged")


def test_a_fat_that_leads_in_circles_ends(tmp_path):
    files = {"A/B/a.jpg": red(1), "b.jpg": red(2)}
    data = (image := fat(tmp_path / "a.img", files, options=("-F", 16, "-s", 1))).read_bytes()
    outer, inner, file = map(data.index, (b"A          \x10", b"B          \x10", b"B       JPG"))
    patch(image, inner + 26, data[outer + 26 : outer + 28])
    first = data[file + 26 : file + 28]
    patch(image, 512 * data[14] + 2 * (int.from_bytes(first, "little") + 3), first)
    found = members(image)
    assert "holds itself" in found["A/B"].failure
    assert found["b.jpg"].failure == "damaged: it ends early"
    assert sha256(red(1)) in hashes(found).values()  # by the carver


def test_lost_entries_of_an_ext_folder_are_told(tmp_path):
    data = (image := ext(tmp_path / "a.img", {"DCIM/photo.jpg": red()})).read_bytes()
    patch(image, data.index(b"photo.jpg") // 1024 * 1024, bytes(1024))
    found = hashes(members(image))
    assert found.pop("DCIM") == "damaged: some of its entries are lost"
    assert list(found.values()) == [sha256(red())]


def test_tables_of_partitions_without_an_end(tmp_path):
    image = disk(tmp_path / "a.dd", [fat(tmp_path / "1", {"a.jpg": red()})], "gpt")
    patch(image, 512 + 80, struct.pack("<II", 0xFFFF_FFFF, 0))
    assert "unknown" in members(image)["volume"].failure
    patch(image, 446, struct.pack("<B3xB3xII", 0, 5, 0, 99))
    assert "unknown" in members(image)["volume"].failure


@pytest.mark.parametrize("kind", ["FAT12", "FAT16", "FAT32", "ext2", "ext4"])
def test_the_files_of_a_folder_that_seems_empty_are_found_and_not_called_deleted(kind, tmp_path):
    make, options = MAKERS[kind]
    image = make(
        tmp_path / "a.img", {"DCIM/PHOTO.JPG": red(1), "b.jpg": red(2)}, ["b.jpg"], options
    )
    if make is ext:
        tool("debugfs", "-w", "-R", "unlink DCIM/PHOTO.JPG", image)
    else:
        patch(image, image.read_bytes().index(b"PHOTO   JPG") // 512 * 512, bytes(512))
    assert list(hashes(members(image)).values()) == [sha256(red(1))]
    found = members(image, Reach.EVERYTHING).values()
    assert [(one.sha256, one.deleted) for one in found] == [
        (sha256(red(1)), False),
        (sha256(red(2)), True),
    ]


def test_a_lost_logical_partition_is_unread_and_carved(tmp_path):
    image, table = blank(tmp_path / "a.dd", 20), b"2048,2048,L\n4096,,E\n,,L"
    tool("sfdisk", "-q", image, input=table)
    patch(image, 3 * MB, fat(tmp_path / "1", {"a.jpg": red()}).read_bytes())
    assert hashes(members(image)) == {"partition 2/a.jpg": sha256(red())}
    patch(image, 2 * MB, bytes(512))
    found = hashes(members(image))
    assert "table of partitions" in found.pop("volume")
    assert list(found.values()) == [sha256(red())]


def test_a_deleted_file_is_found_in_what_is_left_of_an_older_one(tmp_path):
    older = write_clip(tmp_path / "a.avi", numbered_shots([30] * 4), codec="mpeg4").read_bytes()
    stream = write_clip(tmp_path / "a.mpg", numbered_shots([20]), codec="mpeg2video").read_bytes()
    image = fat(tmp_path / "a.img", {"a.txt": b"words"})
    for at, data in (MB, older), (MB + 8192, red()), (4 * MB, stream):
        patch(image, at, data)
    found = hashes(members(image, Reach.EVERYTHING))
    assert len(found) == 3 and list(found.values())[1:] == [sha256(red()), sha256(stream)]
