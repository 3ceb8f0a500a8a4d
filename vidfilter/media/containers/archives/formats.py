"""Telling archives, documents and disk images by their content."""

import io
import re
import struct
from typing import NamedTuple

from vidfilter.fs.extensions import is_text
from vidfilter.media.containers.archives import zip_index
from vidfilter.media.containers.archives.unpacking import ArchiveFile, Chunks

TAR_BLOCK = 512
_HEAD = 4096
_SEARCHED_BYTES = 1 << 20
# Thunderbird may leave out the sender and the date.
MBOX_LINE = rb"From (?:[^\n]{0,300}\d\d:\d\d[^\n]{0,40}\n|[- ]{0,2}\r?\n(?=[\w-]{2,76}: ))"
# What may precede a message's header: a byte-order mark, a mailbox's line, or Apple Mail's count.
MAIL_START = re.compile(rb"(?:%s|\xef\xbb\xbf|\d{1,12} {0,12}\n|[\r\n]{0,4})" % MBOX_LINE)
# In Base64, the start of a JPEG, PNG, GIF, WebP, AVI, MP4, HEIF, Matroska or PDF file.
_BASE64_FILE = (
    rb"/9j/(?:[4-7]|2w)|iVBORw0KGg|R0lGOD[dl]h|UklGR.{6}(?:XRUJQ|BVkkg)"
    rb"|AAAA.GZ0eX|GkXf|JVBERi0"
)
# A file in Base64 follows a label that says so, or begins a value or a paragraph.
EMBEDDED = re.compile(
    rb"data:[\w.+/\\;=-]{0,200};(?i:base64),"
    rb"|<(?:office:binary-data|w:binData|pkg:binaryData)[^<>]{0,500}>"
    rb"""|(?:["'>:,]|\n\r?\n)\s{0,80}+(?=%s)(?=[A-Za-z0-9+/\s&#;]{256})""" % _BASE64_FILE
)
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Format(NamedTuple):
    """`reader` is the module whose `unpack` opens it."""

    name: str
    reader: str | None = None


def _pattern(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern, re.DOTALL)


