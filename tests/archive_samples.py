"""Small archives and documents of every format, and a way to unpack them in a test."""

import bz2
import gzip
import io
import lzma
import random
import struct
import tarfile
import tempfile
import zipfile
from base64 import b64encode
from email.message import EmailMessage
from pathlib import Path
from typing import NamedTuple

import py7zr
import pypdfium2
from PIL import Image

from rar_writer import rar_4, rar_5
from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives import archive_format, unpack_archive
from vidfilter.media.containers.destination import Allowance, Destination


def content(seed, size=3000):
    """Bytes that compress a little."""
    return b"\0" + bytes(random.Random(seed).choices(range(0, 256, 8), k=size - 1))


MEMBERS = {"a/one.mp4": content(1), "two.txt": content(2), "three": content(3)}


class Unpacked(NamedTuple):
    members: dict
    failures: dict
    error: str | None
    hashes: dict

    def is_whole(self, members=MEMBERS):
        return self[:3] == (members, {}, None)


def format_of(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_bytes(data)
        return archive_format(path)


def unpacked(data, allowance=None, *, keep=True, **options):
    members, failures, hashes, cause = {}, {}, {}, None

    def receive(member):
        hashes[member.name] = member.sha256
        if member.failure:
            failures[member.name] = member.failure
        else:
            members[member.name] = member.file.read_bytes() if keep else member.size
        if member.file:
            member.file.unlink()

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_bytes(data)
        allowance = allowance or Allowance.for_file(len(data))
        try:
            unpack_archive(path, Destination(Path(folder), allowance, receive, **options))
        except UnreadableError as error:
            cause = str(error)
        assert list(Path(folder).iterdir()) == [path]
    return Unpacked(members, failures, cause, hashes)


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
    Image.new("RGB", size, colour).save(data, form)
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
