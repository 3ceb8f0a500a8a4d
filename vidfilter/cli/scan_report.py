"""What `vidfilter scan` prints."""

import io
import sys
import time
from collections import Counter
from typing import Literal, Self

from vidfilter.cli.common import progress_bar, say
from vidfilter.fs.extensions import SKIP_REASONS
from vidfilter.operations.export import RecordWriter
from vidfilter.operations.export_records import FIELDS, video_record
from vidfilter.results import VideoResult
from vidfilter.rules import Decision, tally
from vidfilter.scan.options import Progress
from vidfilter.text import clock, counted, printable

_FLUSH_EVERY_S = 0.2
_ROW = "{:<8} {:<14} {:>5} {:>5} {:>9} {:>8}  {}\n"


class ScanReport:
    def __init__(self, format: Literal["table", "jsonl", "csv"], *, flush_each: bool) -> None:
        self._flush_each = flush_each
        self._pending = io.StringIO()
        self._writer = (
            None if format == "table" else RecordWriter(self._pending, FIELDS["videos"], format)
        )
        self._decisions: Counter[Decision] = Counter()
        self._counts: Counter[str] = Counter()
        self._progress = Progress(0, 0)
        self._started = self._flushed = time.monotonic()
        self._bar = progress_bar()
        self._bar.disable |= flush_each
        self._task = self._bar.add_task("Scanning", total=1)

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        self._flush()

    def add(self, result: VideoResult) -> None:
        if self._writer:
            self._writer.write([video_record(result)])
        else:
            if not self._decisions:
                heads = ("DECISION", "REASON", "SCORE", "PEAK", "POSITIVE", "LENGTH", "FILE")
                self._pending.write(_ROW.format(*heads))
            self._pending.write(_row(result))
        self._decisions[result.decision] += 1
        self._counts["findings"] += result.is_finding
        self._counts["unread"] += result.reason == "unread"
        self._counts[result.status] += 1
        self._counts["listed"] += result.list_verdict == "safe" and not result.reading
        self._counts["fast"] += result.fast
        if self._flush_each:
            self._flush()

    def show_progress(self, progress: Progress) -> None:
        self._progress = progress
        if time.monotonic() - self._flushed < _FLUSH_EVERY_S:
            return
        self._flushed = time.monotonic()
        self._bar.update(self._task, description=str(progress), completed=progress.fraction)
        if self._pending.tell() and sys.stdout.isatty() and not self._bar.disable:
            self._bar.stop()  # the rows and the bar share a terminal
            self._flush()
            self._bar.start()
        else:
            self._flush()

    def _flush(self) -> None:
        text = self._pending.getvalue()
        self._pending.seek(0)
        self._pending.truncate()
        print(text, end="", flush=True)

    def summarise(self) -> None:
        total, counts, left = self._decisions.total(), self._counts, self._progress.not_examined
        if total:
            took = time.monotonic() - self._started
            say(f"{tally(self._decisions)}, of {counted(total, 'file')} in {took:.1f} s.")
        else:
            say("No video, picture or archive was found.")
        if counts["listed"]:
            say(f"{counts['listed']:,} on a safe list and not decoded.")
        if (known := total - self._progress.decoded - counts["failed"] - counts["listed"]) > 0:
            say(f"{known:,} known already and not decoded again.")
        if counts["fast"]:
            say(f"{counts['fast']:,} judged by key frames alone, which can miss passages.")
        for status, words in (("failed", "could not be read"), ("partial", "read only in part")):
            if counts[status]:
                say(f"Not examined in full: {counted(counts[status], 'file')} {words}.")
        for noun, reasons in ("file", left), ("item", self._progress.items_not_examined):
            for reason, count in reasons.most_common():
                say(f"Not examined: {counted(count, noun)} ({SKIP_REASONS[reason]}).")
        if left or self._progress.items_not_examined:
            say("`vidfilter export skipped` names those that were not examined.")
        if known := self._progress.left_as_known:
            say(f"Left out by the options: {counted(known, 'file')} whose earlier results stand.")

    @property
    def exit_code(self) -> int:
        return 1 if self._counts["findings"] else 3 if self._counts["unread"] else 0


def _row(result: VideoResult) -> str:
    figures = ["-"] * 3
    if result.scores:
        positives = f"{result.positive_keyframes}/{len(result.voting_scores)}"
        figures = [f"{result.score:.2f}", f"{result.peak:.2f}", positives]
    length = clock(result.duration_s or 0) if result.frames > 1 else "-"
    cause = f"partial: {result.message}" if result.status == "partial" else result.message
    items = result.items and counted(result.item_count, "item")
    if held := result.held_items:
        items = f"{items}, {held:,} held"
    on_list = result.list_name and f"on the list {result.list_name}"
    remarks = (on_list, result.doubt, items, cause, result.note, result.fast and "fast")
    notes = "".join(f"  ({note})" for note in remarks if note)
    name = printable(f"{result.location}{notes}")
    return _ROW.format(result.decision, result.reason, *figures, length, name)