_COMPRESSIONS = {
    "gzip": _pattern(rb"\x1f\x8b\x08[\x00-\x1f]"),
    "bzip2": _pattern(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),
    "xz": _pattern(rb"\xfd7zXZ\x00"),
    "LZMA": _pattern(rb"\x5d\x00\x00(?!\x00\x00)..(\xff{8}|.{5}\x00{3})\x00"),
    "Zstandard": _pattern(rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18\x04\x00\x00\x00"),
}
# Videos, sound and pictures, which stay what they are whatever is appended to them.
_MEDIA = _pattern(
    rb"\xff[\xd8\x0a\xe0-\xff]|\x89PNG|GIF8|RIFF|RF64|FORM|BM....\x00{4}|II[*+RU]|MM\x00[*+]|8BPS"
    rb"|....(ftyp|styp|moov|moof|mdat|free|skip|wide|pnot|jP  |JXL )|\x1aE\xdf\xa3|FLV\x01|OggS"
    rb"|0&\xb2u|\.RMF|\x00{2,3}\x01|\x06\x0e\x2b\x34|(....)?G.{187}(....)?G.{187}(....)?G|ID3|fLaC"
    rb"|YUV4MPEG|DKIF|FUJIFILM|nut/|qoif|P[1-7]\s"
)
_SEVEN_ZIP, _RAR = rb"7z\xbc\xaf\x27\x1c\x00", rb"Rar!\x1a\x07(\x00|\x01\x00)"
_SELF_EXTRACTING = _pattern(_SEVEN_ZIP + b"|" + _RAR)
_MAGICS = {
    _SEVEN_ZIP: Format("7z archive", "seven_zip"),
    _RAR: Format("RAR archive", "rar"),
    rb"(\xef\xbb\xbf)?\s*%PDF-\d": Format("PDF document", "pdf"),
    rb"\x01\x00\x00\x00.{36} EMF": Format("EMF document", "metafile"),
    rb"(\xd7\xcd\xc6\x9a.{18})?[\x01\x02]\x00\x09\x00\x00[\x01\x03]": Format(
        "WMF document", "metafile"
    ),
    rb"PK\x07\x08PK\x03\x04": Format("split ZIP archive"),
    rb"MSCF\x00{4}|ISc\(": Format("CAB archive"),
    rb"..-l(h[0-7d]|z[45s])-.{13}[\x00-\x03]": Format("LHA archive"),
    rb".{7}\*\*ACE\*\*": Format("ACE archive"),
    rb"\x60\xea.[\x00-\x0a][\x1e-\x40]...[\x00-\x7f].\x02": Format("ARJ archive"),
    rb"07070[127][0-9A-Fa-f]{70}": Format("cpio archive"),
    rb"!<arch>\ndebian": Format("Debian archive"),
    rb"\xed\xab\xee\xdb": Format("RPM archive"),
    rb"xar!\x00\x1c": Format("XAR archive"),
    rb"StuffIt[ !]|SIT!.{6}rLau": Format("StuffIt archive"),
    rb"\x04\x22\x4d\x18": Format("LZ4 archive"),
    rb"LZIP\x01": Format("lzip archive"),
    rb"\x89LZO\x00": Format("lzop archive"),
    rb"\x1f\x9d[\x8c-\x90]": Format("Unix compress archive"),
    rb"ANDROID BACKUP\n": Format("Android backup archive"),
    rb"WARC/[01]\.\d+\r\n": Format("WARC archive"),
    rb"bplist00.{1,40}WebMainResource": Format("Safari web archive"),
    rb"!BDN....S[MO]": Format("Outlook mail archive"),
    rb"\xcf\xad\x12\xfe": Format("Outlook Express mail archive"),
    rb"\x78\x9f\x3e\x22": Format("Outlook TNEF archive"),
    rb"\xe4\x52\x5c\x7b\x8c\xd8\xa7\x4d": Format("OneNote document"),
    rb"ITSF\x03\x00{3}": Format("CHM document"),
    rb"AT&TFORM": Format("DjVu document"),
    rb".{60}BOOKMOBI": Format("Mobipocket document"),
    rb"%!PS-Adobe-\d\.\d( EPSF|[\r\n])|\xc5\xd0\xd3\xc6": Format("PostScript document"),
    rb"conectix": Format("VHD disk image"),
    rb"vhdxfile": Format("VHDX disk image"),
    rb"KDMV[\x01-\x03]\x00|COWD\x01\x00|# Disk DescriptorFile": Format("VMDK disk image"),
    rb".{64}\x7f\x10\xda\xbe": Format("VDI disk image"),
    rb"QFI\xfb": Format("QCOW disk image"),
    rb"[EL]VF\x09\r\n\xff\x00|(EVF|LEF)2\r\n\x81": Format("E01 disk image"),
    rb"AFF10\r\n\x00": Format("AFF disk image"),
    rb"ADSEGMENTEDFILE": Format("AD1 disk image"),
    rb"encrcdsa|sprs\x00{3}": Format("DMG disk image"),
    rb"MSWIM\x00{3}": Format("WIM disk image"),
    rb"hsqs.{24}\x04\x00": Format("SquashFS disk image"),
    rb"LUKS\xba\xbe|...-FVE-FS-": Format("encrypted disk image"),
    rb"\x00\xff{10}\x00\x00\x02\x00[\x01\x02]": Format("CD disk image"),
    rb".{512}EFI PART|...(NTFS    |EXFAT   )|.{32}NXSB|[\xeb\xe9](.{53}FAT1[26]|.{81}FAT32)   "
    rb"|\x00{1024}(H[+X]\x00[\x04\x05]|.{56}\x53\xef)|\x3a\xff\x26\xed": Format("raw disk image"),
}
_FORMATS = [(_pattern(magic), found) for magic, found in _MAGICS.items()]
_MARKUP = _pattern(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|!--|[a-z][\w:-]*[\s/>])")
_CARD = _pattern(rb"(?i)(?:\xef\xbb\xbf)?\s*BEGIN:V(?:CARD|CALENDAR)\s")
_WITH_BASE64 = {
    _MARKUP: Format("HTML or XML document", "markup"),
    _CARD: Format("vCard or iCalendar document", "markup"),
}
_MAIL_FIELD = _pattern(
    rb"(?im)^(from|to|date|subject|received|message-id|mime-version|return-path|content-type):"
)
_MAIL_ONLY_FIELDS = {b"from", b"received", b"mime-version", b"subject"}


def recognise(file: ArchiveFile) -> Format | None:
    head = file.read_at(0, _HEAD)
    if is_tar_header(head[:TAR_BLOCK]):
        return Format("TAR archive", "tar")
    if head.startswith(_UTF_16_MARKS):  # one of which could begin an MP3 frame
        return _base64_document(file, head[2:].replace(b"\0", b""))
    if _MEDIA.match(head):
        return None
    if head.startswith((zip_index.LOCAL, b"PK00" + zip_index.LOCAL)):
        return Format(_zip_name(head), "zip")
    if head.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
        return Format("Microsoft compound document", "compound")
    if found := _by_magic(head) or _disk_image(file, head):
        return found
    if method := compression(head):
        return Format(f"{method} archive", "tar")
    if start := archive_start(file):
        return _by_magic(file.read_at(start, 16))
    if zip_index.find_directory(file):
        return Format("ZIP archive", "zip")
    return _text_document(file, head)


def holds_nothing(data: bytes) -> bool:
    """Whether a whole file is zeros, or text that no reader would take."""
    if not data.strip(b"\0"):
        return True
    return is_text(data) and not (_MEDIA.match(data) or recognise(ArchiveFile(io.BytesIO(data))))


def archive_start(file: ArchiveFile) -> int:
    """Where a 7z or RAR archive follows the Windows program that unpacks it, or else 0."""
    head = file.read_at(0, _HEAD)
    at = int.from_bytes(head[60:64], "little")
    if not (head.startswith(b"MZ") and head.startswith(b"PE\0\0", at) and at + 24 <= len(head)):
        return 0
    sections, optional_size = struct.unpack_from("<H12xH", head, at + 6)
    table = head[at + 24 + optional_size :]
    table = table[: 40 * min(sections, len(table) // 40)]
    end = max(map(sum, struct.iter_unpack("<16xII16x", table)), default=0)
    found = _SELF_EXTRACTING.search(file.read_at(end, 1 << 16))
    return end + found.start() if found else 0


def _by_magic(head: bytes) -> Format | None:
    return next((found for magic, found in _FORMATS if magic.match(head)), None)


def _disk_image(file: ArchiveFile, head: bytes) -> Format | None:
    if file.read_at(0x8001, 5) in (b"CD001", b"BEA01"):
        return Format("ISO disk image")
    footer = file.read_at(file.size - 512, 8)
    if footer == b"conectix":
        return Format("VHD disk image")
    if footer == b"koly\0\0\0\4":
        return Format("DMG disk image")
    if head[510:512] == b"\x55\xaa":
        partitions = list(struct.iter_unpack("<B3xB3xII", head[446:510]))
        if all(row[0] in (0, 0x80) for row in partitions) and any(all(r[1:]) for r in partitions):
            return Format("raw disk image")
    return None


def _base64_document(file: ArchiveFile, head: bytes) -> Format | None:
    """It counts only if it holds a file, is too long to search quickly, or is OpenDocument."""
    found = next((found for start, found in _WITH_BASE64.items() if start.match(head)), None)
    if not found or file.size > _SEARCHED_BYTES or b"<office:document " in head:
        return found
    return found if EMBEDDED.search(b"".join(narrow_text(file))) else None


def narrow_text(file: ArchiveFile) -> Chunks:
    """UTF-16 without its zeros, which keeps all ASCII. Other text as it is."""
    is_wide = file.read_at(0, 2) in _UTF_16_MARKS
    return (chunk.replace(b"\0", b"") if is_wide else chunk for chunk in file.chunks())


def _text_document(file: ArchiveFile, head: bytes) -> Format | None:
    if any(start.match(head) for start in _WITH_BASE64):
        return _base64_document(file, head)
    if head.startswith(b"{\\rtf"):
        return Format("RTF document", "rtf")
    start = next(MAIL_START.finditer(head))
    if re.match(rb"[A-Za-z][\w.-]*:[ \t\r\n]", head[start.end() :]):
        header = re.split(rb"\n\r?\n", file.read_at(start.end(), 1 << 16), maxsplit=1)[0]
        fields = {field.lower() for field in _MAIL_FIELD.findall(header)}
        is_multipart = re.search(rb"(?im)^content-type:\s*multipart/", header)
        if is_multipart or (len(fields) > 1 and fields & _MAIL_ONLY_FIELDS):
            is_mailbox = start[0].startswith(b"From ")
            return Format("mailbox archive" if is_mailbox else "e-mail document", "mail")
    if re.search(rb"%PDF-\d\.\d[\r\n]", head[:1024]) and re.search(rb"\d 0 obj", head):
        return Format("PDF document", "pdf")
    return None


def compression(head: bytes) -> str | None:
    return next((name for name, magic in _COMPRESSIONS.items() if magic.match(head)), None)


def is_tar_header(block: bytes) -> bool:
    """By its checksum, since the oldest kind has no magic."""
    stated = block[148:156].strip(b" \0")
    if len(block) < TAR_BLOCK or not re.fullmatch(rb"[0-7]+", stated):
        return False
    return int(stated, 8) == sum(block[:148]) + sum(block[156:]) + 8 * ord(" ")


def _zip_name(head: bytes) -> str:
    if head.startswith(b"mimetypeapplication/vnd.oasis.opendocument", 30):
        return "OpenDocument document"
    if head.startswith((b"[Content_Types].xml", b"_rels/", b"docProps/", b"word/", b"ppt/"), 30):
        return "Office document"
    return "ZIP archive"
