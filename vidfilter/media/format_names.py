"""What people call a video's format."""

from vidfilter.media.source import MIN_VIDEO_FRAMES, Media

# By FFmpeg's name, where that is not the same in capitals.
_NAMES = {
    "bink": "Bink",
    "dirac": "Dirac",
    "h261": "H.261",
    "h263": "H.263",
    "h264": "H.264",
    "jpeg_pipe": "Motion-JPEG",
    "live_flv": "FLV",
    "m4v": "MPEG-4",
    "matroska": "Matroska",
    "mjpeg": "Motion-JPEG",
    "mov": "MP4",
    "mpegts": "MPEG-TS",
    "mpegvideo": "MPEG",
    "mpjpeg": "Motion-JPEG",
    "obu": "AV1",
    "ogg": "Ogg",
    "rm": "RealMedia",
    "smk": "Smacker",
    "yuv4mpegpipe": "Y4M",
}


def format_name(media: Media, frames: int) -> str:
    """Such as "MP4 video"."""
    if media.is_still and frames < MIN_VIDEO_FRAMES:
        return "Netpbm picture" if media.format == "pam_pipe" else "JPEG picture"
    name = _NAMES.get(media.format, media.format.removesuffix("_pipe").upper())
    if name == "Matroska" and b"webm" in media.head[:64]:
        name = "WebM"
    elif name == "MP4" and (media.head[4:8] != b"ftyp" or media.head[8:10] == b"qt"):
        name = "QuickTime"
    elif name == "MP4" and media.head[8:10] == b"3g":
        name = "3GP"
    return f"{name} video"
