"""Writing one video stream's packets, unchanged, into a new container."""

from typing import Any, BinaryIO, cast

import av
from av.stream import Stream

from vidfilter.media.clock import MAX_FRAME_RATE


class _Pending(list[bytes]):
    """What the muxer has written. An exception raised from within it would be lost in C."""

    def write(self, data: bytes) -> int:
        self.append(bytes(data))
        return len(data)


class Remuxer:
    """Raises av.FFmpegError and ValueError."""

    def __init__(self, stream: Stream, source_format: str, file: BinaryIO) -> None:
        if not stream.codec_context or not stream.time_base:
            raise ValueError("no decoder for its video format")
        self._file, self._pending = file, _Pending()
        self._second = round(1 / stream.time_base)
        rate = min(max(float(stream.guessed_rate or 25), 0.01), MAX_FRAME_RATE)
        self._step = max(round(self._second / rate), 1)
        self._pts = self._dts = cast(int | None, None)
        # Matroska keeps a rotation; AVI needs no order of display; NUT takes any codec.
        self._format = "avi" if source_format == "avi" else "matroska"
        try:
            self._open(stream)
        except (av.FFmpegError, ValueError):
            self._format, self._pending = "nut", _Pending()
            self._open(stream)

    def _open(self, stream: Stream) -> None:
        options = {"fflags": "bitexact"}
        self._output = av.open(cast(Any, self._pending), "w", self._format, None, options)
        self._stream = self._output.add_stream_from_template(stream, opaque=True)

    def add(self, packet: av.Packet) -> None:
        self._mend_times(packet)
        packet.stream = self._stream
        self._output.mux(packet)
        self._flush()

    def finish(self) -> None:
        self._output.close()
        self._flush()

    def _mend_times(self, packet: av.Packet) -> None:
        """Muxers refuse times that are missing or run backwards, though players take them."""
        pts = packet.dts if packet.pts is None or self._format == "avi" else packet.pts
        if pts is None:
            pts = 0 if self._pts is None else self._pts + self._step
        if self._dts is None:
            dts = pts - self._second if packet.dts is None else packet.dts
        else:
            least = self._dts + (self._format != "matroska")
            dts = least if packet.dts is None else max(min(packet.dts, pts), least)
        packet.pts = self._pts = max(pts, dts)
        packet.dts = self._dts = dts

    def _flush(self) -> None:
        self._file.writelines(self._pending)
        self._pending.clear()
