"""Choosing the files and items to hand over, and keeping their folder and its manifests."""

import csv
import io
import os
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.extensions import is_disk
from vidfilter.fs.files import Problem, absolute, cause_of
from vidfilter.fs.folders import (
    is_absent,
    nearest_existing,
    real_name,
    sync_file,
    sync_folder,
)
from vidfilter.fs.moving import (
    TEMP_PREFIX,
    add_name,
    new_temp_name,
    numbered_names,
    remove_temp,
)
from vidfilter.fs.outputs import write_errors
from vidfilter.fs.path_selection import PathSelection
from vidfilter.fs.private import create_private_file
from vidfilter.fs.volumes import volume_of
from vidfilter.library import Library
from vidfilter.operations.export import RecordWriter
from vidfilter.operations.placing import PURPOSE, Chosen, Collected, Placer
from vidfilter.operations.quarantine.move_in import prepare_folder
from vidfilter.operations.quarantine.transfer import has_content
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.operations.taking_out import fit_path, with_own_bytes
from vidfilter.results import VideoResult
from vidfilter.rules import Decision
from vidfilter.workers.local import LocalPool
from vidfilter.workers.tasks import Limits

MANIFEST_FIELDS = (
    *("file", "sha256", "size", "path", "decision", "reason", "verdict", "problem"),
    *("item", "md5", "sha1", "deleted"),
)
_ESCAPED = {"n": "\n", "r": "\r"}


@dataclass
class CollectReport:
    """`problems` are the files that were left out, each with its cause.

    An earlier run put the `outdated` ones there, under a decision that they no longer have. They
    are removed, but for the `stuck` ones, of which there is no other copy.
    """

    files: list[Collected] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    outdated: list[Path] = field(default_factory=list)
    stuck: list[Problem] = field(default_factory=list)
    manifest: Path | None = None


def collect(
    library: Library,
    to: Path,
    decisions: Collection[Decision],
    verdict: str | None = None,
    *,
    items: bool = False,
    link: bool = False,
    dry_run: bool = False,
    on_file: Callable[[Collected], None] = lambda file: None,
) -> CollectReport:
    """Copy each file with one of these decisions, and this verdict, to its path under `to`.

    Links are symbolic, since a hard link would change the source's own record on its disk.
    """
    folder = absolute(to)
    if not os.path.isdir(nearest := nearest_existing(folder)):
        raise VidfilterError(f"cannot collect to {folder}: {nearest} is not a folder")
    only = RecordFilter(library, decisions=decisions, verdict=verdict)
    with library.reading():
        files = list(library.records())
        roots = [root for scan in library.all_scans() for root in scan.roots]
        originals = {entry.quarantined: entry.original for entry in library.journal()}
        exhibits, chosen = library.exhibit_paths(), list[Chosen]()
        for file in files:
            origin = originals.get(file.path, file.path)
            found = exhibits.find(str(origin))
            target = folder / (fit_path(found[1]) if found else tree_path(origin))
            if items or is_disk(file.format):
                parts = (with_own_bytes(library, file, part) for part in _parts(file, only))
                chosen += ((one, target) for one in {one.item: one for one in parts}.values())
            elif only.has_result(file):
                chosen.append((file, target))
    sources = [*(file.path for file in files if not why_elsewhere(file.path)), *originals.values()]
    roots = [root for root in roots if not why_elsewhere(root)]
    _refuse_overlap(folder, [target for _, target in chosen], sources, roots)
    report = CollectReport()
    if chosen and not dry_run:
        prepare_folder(folder)
        for left_by_a_kill in folder.glob(f"{TEMP_PREFIX}{PURPOSE}-*.part"):
            with suppress(OSError):
                remove_temp(left_by_a_kill)
    _clear_outdated(library, folder, only, report, dry_run=dry_run)
    outcomes: list[tuple[VideoResult, Collected | Problem]] = []
    with closing(LocalPool(1, None, Limits())) as pool:
        for part, outcome in Placer(library, folder, link, dry_run, pool).place(chosen):
            outcomes.append((part, outcome))
            if isinstance(outcome, Problem):
                report.problems.append(outcome)
            else:
                report.files.append(outcome)
                on_file(outcome)
            checkpoint(len(outcomes) / len(chosen))
    if chosen and not dry_run:
        report.manifest = _write_manifests(folder, outcomes)
    return report


def _parts(file: VideoResult, only: RecordFilter) -> list[VideoResult]:
    """What shows nothing itself is taken only if it is held, and not just for a chosen item."""
    parts = only.parts(file)
    holders = {folder for part in parts if part.item for folder in (None, *part.folders)}

    def is_taken(part: VideoResult) -> bool:
        if part.scores or not (part.item or file.items or is_disk(file.format)):
            return True
        if part.decision == "allow":
            return part.status == "ok" and part.item not in holders  # tiny, or on a safe list
        return part.reason == "unread" or part.item not in holders

    return list(filter(is_taken, parts))


