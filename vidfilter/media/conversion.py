"""From decoded frames to upright RGB with square pixels."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any, cast

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

from vidfilter.errors import LibraryError
from vidfilter.media import hdr
from vidfilter.media.borders import picture_box
from vidfilter.media.box import Box
from vidfilter.media.keyframe_image import WORKING_SIDE, KeyframeImage, fitted
from vidfilter.media.video import Video

_CUT_DETECTION_SIZE = (128, 72)
_EXACT_CROP_SIDE = 3840
_HASHING_SIDE = 160  # the shorter one, at least
_PLAIN_LUMA = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}
_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}  # the colour matrices that swscale accepts


class FrameConverter:
    """Converts the frames of one video. Each use keeps its scaler, which is slow to make."""

    def __init__(self, video: Video) -> None:
        self._pixel_aspect = video.pixel_aspect
        self._reformatters: dict[str, VideoReformatter] = {}
        self._graph_key: tuple[str, int, int, str] | None = None
        self._orientations: dict[int, tuple[bool, bool, bool]] = {}
        self.keyframe_borders: tuple[Box, Box] | None = None  # the last keyframe's `borders`

    def for_cut_detection(self, frame: av.VideoFrame) -> np.ndarray:
        """A 128 x 72 BGR image, sampled without filtering."""
        return self._convert("cuts", frame, _CUT_DETECTION_SIZE, "bgr24", "POINT").to_ndarray()

    def for_hashing(self, frame: av.VideoFrame) -> np.ndarray:
        """A small, upright, grey picture, whose pixels need not be square."""
        width, height, plane = frame.width, frame.height, frame.planes[0]
        step = max(min(width, height) // _HASHING_SIDE, 1)
        if frame.format.name in _PLAIN_LUMA and plane.line_size > 0:
            luma = cast(bytes, plane)
            grey = np.ndarray((height, width), np.uint8, luma, 0, (plane.line_size, 1))
            grey = grey[step // 2 :: step, step // 2 :: step]
        else:
            size = width // step, height // step
            grey = self._convert("hashes", frame, size, "gray", "POINT").to_ndarray()
        return self._upright(grey, frame) if step > 1 or any(self._orientation_of(frame)) else grey

    def borders(self, frame: av.VideoFrame) -> tuple[Box, Box]:
        """The picture inside its borders, and the whole frame, both upright and at some scale."""
        whole = self._rgb("first", frame, 2 * WORKING_SIDE)
        return self._upright_boxes(picture_box(whole), Box.around(whole), frame)

    def for_keyframe(
        self, frame: av.VideoFrame, nearby: Sequence[av.VideoFrame] = ()
    ) -> KeyframeImage:
        """The picture without its borders, and the frames near it cropped alike."""
        whole = self._rgb("first", frame, 2 * WORKING_SIDE)
        aspect = (
            self._pixel_aspect * (frame.width / frame.height) / (whole.shape[1] / whole.shape[0])
        )
        box = picture_box(whole)
        if box != Box.around(whole) and max(frame.width, frame.height) > 2 * WORKING_SIDE:
            whole = self._rgb("exact", frame, _EXACT_CROP_SIDE)
            box = picture_box(whole)
        self.keyframe_borders = self._upright_boxes(box, Box.around(whole), frame)

        def cropped(rgb: np.ndarray, long_side: int, *, enlarge: bool = False) -> np.ndarray:
            content = box.rescaled(Box.around(whole), Box.around(rgb)).cut(rgb)
            side = long_side if enlarge else min(long_side, max(content.shape[:2]))
            return self._upright(fitted(content, box.width * aspect, box.height, side), frame)

        def render(shown: av.VideoFrame, long_side: int) -> np.ndarray:
            if long_side > max(whole.shape):
                return cropped(self._rgb("exact", shown, _EXACT_CROP_SIDE), long_side)
            rgb = whole if shown is frame else self._rgb("nearby", shown, max(whole.shape))
            return cropped(rgb, long_side)

        return KeyframeImage(
            cropped(whole, WORKING_SIDE, enlarge=True),
            partial(render, frame),
            [partial(render, other) for other in nearby],
        )

    def for_display(self, frame: av.VideoFrame, long_side: int) -> np.ndarray:
        """The whole picture, as a player shows it, and never enlarged."""
        long_side = min(long_side, round(max(frame.width * self._pixel_aspect, frame.height)))
        rgb = self._rgb("first", frame, long_side)
        square = fitted(rgb, frame.width * self._pixel_aspect, frame.height, long_side)
        return self._upright(square, frame)

    def downscaled(self, frame: av.VideoFrame, long_side: float) -> av.VideoFrame:
        """A smaller frame that `for_keyframe` treats like the original."""
        size = _size_within(frame, long_side)
        if size[0] == frame.width:
            return frame
        layout = "rgb24" if frame.format.has_palette or frame.format.is_bayer else None
        return self._convert("shrink", frame, (size[0], size[1]), layout, "AREA")

    def _rgb(self, use: str, frame: av.VideoFrame, long_side: int) -> np.ndarray:
        size = _size_within(frame, long_side)
        if frame.color_trc in (hdr.PQ, hdr.HLG):
            deep = self._convert(use, frame, size, "rgb48le", "AREA").to_ndarray()
            return hdr.to_standard_range(deep, frame.color_trc)
        return self._convert(use, frame, size, "rgb24", "AREA").to_ndarray()

    def _convert(
        self, use: str, frame: av.VideoFrame, size: tuple[int, int], layout: str | None, method: str
    ) -> av.VideoFrame:
        if use not in self._reformatters:
            self._reformatters[use] = VideoReformatter()
        if frame.colorspace not in _MATRICES:
            frame.colorspace = 2  # unspecified
        if frame.interlaced_frame:  # PyAV 19 cannot scale fields of an odd height, as in 720x486
            frame = self._filtered(frame, "setfield", "prog")
        reformatter = self._reformatters[use]
        return reformatter.reformat(frame, *size, layout, interpolation=method, threads=1)

    def _filtered(self, frame: av.VideoFrame, name: str, arguments: str) -> av.VideoFrame:
        key = name, frame.width, frame.height, frame.format.name
        if key != self._graph_key:
            self._graph, self._graph_key = (graph := Graph()), key
            graph.threads = 1
            start = graph.add_buffer(None, *key[1:3], frame.format, time_base=Fraction(1))
            graph.link_nodes(start, graph.add(name, arguments), graph.add("buffersink"))
        self._graph.push(frame)
        return cast(av.VideoFrame, self._graph.pull())

    def _upright(self, image: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
        transpose, mirror, flip = self._orientation_of(frame)
        image = image.swapaxes(0, 1) if transpose else image
        return np.ascontiguousarray(image[:: -1 if flip else 1, :: -1 if mirror else 1])

    def _upright_boxes(self, box: Box, whole: Box, frame: av.VideoFrame) -> tuple[Box, Box]:
        transpose, mirror, flip = self._orientation_of(frame)
        if transpose:
            box, whole = (Box(one.top, one.left, one.bottom, one.right) for one in (box, whole))
        if mirror:
            box = box._replace(left=whole.right - box.right, right=whole.right - box.left)
        if flip:
            box = box._replace(top=whole.bottom - box.bottom, bottom=whole.bottom - box.top)
        return box, whole

    def _orientation_of(self, frame: av.VideoFrame) -> tuple[bool, bool, bool]:
        # Side data ties its frame into a reference cycle, so it is looked at once for each angle.
        if (angle := frame.rotation) not in self._orientations:
            # PyAV 18 frees the name of a colour profile twice, once its side data is listed.
            frame = self._filtered(frame, "sidedata", "mode=delete:type=ICC_PROFILE")
            self._orientations[angle] = _orientation(frame.side_data.get("DISPLAYMATRIX"))
        return self._orientations[angle]


def _orientation(matrix: Any) -> tuple[bool, bool, bool]:
    """Whether to transpose, mirror and flip, in that order: a matrix may also reflect."""
    if matrix is None:
        return False, False, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def _size_within(frame: av.VideoFrame, long_side: float) -> tuple[int, int]:
    scale = min(long_side / max(frame.width, frame.height), 1)
    return max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)


def thumbnail(rgb: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def thumbnail_rgb(jpeg: bytes) -> np.ndarray:
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if bgr is None:
        raise LibraryError("a stored thumbnail is damaged; scan its file again with --rescan")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
