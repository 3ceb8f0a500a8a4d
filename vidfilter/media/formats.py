"""The table of formats: how each is recognised, what opens it, and how the carver finds one."""

import re
from collections.abc import Callable
from typing import NamedTuple

from vidfilter.fs import segments
from vidfilter.fs.extensions import UNKNOWN_FORMAT, claimed_kind, suffix_of
from vidfilter.media.carving import extents
from vidfilter.media.carving.extents import Extent
from vidfilter.media.pictures.tiff import holds_sensor_data
from vidfilter.media.source import Source

HEAD_BYTES = 4096
PICTURE, VIDEO, CARVER = "picture.items", "video.items", "other.carved_items"


class Carving(NamedTuple):
    """An anchor is two to four bytes that stand at `offset` in every such file.

    What `is_bare` has no header of its own, so other formats are built from the like.
    """

    extent: Callable[[Source, int], Extent]
    anchors: tuple[bytes, ...]
    offset: int = 0
    is_bare: bool = False


class Format(NamedTuple):
    """A `name` ends in its kind, if it has one. The `signature` stands at the offset `at`.

    `reader` is the function in `containers` that lists its items; with none, the file is unread.
    One that `is_plain` seldom holds a picture, and counts only if it does.
    """

    name: str
    signature: bytes
    reader: str | None = None
    carving: Carving | None = None
    confirm: Callable[[Source], bool] | None = None
    at: int = 0
    is_plain: bool = False


def _carved(
    extent: Callable[[Source, int], Extent], *anchors: bytes, offset: int = 0, bare: bool = False
) -> Carving:
    return Carving(extent, anchors, offset, bare)


def _named(*suffixes: str) -> Callable[[Source], bool]:
    return lambda source: suffix_of(source.name) in suffixes


def _is_media(source: Source) -> bool:
    from vidfilter.media.video import is_media  # which builds on this table

    return is_media(source)


def _is_jpeg_xl(source: Source) -> bool:
    from vidfilter.media.video import opens_as

    return _named(".jxl")(source) or opens_as(source, "jpegxl_pipe,jpegxl_anim")


