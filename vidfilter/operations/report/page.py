"""Filling the templates, and writing the page."""

import hashlib
import os
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, BinaryIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from vidfilter.checkpoint import checkpoint
from vidfilter.fs.elsewhere import is_upload
from vidfilter.fs.outputs import OutputKind, open_output
from vidfilter.library import Library
from vidfilter.library.verdicts import login_name
from vidfilter.operations.report.evidence import Counts, evidence_in
from vidfilter.operations.report.findings import Basis, Finding, Findings, Pictures
from vidfilter.operations.report.scope import Scope, model_uses, scan_series
from vidfilter.operations.spot_check import estimate
from vidfilter.operations.unexamined import skipped_groups
from vidfilter.rules import UNREAD
from vidfilter.standings import METADATA_TITLES, WORDS
from vidfilter.text import clock, counted, printable, score_text, timestamp

_PACKAGE = "vidfilter.operations.report"
_MARK = b'<meta name="generator" content="vidfilter '


def write_report(
    library: Library,
    target: Path,
    *,
    title: str | None = None,
    examiner: str | None = None,
    pictures: Pictures = "blurred",
    under: Sequence[Path] = (),
) -> int:
    """Report on the library, or on what lies `under` some paths. Return the number of findings."""
    with open_output(target, OutputKind("a report", _is_report)) as stream, library.reading():
        scope = Scope(library, under)
        skipped = skipped_groups(library, scope.covers)
        scope.require_matches()
        findings = Findings(library, scope, pictures)
        scans = scan_series(library, scope)

        def details(basis: Basis) -> Iterator[Finding]:
            for finding in findings.details(basis):
                yield finding
                checkpoint(finding.number / len(findings.numbers))

        style = files(_PACKAGE).joinpath("report.css").read_text(encoding="utf-8")
        page = _environment(scope).get_template("report.html")
        pieces = page.generate(
            title=(title or "").strip() or "Report on explicit content",
            examiner=(examiner or "").strip() or login_name(),
            written_at=timestamp(),
            version=version("vidfilter"),
            style=Markup(style),
            style_hash=Markup(b64encode(hashlib.sha256(style.encode()).digest()).decode()),
            pictures=pictures,
            scope=scope,
            findings=findings,
            details=details,
            counts=Counts.of(scope.files),
            evidence=evidence_in(library, scope),
            lists=library.hash_lists(),
            others=_other_files(scope, findings),
            reviewed=any(part.verdict for file in scope.files for part in file.parts),
            scans=scans,
            stopped=[series for series in scans if not series.last.ended_at],
            uploads=sum(is_upload(file.path) for file in scope.files),
            undated=sum(file.arrived_at is None for file in scope.files),
            models=model_uses(scope),
            second_opinions=library.second_opinions(),
            unread=[file for file in scope.files if file.status in UNREAD],
            fast=[file for file in scope.files if file.fast],
            skipped=skipped,
            spot_check=None if under else estimate(library),  # it is of the whole library
        )
        stream.writelines(piece.encode() for piece in pieces)
    return len(findings.numbers)


def _is_report(stream: BinaryIO) -> bool:
    return _MARK in stream.read(256)


def _other_files(scope: Scope, findings: Findings) -> Counter[str]:
    """The files that are no findings, by the reason for their decision."""
    return Counter(file.reason for file in scope.files if file.path not in findings.numbers)


def _environment(scope: Scope) -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE, ""),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"words": WORDS, "metadata_titles": METADATA_TITLES}
    environment.filters |= {
        "clock": clock,
        "counted": counted,
        "number": "{:,}".format,
        "score": score_text,
        "when": lambda time: f"{time[:10]} {time[11:19]} UTC",
        "sentence": lambda text: text[:1].upper() + text[1:],
        "path": scope.exhibit_paths.shown,
        "basename": os.path.basename,
        "bars": _bars,
    }
    return environment


def _as_text(value: Any) -> Any:
    """Applied to every value, so that no name can hide behind a control or a direction override."""
    return value if isinstance(value, Markup) or not isinstance(value, str) else printable(value)


def _bars(spans: Sequence[Any], duration_s: float) -> str:
    """An SVG path over a width of 1,000, on which even the briefest span can be seen."""
    bars = {}
    for span in spans:
        start = min(max(round(1000 * span.start_s / duration_s), 0), 996)
        bars[start] = (
            f"M{start} 0H{max(round(1000 * span.end_s / duration_s), start + 4)}V1H{start}"
        )
    return "".join(bars.values())
