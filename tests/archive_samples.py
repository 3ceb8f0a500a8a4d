"""Small archives and documents of every format, and a way to unpack them in a test."""

import bz2
import gzip
import io
import lzma
import random
import sqlite3
import struct
import tarfile
import tempfile
import zipfile
from base64 import b64encode
from contextlib import closing
from email.message import EmailMessage
from pathlib import Path
from typing import NamedTuple

import py7zr
import pypdfium2
from PIL import Image

from rar_writer import rar_4, rar_5
from sources import bytes_of, listed
from vidfilter.errors import UnreadableError
from vidfilter.media.containers.item import Allowance
from vidfilter.media.formats import format_of as format_row
from vidfilter.media.items import Unpacker
from vidfilter.media.source import OnDisk, Source


def content(seed, size=3000):
    """Bytes that compress a little."""
    return b"\0" + bytes(random.Random(seed).choices(range(0, 256, 8), k=size - 1))


MEMBERS = {"a/one.mp4": content(1), "two.txt": content(2), "three": content(3)}


class Unpacked(NamedTuple):
    members: dict
    failures: dict
    error: str | None

    def is_whole(self, members=MEMBERS):
        return self[:3] == (members, {}, None)


def format_of(data):
    return format_row(Source.of(data)).name


def unpacked(data, allowance=None, *, keep=True, wanted=lambda name: True, **options):
    """One level as its reader lists it, whatever the members hold, but for its structure."""
    members, failures, cause = {}, {}, None
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_bytes(data)
        unpacker = Unpacker(allowance or Allowance.for_file(len(data)), lambda: Path(folder))
        with OnDisk(path).open(**options) as source:
            try:
                for item in listed(source, unpacker.allowance):
                    if not wanted(item.name):
                        continue
                    unpacker.allowance = unpacker.allowance.less(1, 0)
                    _, member = unpacker.stored(item, source.locator, source)
                    if member.failure:
                        failures[member.name] = member.failure
                    elif member.size and item.role != "structure":
                        members[member.name] = bytes_of(member) if keep else member.size
                    member.discard()
            except UnreadableError as error:
                cause = str(error)
        assert list(Path(folder).iterdir()) == [path]
    return Unpacked(members, failures, cause)


class _Pipe(io.BytesIO):
    def seek(self, *arguments):
        raise OSError


def zipped(members=MEMBERS, method=zipfile.ZIP_DEFLATED, *, streamed=False):
    data = _Pipe() if streamed else io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, method)
    return data.getvalue()


def tarred(members=MEMBERS, form=tarfile.PAX_FORMAT, **fields):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=form) as archive:
        for name, member in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(member)
            for field, value in fields.items():
                setattr(entry, field, value)
            archive.addfile(entry, io.BytesIO(member))
    return data.getvalue()


def seven_zipped(members=MEMBERS, *methods, **options):
    filters = [{"id": method} for method in methods] or [{"id": py7zr.FILTER_LZMA2, "preset": 1}]
    data = io.BytesIO()
    with py7zr.SevenZipFile(data, "w", filters=filters, **options) as archive:
        for name, member in members.items():
            archive.writestr(member, name)
    return data.getvalue()


def mail(members=MEMBERS, encoding="base64"):
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.org", "Holiday"
    message.set_content("Hello")
    for name, member in members.items():
        message.add_attachment(member, "application", "octet-stream", filename=name, cte=encoding)
    message.set_boundary(f"=_{len(members)}")
    return message


def picture(form="PNG", colour="red", size=(64, 64)):
    data = io.BytesIO()
    image = Image.new("RGB", size, colour)
    image.paste(Image.frombytes("RGB", (20, 10), content(0, 600)), (20, 20))  # so that it has bulk
    image.save(data, form)
    return data.getvalue()


def pdf(*pictures, attachments=None, side=30):
    """A page for each picture, which stands in a corner."""
    document = pypdfium2.PdfDocument.new()
    for data in pictures:
        page, image = document.new_page(600, 800), pypdfium2.PdfImage.new(document)
        if data.startswith(b"\xff\xd8"):
            image.load_jpeg(io.BytesIO(data), inline=True)
        else:
            image.set_bitmap(pypdfium2.PdfBitmap.from_pil(Image.open(io.BytesIO(data))))
        image.set_matrix(pypdfium2.PdfMatrix().scale(side, side))
        page.insert_obj(image)
        page.gen_content()
    for name, member in (attachments or {}).items():
        document.new_attachment(name).set_data(member)
    document.save(saved := io.BytesIO())
    document.close()
    return saved.getvalue()


def emf(*records):
    header = struct.pack("<II32x4s44x", 1, 88, b" EMF")
    return header + b"".join(records) + struct.pack("<II12x", 14, 20)


def emf_bitmap(bmp):
    header, pixels = bmp[14:54], bmp[54:]
    fields = struct.pack("<II40x4I16x", 81, 120 + len(pixels), 80, 40, 120, len(pixels))
    return fields + header + pixels


def wmf(bmp):
    record = struct.pack("<IH22x", (14 + len(bmp)) // 2, 0x0F43) + bmp[14:]
    return struct.pack("<3H12x", 1, 9, 0x300) + record + struct.pack("<IH", 3, 0)


def database(values, journal="delete"):
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(path := Path(folder, "db"), isolation_level=None)) as db:
            db.executescript(f'PRAGMA journal_mode = {journal}; CREATE TABLE "a ""b" (id, value)')
            db.executemany('INSERT INTO "a ""b" VALUES (1, ?)', zip(values))
        return path.read_bytes()


def html(member):
    return b'<html><img src="data:image/png;base64,' + b64encode(member) + b'"></html>'


# Each makes a file that holds MEMBERS under a checksum.
CHECKED = {
    "zip": zipped,
    "zip stored": lambda: zipped(method=zipfile.ZIP_STORED),
    "zip bzip2": lambda: zipped(method=zipfile.ZIP_BZIP2),
    "zip lzma": lambda: zipped(method=zipfile.ZIP_LZMA),
    "zip streamed": lambda: zipped(streamed=True),
    "tar.gz": lambda: gzip.compress(tarred(), mtime=0),
    "tar.bz2": lambda: bz2.compress(tarred()),
    "tar.xz": lambda: lzma.compress(tarred(), preset=0),
    "7z": seven_zipped,
    "rar 4": lambda: rar_4(MEMBERS),
    "rar 5": lambda: rar_5(MEMBERS),
}
UNCHECKED = {
    "tar": tarred,
    "tar gnu": lambda: tarred(form=tarfile.GNU_FORMAT),
    "tar.lzma": lambda: lzma.compress(tarred(), lzma.FORMAT_ALONE, preset=0),
    "mail": lambda: mail().as_bytes(),
}