_BOXED = _carved(extents.mp4, b"ftyp", offset=4)
_TGA = rb".[\0\x01][\x01-\x03\x09-\x0b].{4}[\0\x0f\x10\x18\x20].{8}[\x08\x10\x18\x20]"
RAW = "camera raw picture"
# Stricter than Pillow's own tests, several of which pass text, videos and random bytes.
_PICTURES = [
    JPEG := Format(
        "JPEG picture", rb"\xff\xd8\xff", PICTURE, _carved(extents.jpeg, b"\xff\xd8\xff")
    ),
    Format("PNG picture", rb"\x89PNG\r\n\x1a\n", PICTURE, _carved(extents.png, b"\x89PNG")),
    Format("GIF picture", rb"GIF8[79]a", PICTURE, _carved(extents.gif, b"GIF8")),
    Format("WebP picture", rb"RIFF....WEBP", PICTURE, _carved(extents.riff, b"RIFF")),
    Format(RAW, rb"II\*\0....CR\x02|IIR[OS]\x08\0|MMOR\0\0|IIU\0.\0\0\0|FUJIFILMCCD-RAW", PICTURE),
    Format(RAW, rb"....ftypcrx |II\x1a\0\0\0HEAPCCDR|\0MRM\0|FOVb.\0.\0", PICTURE),
    Format(RAW, rb"II\*\0|MM\0\*", PICTURE, confirm=holds_sensor_data),
    Format(
        "TIFF picture", rb"II[*+]\0|MM\0[*+]", PICTURE, _carved(extents.tiff, b"II*\0", b"MM\0*")
    ),
    Format("AVIF picture", rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])", PICTURE, _BOXED),
    Format("HEIF picture", rb"....ftyp(hei[cxms]|mif1)", PICTURE, _BOXED),  # other brands move
    Format(
        "BMP picture",
        rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
        PICTURE,
        _carved(extents.bmp, b"BM"),
    ),
    Format(  # a BMP without its first header, as in metafiles, RTF and old Office files
        "DIB picture",
        rb"[\x28\x6c\x7c]\0\0\0..\0\0..(\0\0|\xff\xff)\x01\0[\x01\x04\x08\x10\x18\x20]\0[\0-\x03]\0\0\0",
        PICTURE,
        _carved(
            extents.dib, *(bytes([1, 0, n, 0]) for n in (4, 8, 16, 24, 32)), offset=12, bare=True
        ),
        lambda source: bool(extents.dib(source, 0)),
    ),
    Format(
        "JPEG 2000 picture",
        rb"\xff\x4f\xff\x51\0|\0\0\0\x0cjP  \r\n\x87\n(?!....ftypmj)",
        PICTURE,
        _carved(extents.mp4, b"jP  ", offset=4),
    ),
    Format(
        "JPEG XL picture",
        rb"\0\0\0\x0cJXL \r\n\x87\n",
        PICTURE,
        _carved(extents.mp4, b"JXL ", offset=4),
    ),
    Format("JPEG XL picture", rb"\xff\x0a", PICTURE, confirm=_is_jpeg_xl),
    Format("Photoshop picture", rb"8BPS\0[\x01\x02]\0{6}", PICTURE),
    Format(
        "ICO picture",
        rb"\0\0\x01\0[\x01-\x40]\0...[\0\xff][\0\x01]\0[\0-\x20]\0...\0.[\0-\x04]\0\0",
        PICTURE,
    ),
    Format("ICNS picture", rb"icns[\0-\x03]...[\w ]{3}[\w #]\0", PICTURE),
    Format("Netpbm picture", rb"P[1-6f]\s+(#[^\n]*\n\s*)*\d+\s+(#[^\n]*\n\s*)*\d+\s", PICTURE),
    Format("PAM picture", rb"P7\n((?!P7\n).){,1000}?\nENDHDR\n", PICTURE),
    Format(
        "PCX picture", rb"\x0a[\0\x02\x03\x05]\x01[\x01\x02\x04\x08].{60}\0[\x01-\x04]", PICTURE
    ),
    Format("XPM picture", rb"/\* XPM \*/", PICTURE),
    Format("DDS picture", rb"DDS \x7c\0\0\0", PICTURE),
    Format("QOI picture", rb"qoif\0.{7}[\x03\x04][\0\x01]", PICTURE),
    Format("SGI picture", rb"\x01\xda[\0\x01][\x01\x02]\0[\x01-\x03]", PICTURE),
    Format("Sun raster picture", rb"\x59\xa6\x6a\x95\0\0", PICTURE),
    Format("TGA picture", _TGA, PICTURE, confirm=_named(".tga")),
]