def _clear_outdated(
    library: Library,
    folder: Path,
    only: RecordFilter,
    report: CollectReport,
    *,
    dry_run: bool,
) -> None:
    for target, (sha256, was, verdict) in _collected_before(folder).items():
        if os.path.islink(target) and (source := library.stored_path(target.readlink())):
            sha256 = source.sha256 or sha256  # a link shows whatever its source holds now
        if not library.knows_content(sha256):
            continue
        now = library.record_of(sha256, brief=True)
        is_lifted = verdict == only.verdict == "explicit" and not now.is_banned
        if (now.decision == was and not is_lifted) or only.has_result(now):
            continue
        try:
            if not (target.is_symlink() or has_content(target, sha256)):
                continue
            sources = (old.path for old in library.paths_with(sha256))
            others = (one for one in sources if os.path.realpath(one) != str(real_name(target)))
            holders = (Path(path) for path, item in library.places_of(sha256) if item)
            if not (
                target.is_symlink()
                or any(has_content(one, sha256) for one in others)
                or any(library.is_unchanged(one) for one in holders)
            ):
                raise UnreadableError("no other copy of it is known, so remove it yourself")
            if not dry_run:
                target.unlink()
                with suppress(OSError):  # or their names would still be handed over
                    for parent in takewhile(folder.__ne__, target.parents):
                        parent.rmdir()
            report.outdated.append(target)
        except (UnreadableError, OSError) as error:
            what = (
                f"its decision is now {now.decision}"
                if now.decision != was
                else "its ban has ended"
            )
            report.stuck.append(Problem(target, f"{what}, but {cause_of(error)}"))


def _collected_before(folder: Path) -> dict[Path, tuple[str, Any, Any]]:
    """The hash, decision and verdict of each file in the folder's manifests. The latest counts."""
    found, inside = {}, os.path.realpath(folder)
    for table in takewhile(os.path.exists, numbered_names(folder / "manifest.csv")):
        # The table escapes odd names beyond recovery, and the list for sha256sum does not.
        with suppress(OSError, csv.Error), table.open(encoding="utf-8", errors="replace") as rows:
            records = {row.get("sha256"): row for row in csv.DictReader(rows)}
            for line in os.fsdecode(table.with_suffix(".sha256").read_bytes()).split("\n"):
                sha256, _, name = line.removeprefix("\\").partition("  ")
                target = folder / re.sub(r"\\(.)", lambda m: _ESCAPED.get(m[1], m[1]), name)
                if (was := records.get(sha256)) and real_name(target).is_relative_to(inside):
                    found[target] = sha256, was.get("decision"), was.get("verdict")
    return found


def tree_path(path: Path) -> Path:
    """An absolute path as a relative one: D:\\a gives D\\a, and \\\\host\\b gives UNC\\host\\b."""
    drive = path.drive.removeprefix("\\\\?\\").removeprefix("\\\\.\\")
    drive = f"UNC{drive[1:]}" if drive.startswith("\\\\") else drive.removesuffix(":")
    return type(path)(drive, *path.parts[1:])


def _refuse_overlap(
    folder: Path, targets: Sequence[Path], sources: Sequence[Path], roots: Sequence[Path]
) -> None:
    """Nothing may be written into what was scanned, by whichever links it is reached.

    Another disk that is mounted under a scanned folder, and holds no source, does not count.
    """
    recorded = PathSelection(roots)
    # For a file in quarantine, or from a version 1 library, only its own folder is known.
    scanned = PathSelection([*roots, *{s.parent for s in sources if not recorded.covers(str(s))}])
    disks = {_disk(path) for path in {*roots, *(source.parent for source in sources)}}
    for path in (Path(os.path.realpath(folder)), *targets):
        if scanned.includes(path) and _disk(path) in disks:
            raise VidfilterError(
                f"will not collect to {folder}: that would write into what was scanned, at {path};"
                " choose a folder outside it"
            )


def _disk(path: Path) -> str | None:
    return volume_of(nearest_existing(path))


def _write_manifests(
    folder: Path, outcomes: Sequence[tuple[VideoResult, Collected | Problem]]
) -> Path:
    """Write the table and the list for sha256sum, under one number. Return the table's path."""
    table, sums = io.StringIO(), []
    writer = RecordWriter(table, MANIFEST_FIELDS, "csv")
    for file, outcome in outcomes:
        verdict = "explicit" if file.is_banned else file.verdict
        result = (file.shown_path, file.decision, file.reason, verdict)
        more = (file.item, file.md5, file.sha1, file.deleted)
        if isinstance(outcome, Problem):
            writer.write([(None, file.sha256, None, *result, outcome.message, *more)])
        else:
            name = outcome.target.relative_to(folder).as_posix()
            writer.write([(name, file.sha256, outcome.size, *result, None, *more)])
            sums.append(_checksum_line(file.sha256 or "", name))
    contents = {".csv": table.getvalue().encode(), ".sha256": b"".join(sums)}
    names = numbered_names(folder / "manifest.csv")
    with write_errors(folder / "manifest.csv"):
        while True:
            manifest = next(names)
            files = {manifest.with_suffix(suffix): data for suffix, data in contents.items()}
            if all(is_absent(p) or (p.is_file() and p.read_bytes() == files[p]) for p in files):
                break
        for path in filter(is_absent, files):
            temp = folder / new_temp_name(PURPOSE)
            try:
                create_private_file(temp)
                with temp.open("wb") as stream:
                    stream.write(files[path])
                    stream.flush()
                    sync_file(stream.fileno())
                add_name(temp, path)
            finally:
                remove_temp(temp)
        sync_folder(folder)
    return manifest


def _checksum_line(sha256: str, name: str) -> bytes:
    """As sha256sum writes it: a leading backslash says that the name has escapes."""
    escaped = name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
    return os.fsencode("\\" * (escaped != name) + f"{sha256}  {escaped}\n")
