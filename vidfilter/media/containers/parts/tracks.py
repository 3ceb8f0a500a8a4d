"""Copying further video tracks into files of their own, without decoding them."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.destination import Destination
from vidfilter.media.containers.parts.remuxing import Remuxer
from vidfilter.media.demuxing import all_packets
from vidfilter.media.embedded.contents import PacketPlaces
from vidfilter.media.embedded.transport_stream import runs
from vidfilter.media.source import Media, moving_streams, open_media

MAX_TRACKS = 64
_DAMAGED = "some of its data is missing or damaged"


class TrackSurvey:
    """One pass over a video's packets: where they lie, and each track's hash and damage."""

    def __init__(self, media: Media, on_progress: Callable[[], None]) -> None:
        self.places = PacketPlaces()
        self.failures: dict[int, str] = {}
        streams = moving_streams(media.container)
        self._digests = {stream.index: hashlib.sha256(b"track") for stream in streams}
        packets = all_packets(media, on_damage=self._fail_all)
        if not streams:  # of sound, only the covers count, and they come first
            for packet in islice(packets, len(media.container.streams.video)):
                self.places.add(packet, placed=False)
            return
        counts = dict.fromkeys(self._digests, 0)
        for packet in packets:
            on_progress()
            self.places.add(packet)
            if len(streams) > 1 and (index := packet.stream_index) in counts:
                counts[index] += 1
                self._digests[index].update(packet.size.to_bytes(8) + bytes(packet))
                if packet.is_corrupt:
                    self.failures[index] = _DAMAGED
        for stream in streams:
            if stream.codec_context:
                self._digests[stream.index].update(stream.codec_context.extradata or b"")
            if media.format in ("avi", "mov") and counts[stream.index] < len(stream.index_entries):
                self.failures[stream.index] = _DAMAGED
                self.places.streams.add(stream.index)

    def _fail_all(self, damage: str) -> None:
        self.failures.update(dict.fromkeys(self._digests, damage))

    def sha256(self, index: int) -> str:
        """Of its packets, since muxers differ between versions. Damage makes it another track."""
        digest = self._digests[index].copy()
        digest.update(bytes([index in self.failures]))
        return digest.hexdigest()


def unpack_tracks(
    path: Path, names: dict[int, str], survey: TrackSurvey, destination: Destination
) -> None:
    if not names:
        return
    keys = list(names)
    with open_media(path) as media, ExitStack() as stack:
        is_ts = media.format == "mpegts"
        failures = {} if is_ts else dict(survey.failures)
        members = {}
        for key in keys[:MAX_TRACKS]:
            sha256 = None if is_ts else survey.sha256(key)
            if member := destination.member(names[key], sha256=sha256):
                own_stack = stack.enter_context(ExitStack())
                file = own_stack.enter_context(member)
                own_stack.enter_context(_failing(failures, key))
                members[key] = own_stack, file
        files = {key: file for key, (_, file) in members.items()}
        if files:
            (_filter_packets if is_ts else _remux)(media, files, failures, destination.progress)
        for own_stack, _ in members.values():
            own_stack.close()
    if len(keys) > MAX_TRACKS:
        cause = f"it holds over the limit of {MAX_TRACKS} further video tracks"
        destination.refuse(f"{names[keys[MAX_TRACKS]]} and later", cause)


@contextmanager
def _failing(failures: dict[int, str], key: int) -> Iterator[None]:
    yield
    if key in failures:
        raise UnreadableError(failures[key])


def _filter_packets(
    media: Media,
    files: dict[int, BinaryIO],
    failures: dict[int, str],
    on_progress: Callable[[], None],
) -> None:
    """Each file gets one stream's MPEG-TS packets as they are, and the tables that describe it."""
    tables: set[int] = set()
    begun: set[int] = set()
    before_hole: set[int] = set()
    end = 0
    for run in runs(media.file.peek, media.size, on_progress):
        if run.start != end:
            before_hole |= begun
        end, pids = run.end, run.pids
        tables |= (new_tables := run.table_pids())
        is_table = np.isin(pids, list(tables - set(files)))
        for pid, file in files.items():
            if pid not in new_tables and (is_own := pids == pid).any():  # a PID may be reused
                begun.add(pid)
                file.write(run.packets[is_own | is_table].tobytes())
                if pid in before_hole:
                    failures[pid] = _DAMAGED
    if media.file.error:
        failures.update(dict.fromkeys(files, _DAMAGED))


def _remux(
    media: Media,
    files: dict[int, BinaryIO],
    failures: dict[int, str],
    on_progress: Callable[[], None],
) -> None:
    remuxers: dict[int, Remuxer] = {}

    @contextmanager
    def giving_up(index: int) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            failures.setdefault(index, f"it cannot be copied out ({cause})")
            remuxers.pop(index, None)

    for index, file in files.items():
        with giving_up(index):
            remuxers[index] = Remuxer(media.container.streams[index], media.format, file)
    for packet in all_packets(media, on_damage=lambda damage: None):  # the survey has met it
        on_progress()
        if remuxer := remuxers.get(packet.stream_index):
            with giving_up(packet.stream_index):
                remuxer.add(packet)
    for index, remuxer in list(remuxers.items()):
        with giving_up(index):
            remuxer.finish()
    if media.file.error:
        failures.update(dict.fromkeys(files, _DAMAGED))
