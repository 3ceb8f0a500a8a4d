"""Videos for the scanning benchmarks, made from harmless films and kept between runs."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import av
import cv2
import numpy as np

FOLDER = Path(tempfile.gettempdir()) / "vidfilter-benchmarks"
FPS = 25


def frames_of(path: Path, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            rgb = frame.to_ndarray(format="rgb24")
            yield cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC) if size else rgb


def encoded(name: str, frames: Iterable[np.ndarray], **x264: str) -> Path:
    """H.264 with x264's own choice of key frames, unless the options say otherwise."""
    path = FOLDER / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(f"{path}.part", "w", format="mp4") as container:
            stream = container.add_stream("libx264", FPS, {"preset": "veryfast", **x264})
            stream.thread_type = "FRAME"
            for number, rgb in enumerate(frames):
                if number == 0:
                    stream.height, stream.width = rgb.shape[:2]
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
            container.mux(stream.encode(None))
        Path(f"{path}.part").rename(path)
    return path


def film_minute(
    data: Path, size: tuple[int, int] = (1920, 1080), bit_rate: str = "5M", **x264: str
) -> Path:
    """40 seconds of Tears of Steel, then 20 of Big Buck Bunny."""
    frames = chain(
        islice(frames_of(data / "films" / "tears_of_steel_battle.webm", size), 40 * FPS),
        islice(frames_of(data / "films" / "bbb_0_30.webm", size), 20 * FPS),
    )
    options = "".join(f"-{name}{value}" for name, value in x264.items())
    return encoded(f"minute-{size[1]}p-{bit_rate}{options}.mp4", frames, b=bit_rate, **x264)


def repeated(source: Path, times: int) -> Path:
    """The video over and over, without encoding it again."""
    path = source.with_stem(f"{source.stem}-x{times}")
    if not path.exists():
        with av.open(f"{path}.part", "w", format="mp4") as output:
            for turn in range(times):
                with av.open(str(source)) as container:
                    video = container.streams.video[0]
                    if turn == 0:
                        stream = output.add_stream_from_template(video)
                    for packet in container.demux(video):
                        if packet.size:
                            packet.pts += turn * video.duration
                            packet.dts += turn * video.duration
                            packet.stream = stream
                            output.mux(packet)
        Path(f"{path}.part").rename(path)
    return path


def distinct_copies(source: Path, count: int) -> Path:
    """A folder of copies that each end in another padding box, so that no two hashes match."""
    folder = FOLDER / f"{source.stem}-{count}-copies"
    folder.mkdir(exist_ok=True)
    content = source.read_bytes()
    for number in range(count):
        (folder / f"{number}.mp4").write_bytes(content + b"\0\0\0\x0cfree" + number.to_bytes(4))
    return folder
