"""Putting verified copies of files and items into a folder, without overwriting anything."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError
from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.extensions import is_disk
from vidfilter.fs.files import Problem, cause_of, hash_file
from vidfilter.fs.folders import is_absent, make_folder, real_name, sync_folder
from vidfilter.fs.moving import add_name, copy_verified, new_temp_name, numbered_names, remove_temp
from vidfilter.library import Library
from vidfilter.operations.quarantine.transfer import NOT_HASHED, has_content, verified_stamp
from vidfilter.operations.taking_out import copy_items, item_path
from vidfilter.results import VideoResult
from vidfilter.workers.tasks import Pool

PURPOSE = "collect"
Chosen = tuple[VideoResult, Path]  # a file or an item, and where the file would go


class Collected(NamedTuple):
    """`is_new` is false if an earlier run had already put it at `target`."""

    source: Path
    target: Path
    size: int
    is_new: bool


_Outcomes = Iterator[tuple[VideoResult, Collected | Problem]]


@dataclass
class Placer:
    library: Library
    folder: Path
    link: bool
    dry_run: bool
    pool: Pool

    def place(self, chosen: Sequence[Chosen]) -> _Outcomes:
        for (path, target), group in groupby(chosen, lambda one: (one[0].path, one[1])):
            parts = [part for part, _ in group]
            yield from (self._tried(self._file, one, target) for one in parts if not one.item)
            if items := [part for part in parts if part.item]:
                yield from self._items(path, items, target)

    def _tried(
        self, place: Callable[..., Collected], part: VideoResult, *more: object
    ) -> tuple[VideoResult, Collected | Problem]:
        try:
            if cause := why_elsewhere(part.path):
                raise UnreadableError(cause)
            if not part.sha256:
                raise UnreadableError(part.message if part.item else NOT_HASHED)
            return part, place(part, *more)
        except (UnreadableError, OSError) as error:
            return part, Problem(Path(part.location) if part.item else part.path, cause_of(error))

    def _planned(self, part: VideoResult, wanted: Path, link: bool = False) -> Collected:
        """At the first free name, unless an earlier run's copy is found before that."""
        if not real_name(wanted).is_relative_to(os.path.realpath(self.folder)):
            raise UnreadableError(f"a link on the way to {wanted} leads out of the folder")
        names, source = numbered_names(wanted), Path(part.location) if part.item else part.path
        while not is_absent(target := next(names)):
            is_alike = target.is_symlink() == link and not target.is_dir()
            if is_alike and has_content(target, part.sha256 or ""):
                return Collected(source, target, target.stat().st_size, is_new=False)
        return Collected(source, target, part.size or 0, is_new=True)

    def _file(self, file: VideoResult, wanted: Path) -> Collected:
        if is_disk(file.format):
            raise UnreadableError(file.message or "a disk image is not copied whole")
        source, sha256 = file.path, file.sha256 or ""
        if not (planned := self._planned(file, wanted, self.link)).is_new:
            return planned
        planned = planned._replace(
            size=verified_stamp(self.library, source, sha256, "the scan").size
        )
        if self.dry_run:
            return planned
        temp = self.folder / new_temp_name(PURPOSE)
        try:
            if self.link:
                temp.symlink_to(source)
                if hash_file(temp, checkpoint) != sha256:
                    raise UnreadableError("it has changed since the scan")
            else:
                copy_verified(source.resolve(), temp, sha256)
            return _named(temp, planned)
        finally:
            remove_temp(temp)

    def _items(self, container: Path, items: Sequence[VideoResult], base: Path) -> _Outcomes:
        """They are copied in one pass, and then named one by one."""

        def plan(item: VideoResult) -> Collected:
            return self._planned(item, self._beside_files(base / item_path(item)))

        def finish(item: VideoResult, temp: Path) -> Collected:
            if cause := failures.get(item.item or ""):
                raise UnreadableError(cause)
            if hash_file(temp, checkpoint) != item.sha256:
                raise UnreadableError("its copy did not match its hash; scan it again")
            return _named(temp, planned) if (planned := plan(item)).is_new else planned

        temps: dict[VideoResult, Path] = {}
        for item, outcome in (self._tried(plan, item) for item in items):
            if isinstance(outcome, Problem) or not outcome.is_new or self.dry_run:
                yield item, outcome
            else:
                temps[item] = self.folder / new_temp_name(PURPOSE)
        with ExitStack() as cleanup:
            for temp in temps.values():
                cleanup.callback(remove_temp, temp)
            copies = {item.item or "": temp for item, temp in temps.items()}
            failures = copy_items(self.pool, container, copies) if copies else {}
            for item in sorted(temps, key=lambda item: item.item or ""):  # the outer ones first
                yield self._tried(finish, item, temps[item])

    def _beside_files(self, wanted: Path) -> Path:
        """A container that was itself collected leaves its items a folder of another name."""
        *folders, name = wanted.relative_to(path := self.folder).parts
        for folder in folders:
            path /= f"{folder} (items)" if os.path.isfile(path / folder) else folder
        return path / name


def _named(temp: Path, planned: Collected) -> Collected:
    make_folder(planned.target.parent)
    add_name(temp, planned.target)
    sync_folder(planned.target.parent)
    return planned