# FFmpeg tells a video's format; these only say which files to give it.
PIECE = "piece of a video"
_TO_NEXT_UNIT = rb"(?:(?!\0\0[\0-\x02]).)++\0{2,3}\x01"
_MAY_BE_MEDIA = {
    "QuickTime": rb"....(ftyp|moov|mdat|free|skip|wide|pnot|jP  )",
    "MPEG-TS": rb".{0,203}?G(.{187}G.{187}G|.{191}G.{191}G|.{203}G.{203}G)",
    "bare streams": rb"\0{2,64}\x01[^\0]|\0\0[\x80-\x83]|\0\x01\0[\x01-\x7f]|\x12\0\x0a|BBCD",
    "DNxHD, MXF, DV, VC-1": rb"\0\0\x02\x80|\x06\x0e\x2b\x34|\x1f\x07\0|...\xc5\x04\0\0\0",
    "recorders": rb"DHAV|DAHUA|NuppelV|MythTVV|\xb7\xd8\0\x20|\x11\xd2\xd3\xab|RIFF....(AMV|CDXA)",
    "games and the web": rb"BIK|KB2|SMK[24]|....[\x11\x12\x44]\xaf|[FC]WS[\x01-\x40]|NSV[fs]",
    "others": rb"OggS|\.R(MF|MP|EC)|YUV4MPEG|DKIF|nut/",
    "sound": rb"RIFF....(WAVE|RMP3)|RF64|riff\x2e|ID3|\xff[\xe2-\xfd]|fLaC|FORM....AIF|#!AMR|MAC "
    rb"|\.snd|caff|wvpk|\x0bw|\x7f\xfe\x80",
}
_VIDEOS = [
    Format("MP4 video", rb"(?<!\r\n\x87\n)\0\0[\0\x01].ftyp", VIDEO, _BOXED),
    Format(
        "MP4 video", rb"\0\0\0\x08wide", VIDEO, _carved(extents.mp4, b"wide", offset=4, bare=True)
    ),
    Format("Matroska video", rb"\x1aE\xdf\xa3", VIDEO, _carved(extents.matroska, b"\x1aE\xdf\xa3")),
    Format("FLV video", rb"FLV\x01", VIDEO, _carved(extents.flv, b"FLV\x01")),
    Format("AVI video", rb"RIFF....AVI ", VIDEO, _carved(extents.riff, b"RIFF")),
    Format("ASF video", rb"0&\xb2u\x8ef\xcf\x11", VIDEO, _carved(extents.asf, b"0&\xb2u")),
    Format(
        "Ogg video",
        rb"OggS\0\x02.{20}\x01.(\x80theora|fishead|OVP80)",
        VIDEO,
        _carved(extents.unstated, b"OggS"),
    ),
    Format(
        "RealMedia video",
        rb"\.RMF\0\0\0\x12.{10}[A-Z]{4}",
        VIDEO,
        _carved(extents.unstated, b".RMF"),
    ),
    MPEG_TS := Format(  # from a table of programmes
        "MPEG-TS video",
        rb"G\x40\0([\x10-\x1f]|[\x30-\x3f].{1,170}?)\0\0\xb0",
        VIDEO,
        _carved(extents.mpegts, b"G\x40\0"),
    ),
    MPEG_PS := Format(
        "MPEG video",
        rb"\0\0\x01\xba([\x21-\x2f].{7}|[\x44-\x7f].{9}\xff{0,7})\0\0\x01[\xbb-\xef].{256}",
        VIDEO,
        _carved(extents.mpeg, b"\0\x01\xba", offset=1),
    ),
    Format(  # from its parameter sets and a key frame
        "H.264 video",
        rb"\0\0\x01([\x27\x67][BMXdnz\xf4]%b[\x28\x68]|\x40\x01\x0c%b\x42\x01)(%b[\x06\x28\x44\x4e\x68])*?%b"
        rb"([\x25\x65]|[\x26-\x2a]\x01)(?!.{0,16}\0\0[\0-\x02])" % ((_TO_NEXT_UNIT,) * 4),
        VIDEO,
        _carved(
            extents.unstated, b"\0\x01\x27", b"\0\x01\x67", b"\0\x01\x40\x01", offset=1, bare=True
        ),
    ),
    Format(
        PIECE,
        rb"\0...moof\0\0\0\x10mfhd\0{4}",
        None,
        _carved(extents.unstated, b"moof", offset=4, bare=True),
    ),
    Format(  # an old QuickTime file, or all that is left of an MP4 that has lost its start
        "MP4 video",
        rb"[\0-\x0f]...moov\0\0\0[lx]mvhd",
        VIDEO,
        _carved(extents.mp4, b"moov", offset=4, bare=True),
    ),
    Format(  # a Matroska cluster, with its time and a block
        PIECE,
        rb"\x1fC\xb6u.{1,8}?(\xbf\x84.{4})?\xe7[\x81-\x88].{1,8}?[\xa0\xa3\xa7\xab]",
        None,
        _carved(extents.unstated, b"\x1fC\xb6u", bare=True),
    ),
    Format(
        PIECE,
        rb"00d[bc]...\0",
        None,
        _carved(extents.avi_frames, b"00dc", bare=True),
        lambda source: bool(extents.avi_frames(source, 0)),
    ),
    Format(PIECE, rb"\0\0\0.styp"),
    Format(
        "video",
        b"|".join(_MAY_BE_MEDIA.values()),
        VIDEO,
        confirm=_is_media,
    ),
]

