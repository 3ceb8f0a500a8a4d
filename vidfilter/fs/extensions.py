"""What a file's extension says of its content."""

import os
import re
from typing import Literal

Kind = Literal["video", "picture", "sound", "archive", "document", "disk image"]

_EXTENSIONS: dict[Kind, str] = {
    "video": """264 265 3g2 3gp 3gpp amv apng asf av1 avi bik dav divx dv dvr-ms f4v flv gif h263
        h264 h265 hevc ivf lrv m1v m2p m2t m2ts m2v m4s m4v mjpeg mjpg mk3d mkv mod mov mp2v mp4 mpe
        mpeg mpg mpv mts mxf nsv nut obu ogm ogv qt rm rmvb tod ts vob vro webm wmv wtv xvid y4m""",
    "picture": """avif avifs bmp dds dib exr heic heics heif heifs hif icns ico j2k jfif jp2 jpe
        jpeg jpf jpg jps jpx jxl jxr mpo pam pbm pcx pgm png pnm ppm psd qoi ras sgi tga thm tif
        tiff webp xcf xpm dpx fits miff vips
        3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw
        x3f""",
    "sound": """aac ac3 aif aiff amr ape au caf dts flac m4a m4b m4r mka mp2 mp3 oga ogg opus wav
        wma wv""",
    "archive": """7z bz2 cab cb7 cbr cbt cbz gz lzma parquet rar tar tbz tbz2 tgz txz tzst xz
        zip zipx zst""",
    "document": """doc docm docx dotx eml emlx epub fodg fodp fodt mbox mht mhtml msg numbers odg
        odp ods odt ost otp ott oxps pages pdf potx pps ppsm ppsx ppt pptm pptx pst rtf xls xlsb
        xlsm xlsx xps""",
    "disk image": "aff dd dmg e01 ex01 img iso qcow qcow2 vdi vhd vhdx vmdk wim",
}
_KINDS = {f".{name}": kind for kind, names in _EXTENSIONS.items() for name in names.split()}
# These name a download or a backup, and make no claim about the content.
_UNFINISHED = {".!qb", ".!ut", ".bc!", ".crdownload", ".download", ".part", ".partial"}
_NEUTRAL = {"", ".bak", ".bin", ".tmp", *_UNFINISHED}
_EITHER = {  # extensions that are used for more than one kind
    **dict.fromkeys((".apng", ".gif", ".mjpeg", ".mjpg"), "picture"),
    **dict.fromkeys((".avif", ".avifs", ".heics", ".heifs", ".ogg"), "video"),
}
# Source code and other text use these too: TypeScript, go.mod, Tcl's messages, dictionaries.
_ALSO_TEXT = {".aff", ".dd", ".doc", ".img", ".mod", ".msg", ".mts", ".pam", ".thm", ".ts"}
_ALSO_TEXT |= {".vhd"}  # VHDL
_ALSO_TEXT |= {".xls"}  # many programs export HTML or CSV under this name
# What macOS, Office and the Recycle Bin keep under a file's name: its attributes, who has it open,
# and where it came from.
_COMPANION = re.compile(r"(?:^|[/\\])(?:\._|~\$|\$I)[^/\\]*\Z")
_COMPANION_START = re.compile(rb"\0\x05\x16\x07|[\x01\x02]\0{7}.{16}|.{0,165}\Z", re.DOTALL)
_TEXT = re.compile(rb"[\t-\r\x1b -\xff]*")
UNKNOWN_FORMAT = "file of no known format"
# Files that belong to another program. Release 2 called the unknown ones "wrapped".
UNKNOWN_FORMATS = (
    UNKNOWN_FORMAT,
    "UTF-16 text",
    "packaged file",
    "wrapped picture",
    "wrapped video",
)
STORES = (
    "SQLite database",
    "SQLite log",
    "mailbox archive",
    "Outlook mail archive",
    "Outlook Express mail archive",
)

# Why a scan did not examine a file. The library stores the keys.
SKIP_REASONS = {
    "picture": "a picture, which the scan was told to leave out",
    "archive": "an archive, which the scan was told to leave out",
    "document": "a document, which the scan was told to leave out",
    "extension": "another extension, which the scan was told to leave out",
    "disk image": "a disk image, which that scan did not open",
    "free space": "a disk's free space, in which only --everything seeks deleted files",
    "content": "no picture or video was found in it",
    "encrypted": "it looks encrypted, or is compressed in a way that we do not know",
    "link": "a broken or looping link",
    "special": "not a regular file (a pipe, socket or device)",
}
MEDIA = ("picture", "video")
FOUND_NOTHING = ("content", "encrypted")
# A plain scan examines these.
LEFT_OUT = ("picture", "archive", "document", "disk image", "extension")


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122


def kind_by_name(name: str) -> Kind | None:
    return _KINDS.get(suffix_of(name))


def may_mislead(name: str) -> bool:
    """Whether ordinary files of no kind that is read have such a name too."""
    return suffix_of(name) in _ALSO_TEXT or bool(_COMPANION.search(name))


def names_media(name: str) -> bool:
    return kind_by_name(name) in MEDIA and not may_mislead(name)


def is_text(head: bytes) -> bool:
    return bool(_TEXT.fullmatch(head))


def claimed_kind(name: str, head: bytes) -> Kind | None:
    """What a file of no known format should have been, by its name and its first bytes."""
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    if (suffix := suffix.lower()) in _UNFINISHED:
        return claimed_kind(stem, head)
    if suffix not in _KINDS or (suffix in _ALSO_TEXT and is_text(head)):
        return None
    return None if _COMPANION.search(name) and _COMPANION_START.match(head) else _KINDS[suffix]


def wanted_kinds(*, images: bool, archives: bool) -> frozenset[Kind]:
    kinds: list[Kind] = ["video"]
    kinds += ["picture"] if images else []
    kinds += ["archive", "document", "disk image"] if archives else []
    return frozenset(kinds)


def kind_of_format(format: str | None) -> Kind | None:
    """A format's name ends in its kind, as in "JPEG picture"."""
    return next((kind for kind in _EXTENSIONS if format and format.endswith(kind)), None)


def is_disk(format: str | None) -> bool:
    return kind_of_format(format) == "disk image"


def extension_note(name: str, format: str | None) -> str | None:
    """A note, if a name hides that a file is a video, a picture or an archive."""
    real, suffix = kind_of_format(format), suffix_of(name)
    named = {_KINDS.get(suffix), _EITHER.get(suffix)}
    if real in (None, "sound", *named) or suffix in _NEUTRAL or suffix[1:].isdigit():
        return None
    if real == "disk image" and suffix not in _KINDS:  # as .raw, .s01 and .aa
        return None
    # Countless document formats are archives, so only a name of another known kind belies one.
    if real in ("archive", "document") and not named & {"video", "picture", "sound"}:
        return None
    return f"named {suffix}, but its content is of another kind: {format}"
