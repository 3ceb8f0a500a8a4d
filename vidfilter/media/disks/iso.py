"""ISO 9660, by the fullest of its sets of names."""

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import partial
from typing import Any

from pycdlib.pycdlib import PyCdlib

from vidfilter.media.disks.tree import Child, Data, Folder
from vidfilter.media.source import Source


def root(volume: Source) -> Folder:
    iso: Any = PyCdlib()
    iso.open_fp(volume.file())
    has = {"udf": iso.has_udf(), "rr": iso.has_rock_ridge(), "joliet": iso.has_joliet(), "iso": 1}
    key = f"{next(names for names in has if has[names])}_path"

    def children(folder: str) -> Iterator[Child]:
        for record in iso.list_children(**{key: folder}):
            if record and not (record.is_dot() or record.is_dotdot() or record.is_symlink()):
                path = iso.full_path_from_dirrecord(record, rockridge=key == "rr_path")
                yield path.rpartition("/")[2].removesuffix(";1"), partial(opened, record, path)

    def opened(record: Any, path: str) -> Iterator[Folder | Data]:
        if record.is_dir():
            yield Folder(record.extent_location(), partial(children, path))
        else:
            runs = iso.get_file_byte_extents(**{key: path})
            yield Data(sum(length for _, length in runs), runs, partial(_dates, record))

    return Folder(None, partial(children, "/"), iso.pvd.space_size * iso.logical_block_size)


def _dates(record: Any) -> dict[str, datetime | None]:
    if time := getattr(record, "mod_time", None):  # UDF
        day, minutes = (time.year, time.month, time.day), time.tz
    else:
        time = record.date
        day, minutes = (
            (1900 + time.years_since_1900, time.month, time.day_of_month),
            15 * time.gmtoffset,
        )
    zone = timezone(timedelta(minutes=minutes))
    return {"modified": datetime(*day, time.hour, time.minute, time.second, tzinfo=zone)}