# Thunderbird may leave out the sender and the date.
MBOX_LINE = rb"From (?:[^\n]{0,300}\d\d:\d\d[^\n]{0,40}\n|[- ]{0,2}\r?\n(?=[\w-]{2,76}: ))"
# What may precede a message's header: a byte-order mark, or Apple Mail's count.
MAIL_START = rb"(?:\xef\xbb\xbf|\d{1,12} {0,12}\n|[\r\n]{0,4})"
_UP_TO_FIELD = rb"(?=[\w.-]+:)(?=(?:[^\r\n][^\n]*+\n)*?(?i:%b))"
_MAIL = (
    _UP_TO_FIELD % rb"(from|received|mime-version):"
    + _UP_TO_FIELD % rb"(to|date|subject|content-type):"
)
_ZIP_START = rb"PK\x03\x04.{26}"
_CONTAINERS = [
    Format(
        "OpenDocument document", _ZIP_START + rb"mimetypeapplication/vnd\.oasis\.opend", "zip.items"
    ),
    Format(
        "Office document",
        _ZIP_START + rb"(\[Content_Types]|_rels/|docProps/|word/|ppt/)",
        "zip.items",
    ),
    Format(
        "ZIP archive",
        rb"(PK00)?PK\x03\x04|PK\x05\x06\0{16}",
        "zip.items",
        _carved(extents.zip, b"PK\x03\x04"),
    ),
    Format(
        "7z archive",
        rb"7z\xbc\xaf\x27\x1c\0",
        "seven_zip.items",
        _carved(extents.seven_zip, b"7z\xbc\xaf"),
    ),
    Format("RAR archive", rb"Rar!\x1a\x07(\0|\x01\0)", "rar.items", _carved(extents.rar, b"Rar!")),
    Format(
        "gzip archive",
        rb"\x1f\x8b\x08[\0-\x1f]",
        "tar.gzip",
        _carved(extents.gzip, b"\x1f\x8b\x08"),
    ),
    Format(
        "bzip2 archive",
        rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
        "tar.bzip2",
        _carved(extents.bzip2, b"BZh"),
    ),
    Format("xz archive", rb"\xfd7zXZ\0", "tar.xz", _carved(extents.xz, b"\xfd7zX")),
    Format("LZMA archive", rb"\x5d\0\0(?!\0\0)..(\xff{8}|.{5}\0{3})\0", "tar.xz"),
    Format(
        "Zstandard archive",
        rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18\x04\0\0\0",
        "tar.zstandard",
        _carved(extents.zstandard, b"\x28\xb5\x2f\xfd"),
    ),
    Format(
        "PDF document", rb"(\xef\xbb\xbf)?\s*%PDF-\d", "pdf.items", _carved(extents.pdf, b"%PDF")
    ),
    Format(
        "Microsoft compound document",
        rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
        "office.compound",
        _carved(extents.compound, b"\xd0\xcf\x11\xe0"),
    ),
    Format(
        "packaged file",
        rb".{0,64}?\x02\0[^\0]+\0[^\0]*\0\0\0\x03\0",
        "office.package",
        is_plain=True,
    ),
    Format("RTF document", rb"\{\\rtf", "office.rtf"),
    Format("EMF document", rb"\x01\0\0\0.{36} EMF", "other.metafile"),
    Format("WMF document", rb"(\xd7\xcd\xc6\x9a.{18})?[\x01\x02]\0\x09\0\0[\x01\x03]", CARVER),
    Format("SQLite database", rb"SQLite format 3\0", "database.items", is_plain=True),
    Format(
        "SQLite log", rb"\x37\x7f\x06[\x82\x83]\0\x2d\xe2\x18", "database.log_items", is_plain=True
    ),
    Format("Parquet archive", rb"PAR1\x15", "parquet.items"),
    Format("Motion-JPEG video", rb"\s*--[ -~\s]{1,500}\xff\xd8\xff", CARVER),  # a camera's stream
    Format("mailbox archive", MBOX_LINE, "mail.mailbox"),
    Format("e-mail document", MAIL_START + _MAIL, "mail.message"),
    Format(
        "e-mail document",
        MAIL_START + _UP_TO_FIELD % rb"content-type:\s*multipart/",
        "mail.message",
    ),
    Format(
        "e-mail document",
        MAIL_START + rb"[\w-]+:",
        "mail.message",
        confirm=_named(".eml", ".emlx", ".mht", ".mhtml"),
    ),
    Format(
        "HTML or XML document",
        rb"(\xef\xbb\xbf)?\s*<(\?xml|!(?i:doctype)|!--|[a-zA-Z][\w:-]*[\s/>])",
        CARVER,
        is_plain=True,
    ),
    Format(
        "vCard or iCalendar document",
        rb"(\xef\xbb\xbf)?\s*(?i:BEGIN:V(CARD|CALENDAR))\s",
        CARVER,
        is_plain=True,
    ),
    Format("UTF-16 text", rb"\xff\xfe|\xfe\xff", "other.wide_text", is_plain=True),
]

