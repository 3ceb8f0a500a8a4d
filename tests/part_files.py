"""Making media files that hold others, and reading what comes out."""

import io
import struct

import av
import cv2
import numpy as np
from av.stream import Disposition
from PIL import Image

from clips import numbered_shots, scene, write_clip
from sources import bytes_of, source_at
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.media.playback import frames_from
from vidfilter.media.source import OnDisk
from vidfilter.results import ReadSettings
from vidfilter.scan.needs import Needs
from vidfilter.scan.read import read_source

VIDEOS = {
    "mp4": {},
    "mkv": {},
    "ts": {},
    "m2ts": {},
    "flv": {},
    "avi": {"codec": "mpeg4", "bf": 2},
    "wmv": {"codec": "wmv2"},
}
PICTURES = ["jpeg", "png", "gif", "webp", "bmp"]
SOUNDS = {"mp3": "libmp3lame", "wav": "pcm_s16le", "flac": "flac", "m4a": "aac"}


def picture(format, seed=1, **options):
    Image.fromarray(scene(seed, 96, 64)).save(data := io.BytesIO(), format, **options)
    return data.getvalue()


def clip(path, count=30, seed=0, **settings):
    noise = np.random.default_rng(seed).integers(0, 40, (count, 64, 96, 3), np.uint8)
    frames = map(cv2.add, numbered_shots([count], seed, 96, 64), noise)
    return write_clip(path, frames, g=12, **VIDEOS.get(path.suffix[1:], {}) | settings)


def add_cover(container):
    stream = container.add_stream("mjpeg")
    stream.width, stream.height, stream.pix_fmt = 96, 64, "yuvj420p"
    stream.disposition = Disposition.attached_pic
    packet = av.Packet(picture("jpeg", 7))
    packet.stream, packet.pts, packet.dts = stream, 0, 0
    return packet


def sound(path, *, cover=False):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(SOUNDS.get(path.suffix[1:], "aac"), rate=44100, layout="mono")
        container.mux([add_cover(container)] if cover else [])
        samples = np.random.default_rng(0).integers(-60, 60, (1, 44100), np.int16)
        frame = av.AudioFrame.from_ndarray(samples, "s16", "mono")
        frame.sample_rate, frame.pts = 44100, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def together(path, clips, prepare=lambda container: []):
    """The clips as tracks of one file; players show the first."""
    sources = [av.open(str(one)) for one in clips]
    with av.open(str(path), "w") as container:
        streams = [container.add_stream_from_template(s.streams[0], True) for s in sources]
        streams[0].disposition = Disposition.default
        packets = prepare(container)
        for source, stream in zip(sources, streams, strict=True):
            with source:
                for number, packet in enumerate(p for p in source.demux() if p.size):
                    packet.stream, packet.opaque = stream, number
                    packets.append(packet)
        container.mux(sorted(packets, key=lambda packet: packet.opaque or 0))
    return path


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def opened(one):
    return one.locator.open() if hasattr(one, "locator") else OnDisk(one).open()


def read(one, kind=KeyframeReader):
    """A path, or a member."""
    with opened(one) as source:
        list(reader := kind(source))
    return reader


def holds(path):
    """Whether reading it says that it holds items."""
    return read_source(source_at(path), Needs(), ReadSettings(thumbnails=False)).holds_items


def frames_of(one):
    with opened(one) as source:
        return [rgb.tobytes() for _, rgb in frames_from(source, 0, long_side=96)]


def contents(members):
    assert not any(member.failure for member in members)
    return [bytes_of(member) for member in members]
