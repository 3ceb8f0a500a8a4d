"""Decoding on several threads without missing damage.

A decoder that conceals damage marks the frame only when it has finished it. With a thread for each
frame, the thread of a later packet may have handed that frame out by then, unmarked.
"""

from collections.abc import Iterable, Iterator

import av
from av.video.codeccontext import VideoCodecContext

# These fail a packet, or mark its frame before they start on it.
_NOT_CONCEALING = """dnxhd ffv1 ffvhuff hevc huffyuv jpeg2000 libdav1d magicyuv prores utvideo vp8
    vp9 vvc"""
_SLICE_THREADS_ONLY = "dvvideo mpeg1video mpeg2video"
_SAFE = {*_NOT_CONCEALING.split(), *_SLICE_THREADS_ONLY.split()}
_H264_MOST_DELAY = 15
_H264_UNSEEN_REORDERING = 2  # opening a file sees only how its first frames are reordered


def set_threads(decoder: VideoCodecContext, threads: int, *, times_by_dts: bool) -> None:
    """Use up to `threads`, as far as every damaged frame is sure to be marked."""
    if decoder.name == "h264" and threads > 1 and not times_by_dts:  # a delay would shift those
        # Hold each frame back for as many packets as there are threads: its own has ended by then.
        reordering = decoder.reorder_depth + _H264_UNSEEN_REORDERING
        threads = max(min(threads, _H264_MOST_DELAY - reordering), 1)
        if threads > 1:
            decoder.reorder_depth = reordering + threads
    elif decoder.name not in _SAFE:
        threads = 1
    decoder.thread_count = threads
    decoder.thread_type = "AUTO"


def until_drained(
    decoder: VideoCodecContext, packets: Iterable[av.Packet]
) -> Iterator[av.Packet | None]:
    """The packets, then what makes the decoder give up the frames that it holds back."""
    packet = None
    for packet in packets:
        yield packet
    if packet is not None and decoder.name == "h264" and decoder.thread_count > 1:
        # One thread hands out all held frames at once, so first let the others end, by giving
        # each a packet to skip.
        decoder.skip_frame = "ALL"
        yield from [packet] * decoder.thread_count
    yield None