# These hold pictures, or may. The carver takes what it can from them.
_WITHOUT_READER = {
    "JPEG XR picture": rb"II\xbc\x01",
    "OpenEXR picture": rb"\x76\x2f\x31\x01\x02",
    "GIMP picture": rb"gimp xcf ",
    "DPX picture": rb"(SDPX|XPDS)....[Vv][12]\.\d",
    "Cineon picture": rb"\x80\x2a\x5f\xd7\0\0",
    "Radiance picture": rb"#\?(RADIANCE|RGBE)\n",
    "colour PFM picture": rb"PF\n\d+\s\d+\n-?\d",
    "DCX picture": rb"\xb1\x68\xde\x3a..\0\0",
    "MNG picture": rb"\x8aMNG\r\n\x1a\n",
    "PICT picture": rb"(\0{512})?.{10}\0\x11\x02\xff\x0c\0\xff[\xfe\xff]",
    "XWD picture": rb"\0\0[\0\x01].\0\0\0\x07\0\0\0\x02\0\0\0[\x01-\x20]\0\0..\0\0..\0\0\0\0",
    "FITS picture": rb"SIMPLE  = {20}T",
    "MIFF picture": rb"id=ImageMagick\s",
    "VIPS picture": rb"\xb6\xa6\xf2\x08|\x08\xf2\xa6\xb6",
    "split ZIP archive": rb"PK\x07\x08PK\x03\x04",
    "CAB archive": rb"MSCF\0{4}|ISc\(",
    "LHA archive": rb"..-l(h[0-7d]|z[45s])-.{13}[\0-\x03]",
    "ACE archive": rb".{7}\*\*ACE\*\*",
    "ARJ archive": rb"\x60\xea.[\0-\x0a][\x1e-\x40]...[\0-\x7f].\x02",
    "cpio archive": rb"07070[127][0-9A-Fa-f]{70}",
    "Debian archive": rb"!<arch>\ndebian",
    "RPM archive": rb"\xed\xab\xee\xdb",
    "XAR archive": rb"xar!\0\x1c",
    "StuffIt archive": rb"StuffIt[ !]|SIT!.{6}rLau",
    "LZ4 archive": rb"\x04\x22\x4d\x18",
    "lzip archive": rb"LZIP\x01",
    "lzop archive": rb"\x89LZO\0",
    "Unix compress archive": rb"\x1f\x9d[\x8c-\x90]",
    "Android backup archive": rb"ANDROID BACKUP\n",
    "WARC archive": rb"WARC/[01]\.\d+\r\n",
    "Safari web archive": rb"bplist00.{1,40}WebMainResource",
    "Outlook mail archive": rb"!BDN....S[MO]",
    "Outlook Express mail archive": rb"\xcf\xad\x12\xfe",
    "Outlook TNEF archive": rb"\x78\x9f\x3e\x22",
    "OneNote document": rb"\xe4\x52\x5c\x7b\x8c\xd8\xa7\x4d",
    "CHM document": rb"ITSF\x03\0{3}",
    "DjVu document": rb"AT&TFORM",
    "Mobipocket document": rb".{60}BOOKMOBI",
    "PostScript document": rb"%!PS-Adobe-\d\.\d( EPSF|[\r\n])|\xc5\xd0\xd3\xc6",
}

