"""Copying or linking the files with a decision into a folder, with a manifest of their hashes."""

import csv
import io
import os
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.files import Problem, absolute, cause_of, hash_file
from vidfilter.fs.folders import (
    is_absent,
    make_folder,
    nearest_existing,
    real_name,
    sync_file,
    sync_folder,
)
from vidfilter.fs.moving import (
    TEMP_PREFIX,
    add_name,
    copy_verified,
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
from vidfilter.operations.quarantine.move_in import prepare_folder
from vidfilter.operations.quarantine.transfer import NOT_HASHED, has_content, verified_stamp
from vidfilter.results import VideoResult
from vidfilter.rules import Decision

MANIFEST_FIELDS = ("file", "sha256", "size", "path", "decision", "reason", "verdict", "problem")
_PURPOSE = "collect"
_ESCAPED = {"n": "\n", "r": "\r"}


class Collected(NamedTuple):
    """`is_new` is false if an earlier run had already put it at `target`."""

    source: Path
    target: Path
    size: int
    is_new: bool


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
    *,
    link: bool = False,
    dry_run: bool = False,
    on_file: Callable[[Collected], None] = lambda file: None,
) -> CollectReport:
    """Copy each file with one of these decisions to its whole path under `to`, or link to it.

    Links are symbolic, since a hard link would change the source's own record on its disk.
    """
    folder = absolute(to)
    if not os.path.isdir(nearest := nearest_existing(folder)):
        raise VidfilterError(f"cannot collect to {folder}: {nearest} is not a folder")
    with library.reading():
        files = list(library.records())
        roots = [root for scan in library.all_scans() for root in scan.roots]
        originals = {entry.quarantined: entry.original for entry in library.journal()}
    chosen = [
        (file, folder / tree_path(originals.get(file.path, file.path)))
        for file in files
        if file.decision in decisions
    ]
    sources = [*(file.path for file in files if not why_elsewhere(file.path)), *originals.values()]
    roots = [root for root in roots if not why_elsewhere(root)]
    _refuse_overlap(folder, [target for _, target in chosen], sources, roots)
    report = CollectReport()
    if chosen and not dry_run:
        prepare_folder(folder)
        for left_by_a_kill in folder.glob(f"{TEMP_PREFIX}{_PURPOSE}-*.part"):
            with suppress(OSError):
                remove_temp(left_by_a_kill)
    _clear_outdated(library, folder, decisions, report, dry_run=dry_run)
    outcomes: list[tuple[VideoResult, Collected | Problem]] = []
    for done, (file, target) in enumerate(chosen):
        checkpoint(done / len(chosen))
        try:
            placed = _place(library, file, target, folder, link, dry_run)
        except (UnreadableError, OSError) as error:
            report.problems.append(Problem(file.path, cause_of(error)))
            outcomes.append((file, report.problems[-1]))
        else:
            report.files.append(placed)
            outcomes.append((file, placed))
            on_file(placed)
    if chosen and not dry_run:
        report.manifest = _write_manifests(folder, outcomes)
    return report


def _clear_outdated(
    library: Library,
    folder: Path,
    decisions: Collection[Decision],
    report: CollectReport,
    *,
    dry_run: bool,
) -> None:
    for target, (sha256, was) in _collected_before(folder).items():
        if os.path.islink(target) and (source := library.stored_path(target.readlink())):
            sha256 = source.sha256 or sha256  # a link shows whatever its source holds now
        now = library.knows_content(sha256) and library.record_of(sha256).decision
        if not now or now == was or now in decisions:
            continue
        try:
            if not (target.is_symlink() or has_content(target, sha256)):
                continue
            sources = (old.path for old in library.paths_with(sha256))
            others = (one for one in sources if os.path.realpath(one) != str(real_name(target)))
            if not (target.is_symlink() or any(has_content(one, sha256) for one in others)):
                raise UnreadableError("no other copy of it is known, so remove it yourself")
            if not dry_run:
                target.unlink()
            report.outdated.append(target)
        except (UnreadableError, OSError) as error:
            report.stuck.append(
                Problem(target, f"its decision is now {now}, but {cause_of(error)}")
            )


def _collected_before(folder: Path) -> dict[Path, tuple[str, str]]:
    """The hash and decision of each file in the folder's manifests. The latest counts."""
    found, inside = {}, os.path.realpath(folder)
    for table in takewhile(os.path.exists, numbered_names(folder / "manifest.csv")):
        # The table escapes odd names beyond recovery, and the list for sha256sum does not.
        with suppress(OSError, csv.Error), table.open(encoding="utf-8", errors="replace") as rows:
            decisions = {row.get("sha256"): row.get("decision") for row in csv.DictReader(rows)}
            for line in os.fsdecode(table.with_suffix(".sha256").read_bytes()).split("\n"):
                sha256, _, name = line.removeprefix("\\").partition("  ")
                target = folder / re.sub(r"\\(.)", lambda m: _ESCAPED.get(m[1], m[1]), name)
                if (was := decisions.get(sha256)) and real_name(target).is_relative_to(inside):
                    found[target] = sha256, was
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


def _place(
    library: Library, file: VideoResult, wanted: Path, folder: Path, link: bool, dry_run: bool
) -> Collected:
    """Put a file at the first free name, unless an earlier run's is found before that."""
    source, sha256 = file.path, file.sha256
    if not sha256:
        raise UnreadableError(NOT_HASHED)
    if not real_name(wanted).is_relative_to(os.path.realpath(folder)):
        raise UnreadableError(f"a link on the way to {wanted} leads out of the folder")
    names = numbered_names(wanted)
    while not is_absent(target := next(names)):
        if target.is_symlink() == link and has_content(target, sha256):
            return Collected(source, target, target.stat().st_size, is_new=False)
    size = verified_stamp(library, source, sha256, "the scan").size
    if dry_run:
        return Collected(source, target, size, is_new=True)
    temp = folder / new_temp_name(_PURPOSE)
    try:
        if link:
            temp.symlink_to(source)
            if hash_file(temp, checkpoint) != sha256:
                raise UnreadableError("it has changed since the scan")
        else:
            copy_verified(source.resolve(), temp, sha256)
        make_folder(target.parent)
        add_name(temp, target)
        sync_folder(target.parent)
    finally:
        remove_temp(temp)
    return Collected(source, target, size, is_new=True)


def _write_manifests(
    folder: Path, outcomes: Sequence[tuple[VideoResult, Collected | Problem]]
) -> Path:
    """Write the table and the list for sha256sum, under one number. Return the table's path."""
    table, sums = io.StringIO(), []
    writer = RecordWriter(table, MANIFEST_FIELDS, "csv")
    for file, outcome in outcomes:
        result = (str(file.path), file.decision, file.reason, file.verdict)
        if isinstance(outcome, Problem):
            writer.write([(None, file.sha256, None, *result, outcome.message)])
        else:
            name = outcome.target.relative_to(folder).as_posix()
            writer.write([(name, file.sha256, outcome.size, *result, None)])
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
            temp = folder / new_temp_name(_PURPOSE)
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
