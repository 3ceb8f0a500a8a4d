"""Small harmless videos, made with PyAV."""

from fractions import Fraction

import av
import cv2
import numpy as np


def write_clip(path, frames, fps=25, *, codec="libx264", times=None, prepare=None, **settings):
    """Encode RGB frames. `settings` are the container's `format`, `muxing` options and `pix_fmt`,
    and the encoder's own options."""
    format, muxing = settings.pop("format", None), settings.pop("muxing", {})
    pix_fmt = settings.pop("pix_fmt", "yuv420p")
    options = {"crf": "20", "preset": "veryfast"} if codec == "libx264" else {"b": "600k"}
    options |= {name: str(value) for name, value in settings.items()}
    with av.open(str(path), "w", format=format, container_options=muxing) as container:
        stream = container.add_stream(codec, rate=fps, options=options)
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.thread_count = pix_fmt, 1
        for number, rgb in enumerate(frames):
            if number == 0:
                encoder.height, encoder.width = rgb.shape[:2]
                if prepare:
                    prepare(stream)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame.pts, frame.time_base = times[number] if times else number, 1 / Fraction(fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def remux(path, target, change):
    """Copy a video's packets, after `change` has had the list of them."""
    with av.open(str(path)) as source, av.open(str(target), "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        for packet in change([packet for packet in source.demux(video=0) if packet.size]):
            packet.stream = stream
            container.mux(packet)
    return target


def scene(seed, width=320, height=180):
    """A smooth, bright, coloured pattern; each seed gives another."""
    cells = np.random.default_rng(seed).integers(50, 256, (6, 10, 3), np.uint8)
    return cv2.resize(cells, (width, height), interpolation=cv2.INTER_CUBIC)


def numbered_shots(lengths, seed=0, width=320, height=180):
    """Drifting scenes of these many frames, each frame carrying its number for `number_on`."""
    number = 0
    for shot, length in enumerate(lengths):
        backdrop = scene(1000 * seed + shot, width, height)
        for step in range(length):
            frame = np.roll(backdrop, step // 2, axis=1)
            for bit in range(12):
                cell = np.s_[: height // 10, width * bit // 12 : width * (bit + 1) // 12]
                frame[cell] = 200 if number >> bit & 1 else 90
            number += 1
            yield frame


def number_on(rgb):
    height, width = rgb.shape[:2]
    cells = [rgb[height // 20, width * (2 * bit + 1) // 24].mean() > 145 for bit in range(12)]
    return sum(int(lit) << bit for bit, lit in enumerate(cells))