# A scan opens these through `disks`, which also knows which of them have no reader.
_DISKS = {
    "VHD disk image": rb"conectix",
    "VHDX disk image": rb"vhdxfile",
    "VMDK disk image": rb"KDMV[\x01-\x03]\0|COWD\x01\0|" + segments.VMDK_DESCRIPTOR,
    "VDI disk image": rb".{64}\x7f\x10\xda\xbe",
    "QCOW disk image": rb"QFI\xfb",
    "E01 disk image": segments.E01,
    "L01 or Ex01 disk image": rb"LVF\x09\r\n\xff\0|(EVF|LEF)2\r\n\x81",
    "AFF disk image": rb"AFF10\r\n\0",
    "AD1 disk image": rb"ADSEGMENTEDFILE",
    "DMG disk image": rb"encrcdsa|sprs\0{3}",
    "WIM disk image": rb"MSWIM\0{3}",
    "SquashFS disk image": rb"hsqs.{24}\x04\0",
    "Android disk image": rb"\x3a\xff\x26\xed",
    "encrypted disk image": segments.ENCRYPTED,
    "CD disk image": rb"\0\xff{10}\0\0\x02\0[\x01\x02]",
    "raw disk image": segments.RAW_DISK,
}

# The first that matches counts. A TAR begins with a member's name, which may be anything.
FORMATS = [
    Format(
        "TAR archive",
        rb".{148}[ 0-7]{6}[ 0-7\0][ \0]",
        "tar.items",
        _carved(extents.tar, b"usta", offset=257),
        lambda source: extents.is_tar_header(source.read_at(0, 512)),
    ),
    *_PICTURES,
    *_VIDEOS[:-1],
    Format("DMG disk image", rb"koly\0\0\0\x04", at=-512),  # which may begin as a compressed file
    *_CONTAINERS,
    *(Format(name, signature) for name, signature in (_WITHOUT_READER | _DISKS).items()),
    Format("ISO disk image", rb"CD001|BEA01", at=0x8001),
    Format("VHD disk image", rb"conectix", at=-512),
    Format("TGA picture", rb"TRUEVISION-XFILE\.\0", PICTURE, at=-18),
    _VIDEOS[-1],
]
CARVED = [one for one in FORMATS if one.carving]
UNKNOWN = Format(UNKNOWN_FORMAT, b"", CARVER, is_plain=True)
PATTERNS = {one.signature: re.compile(one.signature, re.DOTALL) for one in FORMATS}
_ELSEWHERE = [one for one in FORMATS if one.at]
_ANY = re.compile(b"|".join(b"(?:%b)" % one.signature for one in FORMATS if not one.at), re.DOTALL)


def format_by_signature(head: bytes) -> Format:
    """Unconfirmed, and so without any decoder."""
    rows = (one for one in FORMATS if not one.at and (not one.confirm or one is _VIDEOS[-1]))
    return next((one for one in rows if PATTERNS[one.signature].match(head)), UNKNOWN)


def format_of(source: Source) -> Format:
    """By its content. Its name only adds FFmpeg's search for a stream that has lost its start."""
    if source.track:
        return _VIDEOS[-1]
    head = source.read_at(0, HEAD_BYTES)
    for one in FORMATS if _ANY.match(head) else _ELSEWHERE:
        data = source.read_at(one.at + source.size * (one.at < 0), 32) if one.at else head
        if PATTERNS[one.signature].match(data) and (not one.confirm or one.confirm(source)):
            return one
    if claimed_kind(source.name, head) in ("video", "sound") and _is_media(source):
        return _VIDEOS[-1]
    return UNKNOWN
