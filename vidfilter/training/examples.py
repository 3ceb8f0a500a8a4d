"""Finding the examples in labelled folders: each content once, and each in a group."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from vidfilter.errors import VidfilterError
from vidfilter.fs.walk import FoundFile, find_files
from vidfilter.text import counted
from vidfilter.training.reader import Example, ExampleReader
from vidfilter.workers.tasks import TaskFailure

Note = Callable[[str], None]


def find_examples(
    positive: Sequence[Path],
    negative: Sequence[Path],
    reader: ExampleReader,
    group_regex: str | None = None,
) -> list[Example]:
    """The examples in order of their hashes, so that no result depends on what files are called.

    Content in both classes is an error unless it is unreadable: the `._` files that macOS
    leaves beside videos, for one, are often identical.
    """
    note = reader.note
    pattern = _compile(group_regex) if group_regex is not None else None
    positives = _list_class(positive, "positive", note)
    negatives = _list_class(negative, "negative", note)
    if shared := {found.path for found in positives} & {found.path for found in negatives}:
        raise VidfilterError(
            f"{counted(len(shared), 'file')} in both classes, such as {min(shared)};"
            " a positive folder and a negative one must not be the same or hold each other"
        )
    labelled = [(found, True) for found in positives] + [(found, False) for found in negatives]
    hashes = reader.hashes(positives + negatives)
    by_hash: dict[str, Example] = {}
    causes: dict[str, str] = {}
    for (found, is_positive), sha256 in zip(labelled, hashes, strict=True):
        if isinstance(sha256, TaskFailure):
            note(f"Skipped {found.path}: {sha256.cause}")
        elif not found.stamp.size:  # empty files would all count as copies of each other
            note(f"Skipped {found.path}: the file is empty")
        elif sha256 in causes:
            note(f"Skipped {found.path}: {causes[sha256]}")
        elif (first := by_hash.get(sha256)) is None:
            by_hash[sha256] = Example((found.path,), found.stamp, sha256, is_positive, group=0)
        elif first.positive == is_positive:
            by_hash[sha256] = replace(first, paths=(*first.paths, found.path))
        elif cause := reader.why_unreadable(found.path):
            causes[sha256] = cause
            for path in (*by_hash.pop(sha256).paths, found.path):
                note(f"Skipped {path}: {cause}")
        else:
            raise VidfilterError(
                f"the same content is in both classes: {first.path} and {found.path}"
            )
    examples = [replace(by_hash[key], group=index) for index, key in enumerate(sorted(by_hash))]
    if copies := sum(len(example.paths) - 1 for example in examples):
        note(f"Left out {counted(copies, 'file')} whose content another file has already.")
    return _grouped(examples, pattern, note) if pattern else examples


def _compile(group_regex: str) -> re.Pattern[str]:
    try:
        return re.compile(group_regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise VidfilterError(f"--group-regex is not a regular expression: {error}") from error


def _list_class(folders: Sequence[Path], kind: str, note: Note) -> list[FoundFile]:
    listing = find_files(folders, archives=False, by_name_alone=True)
    for problem in listing.problems:
        note(f"Skipped {problem.path}: {problem.message}")
    if not listing.files:
        places = ", ".join(map(str, folders))
        raise VidfilterError(f"too few examples: no {kind} videos or images in {places}")
    if others := sum(len(batch.sizes) for batch in listing.others):
        files = counted(others, "file")
        note(f"Passed over {files} in the {kind} folders: not named as videos or images.")
    return listing.files


def _grouped(examples: list[Example], pattern: re.Pattern[str], note: Note) -> list[Example]:
    """Join files whose matches, or the parts of them in brackets, are equal."""
    joined = DisjointSet(range(len(examples)))
    first_with: dict[tuple[str, ...], int] = {}
    unmatched = []
    for index, example in enumerate(examples):
        for path in example.paths:
            match = pattern.search(path.as_posix() if "/" in pattern.pattern else path.name)
            if match and match[0]:
                joined.merge(index, first_with.setdefault(match.groups() or (match[0],), index))
            else:
                unmatched.append(path)
    if unmatched and not first_with:
        raise VidfilterError(f"--group-regex matches no file name, such as {min(unmatched).name}")
    if unmatched:
        note(
            f"--group-regex does not match {counted(len(unmatched), 'file')}, such as"
            f" {min(unmatched)}; each is a group of its own."
        )
    return [replace(example, group=joined[index]) for index, example in enumerate(examples)]
