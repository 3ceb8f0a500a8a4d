"""FAT and exFAT. dissect reads their entries, but follows a chain of clusters without end."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from functools import partial
from typing import Any

import numpy as np
from dissect.fat import exfat, fat
from dissect.fat.c_exfat import c_exfat
from dissect.fat.c_fat import Fattype, c_fat
from dissect.util.stream import BufferedStream
from dissect.util.ts import dostimestamp

from vidfilter.errors import UnreadableError
from vidfilter.media.disks.tree import Blocks, Child, Data, Folder, bits, in_bytes
from vidfilter.media.source import Run, Runs, Source

_MOST_FOLDER_BYTES = 256 << 20
_LOWER_STEM, _LOWER_SUFFIX = 0x08, 0x10


class _Clusters:
    """They are numbered from 2, and begin at the byte `start`."""

    def __init__(
        self, volume: Source, start: int, size: int, count: int, after: Callable[[int], int]
    ) -> None:
        self._volume, self._start, self._size = volume, start, size
        self._count, self._after = count, after

    def runs(self, first: int, size: int, is_chained: bool, valid: int | None = None) -> list[Run]:
        """They end early where the chain breaks or turns back."""
        blocks, starts, wanted = list[list[int]](), set(), -(-size // self._size)
        cluster = first
        while is_chained and wanted and 2 <= cluster < self._count + 2 and cluster not in starts:
            self._volume.on_progress()
            if not blocks or cluster != sum(blocks[-1]):
                blocks.append([cluster, 0])
                starts.add(cluster)
            blocks[-1][1] += 1
            cluster, wanted = self._after(cluster), wanted - 1
        pairs = ((at - 2, count) for at, count in (blocks if is_chained else [[first, wanted]]))
        runs = in_bytes(pairs, self._size, size, valid)
        return [(None if at is None else at + self._start, length) for at, length in runs]

    def folder(self, first: int, size: int = _MOST_FOLDER_BYTES, is_chained: bool = True) -> Any:
        runs = self.runs(first, min(size, _MOST_FOLDER_BYTES), is_chained)
        last = runs and ((runs[-1][0] or 0) + runs[-1][1] - 1 - self._start) // self._size + 2
        if not last or (is_chained and self._after(last) < self._count + 2):
            raise UnreadableError("damaged: its chain of clusters is broken")
        entries = Runs(self._volume.locator, runs).within(self._volume)
        return BufferedStream(entries.file(), size=entries.size)


def fat_root(volume: Source) -> Folder:
    fs = fat.FATFS(volume.file())
    if not fs.bpb.BPB_FATSz16:  # FAT32, however few clusters it has
        fs.type, fs.fat = Fattype.FAT32, fat.FAT(fs.fat.fh, Fattype.FAT32)
        fs.bpb_ext = c_fat.Bpb32(volume.read_at(len(c_fat.Bpb), 512))
    start, count = fs.first_data_sector * fs.sector_size, fs.data_stream.size // fs.cluster_size
    clusters = _Clusters(volume, int(start), int(fs.cluster_size), count, fs.fat.get)

    def children(first: int | None) -> Iterator[Child]:
        for entry in fat._iter_dirent(
            fs, fs.root.open() if first is None else clusters.folder(first)
        ):
            is_gone = entry.dirent.DIR_Name[0] in (0, 0xE5)  # its long name was left behind
            if not (is_gone or entry.is_volume_id() or entry.short_name in (".", "..")):
                yield _fat_name(entry), partial(opened, entry)

    def opened(entry: Any) -> Iterator[Folder | Data]:
        def dates() -> dict[str, datetime | None]:
            found = {"created": entry.ctime, "modified": entry.mtime, "accessed": entry.atime}
            return {name: time for name, time in found.items() if time > datetime(1980, 1, 1)}

        first = entry.cluster if fs.type == Fattype.FAT32 else entry.dirent.DIR_FstClusLO
        if entry.is_directory():
            yield Folder(first, partial(children, first))
        else:
            yield Data(size := int(entry.size), clusters.runs(first, size, True), dates)

    def in_use() -> Iterator[np.ndarray]:
        if fs.type == Fattype.FAT12:
            return iter([np.array([fs.fat.get(number + 2) for number in range(count)])])
        table, width = fs.bpb.BPB_RsvdSecCnt * fs.sector_size, fs.fat.bits_per_entry // 8
        entries = volume.chunks(table + 2 * width, table + (count + 2) * width)
        return (np.frombuffer(chunk, f"<u{width}") for chunk in entries)

    first, blocks = fs.root.cluster, Blocks(start, fs.cluster_size, in_use)
    return Folder(first, partial(children, first), fs.total_sectors * fs.sector_size, blocks)


def _fat_name(entry: Any) -> str:
    """A short name has flags for its letter case."""
    if entry.ldirents:
        return str(entry.name)
    (stem, dot, suffix), flags = entry.name.partition("."), entry.dirent.DIR_NTRes
    stem = stem.lower() if flags & _LOWER_STEM else stem
    return f"{stem}{dot}{suffix.lower() if flags & _LOWER_SUFFIX else suffix}"


class _OneFolder(exfat.RootDirectory):
    """dissect's would read all folders at once, and only the first cluster of most."""

    def __init__(self) -> None:
        pass

    def _parse_subdir(self, entry: Any) -> None:
        pass


def exfat_root(volume: Source) -> Folder:
    boot, table = c_exfat.EXFAT_HEADER(volume.read_at(0, 512)), volume.file()
    sector = 1 << boot.bytes_per_sector_exp

    def after(cluster: int) -> int:
        table.seek(boot.fat_sector * sector + 4 * cluster)
        return int.from_bytes(table.read(4), "little")

    start, size = boot.cluster_heap_sector * sector, sector << boot.sectors_per_cluster_exp
    clusters = _Clusters(volume, start, size, boot.cluster_heap_count, after)

    def children(*place: Any) -> Iterator[Child]:
        for name, (entry, _) in _OneFolder()._parse_file_entries(clusters.folder(*place)).items():
            yield name[: entry.stream.filename_length], partial(opened, entry)

    def opened(entry: Any) -> Iterator[Folder | Data]:
        stream = entry.stream
        place = int(stream.location), int(stream.data_length), not stream.flags.not_fragmented
        if not entry.metadata.attributes.directory:
            runs = clusters.runs(*place, stream.valid_data_length)
            yield Data(place[1], runs, partial(_exfat_dates, entry.metadata))
        elif stream.data_length:
            yield Folder(place[0], partial(children, *place))

    def in_use() -> Iterator[np.ndarray]:
        (root := _OneFolder())._parse_file_entries(clusters.folder(first))
        if not (bitmap := getattr(root, "bitmap_entry", None)):
            raise UnreadableError("damaged: its root folder has lost entries")
        runs = clusters.runs(bitmap.bitmap_start_cluster, bitmap.bitmap_length, False)
        return map(bits, Runs(volume.locator, runs).within(volume).chunks())

    first, end = int(boot.root_dir_cluster), start + size * boot.cluster_heap_count
    return Folder(first, partial(children, first), end, Blocks(start, size, in_use))


def _exfat_dates(entry: Any) -> dict[str, datetime | None]:
    def date(event: str) -> datetime:
        time = dostimestamp(getattr(entry, f"{event}_time"))
        zone = exfat.ExFAT._utc_timezone(getattr(entry, f"{event}_timezone"))
        offset = timezone(timedelta(minutes=zone["offset"]))
        return time if zone["name"] == "localtime" else time.replace(tzinfo=offset)

    return {"created": date("create"), "modified": date("modified"), "accessed": date("access")}
