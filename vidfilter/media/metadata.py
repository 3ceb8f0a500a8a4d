"""What files say of themselves. It is the subject's own text, and none of it is verified."""

import re
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from email import policy
from email.message import Message
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.item import as_damage
from vidfilter.media.source import OnDisk, Source
from vidfilter.results import Metadata
from vidfilter.text import printable

MESSAGE_FIELDS = {"from": "sender", "subject": "subject", "date": "sent"}
_MOST_CHARACTERS = 1000
_WITH_EXIF = ("JPEG", "PNG", "WEBP", "AVIF")


def as_text(facts: Mapping[str, object]) -> Metadata:
    texts = {key: str(value or "").strip("\0 ")[:_MOST_CHARACTERS] for key, value in facts.items()}
    return {key: printable(text) for key, text in texts.items() if text}


@contextmanager
def _if_readable() -> Iterator[None]:
    """Damaged metadata changes no decision."""
    with suppress(UnreadableError), as_damage():
        yield


def of_picture(source: Source, format: str) -> Metadata:
    """Its camera, date and position. No pixel is decoded."""
    facts: dict[str, object] = {}
    with _if_readable():
        exif = _exif(source, format)
        make, model = (str(exif.get(tag, "")).strip("\0 ") for tag in (Base.Make, Base.Model))
        facts["camera"] = model if model.startswith(make) else f"{make} {model}"
        details = exif.get_ifd(IFD.Exif)
        if taken := details.get(Base.DateTimeOriginal) or exif.get(Base.DateTime):
            taken = re.sub(r"^(\d{4}):(\d\d):(\d\d) ", r"\1-\2-\3T", taken.strip("\0 "))
            facts["taken"] = taken + details.get(Base.OffsetTimeOriginal, "")
        gps = exif.get_ifd(IFD.GPSInfo)
        degrees = [
            sum(float(part) / 60**index for index, part in enumerate(gps[tag]))
            * (-1 if gps.get(side) in ("S", "W") else 1)
            for tag, side in (
                (GPS.GPSLatitude, GPS.GPSLatitudeRef),
                (GPS.GPSLongitude, GPS.GPSLongitudeRef),
            )
        ]
        if all(abs(one) <= 180 for one in degrees):  # a camera without a fix writes 0/0
            facts["position"] = "{:.6f}, {:.6f}".format(*degrees)
    return as_text(facts)


def _exif(source: Source, format: str) -> Image.Exif:
    exif, kind = Image.Exif(), format.removesuffix(" picture").upper()
    if source.read_at(0, 2) in (b"II", b"MM"):  # TIFF, and most raw formats
        exif.load_from_fp(source.file())
    elif kind == "HEIF":
        import pillow_heif

        exif.load(pillow_heif.open_heif(source.file()).info.get("exif") or b"")
    elif kind in _WITH_EXIF:  # not Image.open, which refuses large pictures
        Image.init()
        image: Any = Image.OPEN[kind][0](source.file(), "")
        exif.load(image.info.get("exif", b""))
    return exif


def of_message(message: Message) -> Metadata:
    facts = {}
    for name, value in message.raw_items():
        if key := MESSAGE_FIELDS.get(name.lower()):
            with _if_readable():  # as a subject, so that an odd address is kept as it is
                facts[key] = policy.default.header_fetch_parse("subject", value)
    return as_text(facts)


def dates(read: Callable[[], Mapping[str, datetime | None]]) -> Metadata:
    """One without a zone, as on FAT, is by the clock of whatever wrote it."""
    with _if_readable():
        times = {
            event: time.isoformat(timespec="seconds") for event, time in read().items() if time
        }
        return {event: time.replace("+00:00", "Z") for event, time in times.items()}
    return {}


def note_name(name: str) -> str:
    """The name of the note that Windows' Recycle Bin keeps beside a file, or else empty."""
    return f"$I{name[2:]}" if name.startswith("$R") else ""


def recycled(note: Source) -> Metadata:
    from dissect.util.ts import wintimestamp

    with _if_readable():
        version, time = struct.unpack("<Q8xQ", note.read_at(0, 24))
        name = note.read_at({1: 24, 2: 28}[version], 1 << 16).decode("utf-16-le", "replace")
        when = dates(lambda: {"recycled": wintimestamp(time)})
        return as_text({"old_name": name.partition("\0")[0], **when})
    return {}


def inside_recycled(folder: Metadata, name: str) -> Metadata:
    return (
        as_text({**folder, "old_name": f"{folder['old_name']}\\{name}"})
        if folder.get("old_name")
        else {}
    )


def recycled_at(path: Path) -> Metadata:
    """For a file in the Recycle Bin of a mounted drive."""
    facts: Metadata = {}
    for place in reversed((path, *path.parents)):
        facts = inside_recycled(facts, place.name)
        if name := note_name(place.name):
            with _if_readable(), OnDisk(place.with_name(name)).open() as note:
                facts = recycled(note)
    return facts
