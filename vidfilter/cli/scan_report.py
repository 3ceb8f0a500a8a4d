"""What `vidfilter scan` prints."""

import io
import sys
import time
from collections import Counter
from typing import Literal, Self

from vidfilter.cli.common import progress_bar, say
from vidfilter.operations.export import RecordWriter
from vidfilter.operations.export_records import FIELDS, records
from vidfilter.results import VideoResult
from vidfilter.rules import decide, effective_label
from vidfilter.scan.options import Progress
from vidfilter.text import clock, counted, printable

_FLUSH_EVERY_S = 0.2
_ROW = "{:<9} {:>5} {:>5} {:>9} {:>8}  {}\n"
_SUSPECT = ("flagged", "review")
_OUTCOMES = {
    "flagged": "flagged",
    "review": "to review",
    "clean": "clean",
    "copy": "showing footage judged explicit",
    "explicit": "judged explicit",
    "safe": "judged safe",
    "failed": "failed",
    "no_video": "without video",
}


class ScanReport:
    def __init__(self, format: Literal["table", "jsonl", "csv"], *, flush_each: bool) -> None:
        self._flush_each = flush_each
        self._pending = io.StringIO()
        self._writer = (
            None if format == "table" else RecordWriter(self._pending, FIELDS["videos"], format)
        )
        self._outcomes: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._needs_attention = False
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
            self._writer.write(records(result, "videos"))
        else:
            if not self._outcomes:
                heads = ("RESULT", "SCORE", "PEAK", "POSITIVE", "LENGTH", "FILE")
                self._pending.write(_ROW.format(*heads))
            self._pending.write(_row(result))
        self._outcomes[_outcome(result)] += 1
        self._needs_attention |= effective_label(result) in _SUSPECT or result.decision == "block"
        self._counts[result.status] += 1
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

    def summarise(self, *, hint: bool) -> None:
        total, decoded = self._outcomes.total(), self._progress.decoded
        if total:
            counts = [f"{n:,} {s}" for key, s in _OUTCOMES.items() if (n := self._outcomes[key])]
            took = time.monotonic() - self._started
            say(f"{counted(total, 'file')} in {took:.1f} s: {', '.join(counts)}.")
        else:
            say("No videos found.")
        if (known := total - decoded - self._counts["failed"]) > 0:
            say(f"{known:,} known already and not decoded again.")
        if self._counts["partial"]:
            say(f"{self._counts['partial']:,} could be read only in part.")
        if self._counts["fast"]:
            say(f"{self._counts['fast']:,} judged by key frames alone, which can miss passages.")
        if passed_over := self._progress.passed_over:
            advice = "; see --everything" if hint else ""
            files = counted(passed_over, "other file")
            say(f"Passed over {files}, which `vidfilter export skipped` lists{advice}.")

    @property
    def exit_code(self) -> int:
        if self._needs_attention:
            return 1
        return 3 if self._counts["failed"] else 0


def _outcome(result: VideoResult) -> str:
    decision, reason = decide(result)
    if reason == "copy":
        return reason
    if decision == "review" and result.label == "clean":
        return decision
    return result.verdict or effective_label(result) or result.status


def _row(result: VideoResult) -> str:
    scored = bool(result.keyframes)
    figures = (
        (f"{result.score:.2f}", f"{result.peak:.2f}") if scored else ("-", "-"),
        f"{result.positive_keyframes}/{len(result.keyframes)}" if scored else "-",
        clock(result.duration_s or 0) if result.frames else "-",
    )
    cause = f"partial: {result.message}" if result.status == "partial" else result.message
    items = result.items and counted(len(result.items), "item")
    remarks = (items, cause, result.note, result.fast and "fast")
    notes = "".join(f"  ({note})" for note in remarks if note)
    name = printable(f"{result.path}{notes}")
    return _ROW.format(_outcome(result), *figures[0], *figures[1:], name)
