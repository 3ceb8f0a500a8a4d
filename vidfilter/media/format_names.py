"""What people call a video's format."""

from vidfilter.media.video import Media

# By FFmpeg's name, where that is not the same in capitals.
_NAMES = {
    "bink": "Bink",
    "dirac": "Dirac",
    "h261": "H.261",
    "h263": "H.263",
    "h264": "H.264",
    "live_flv": "FLV",
    "m4v": "MPEG-4",
    "matroska": "Matroska",
    "mov": "MP4",
    "mpegts": "MPEG-TS",
    "mpegvideo": "MPEG",
    "obu": "AV1",
    "ogg": "Ogg",
    "rm": "RealMedia",
    "smk": "Smacker",
    "yuv4mpegpipe": "Y4M",
}


def format_name(media: Media) -> str:
    """Such as "MP4 video"."""
    name = _NAMES.get(media.format, media.format.upper())
    if name == "Matroska" and b"webm" in media.head[:64]:
        name = "WebM"
    elif name == "MP4" and (media.head[4:8] != b"ftyp" or media.head[8:10] == b"qt"):
        name = "QuickTime"
    elif name == "MP4" and media.head[8:10] == b"3g":
        name = "3GP"
    return f"{name} video"
