"""Reading folds from lists of names, laid out like those of the NPDI data set."""

import json
import re
from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from vidfilter.errors import VidfilterError
from vidfilter.fs.extensions import kind_by_name
from vidfilter.text import counted
from vidfilter.training.examples import Note
from vidfilter.training.reader import Example

MAX_LIST_BYTES = 50_000_000
_LIST_NAME = re.compile(r"fold(\d+)_video(\.txt)?", re.IGNORECASE)
_NAMES_SHOWN = 20


class FoldNames(NamedTuple):
    number: str
    training: list[str]
    test: list[str]


class ListedFold(NamedTuple):
    """The hashes of the examples to train on and to test on."""

    number: str
    training: frozenset[str]
    test: frozenset[str]


def read_fold_lists(folder: Path) -> list[FoldNames]:
    """Each fold's training names and test names.

    test/fold0_video.txt goes with the list in training/ whose number has every other fold's
    digit, such as fold1234_video.txt. Without a training/, a fold trains on all the others.
    """
    tests, trainings = _lists_in(folder, "test"), _lists_in(folder, "training")
    if len(tests) < 2:
        raise VidfilterError(
            f"{folder} must hold test/fold0_video.txt, test/fold1_video.txt and so on"
        )
    by_digits = {tuple(sorted(number)): names for number, names in trainings.items()}
    folds = []
    for number, names in tests.items():
        others = [other for other in tests if other != number]
        if not trainings:
            training = [name for other in others for name in tests[other]]
        elif (digits := tuple(sorted("".join(others)))) in by_digits:
            training = by_digits[digits]
        else:
            raise VidfilterError(f"{folder} has no training/fold{''.join(others)}_video.txt")
        folds.append(FoldNames(number, training, names))
    return folds


def match_fold_lists(
    lists: Sequence[FoldNames], examples: Sequence[Example], note: Note
) -> list[ListedFold]:
    """Find each name's file. Names without a file, and files without a name, are reported."""
    by_key: dict[str, set[Example]] = defaultdict(set)
    for example in examples:
        for path in example.paths:
            by_key[path.stem.casefold()].add(example)
    _refuse_overlaps(lists, by_key)
    missing: dict[str, str] = {}

    def hashes(names: list[str]) -> set[str]:
        found = set()
        for name in names:
            matches = by_key.get(_key(name), set())
            if len(matches) > 1:
                first, second, *_ = sorted(example.path for example in matches)
                raise VidfilterError(f"{name} in the fold lists could be {first} or {second}")
            if not matches:
                missing.setdefault(_key(name), name)
            found |= {example.sha256 for example in matches}
        return found

    folds: list[ListedFold] = []
    tested: set[str] = set()
    for number, training_names, test_names in lists:
        # Copies of one video under two names are tested once, and not trained on in that fold.
        test = hashes(test_names) - tested
        tested |= test
        folds.append(ListedFold(number, frozenset(hashes(training_names) - test), frozenset(test)))
    if missing:
        note(f"No file for {_counted_list(list(missing.values()), 'name')} in the fold lists.")
    listed = tested.union(*(fold.training for fold in folds))
    if unlisted := [str(example.path) for example in examples if example.sha256 not in listed]:
        note(f"Left out {_counted_list(unlisted, 'file')}: in no fold list.")
    return folds


def _refuse_overlaps(lists: Sequence[FoldNames], known: Container[str]) -> None:
    """Only names of files count, so that every list may have the same title."""
    tested_in: dict[str, str] = {}
    for number, _, test in lists:
        for name in test:
            key = _key(name)
            if key in known and (first := tested_in.setdefault(key, number)) != number:
                raise VidfilterError(f"{name} is in the test lists of folds {first} and {number}")
    for number, training, _ in lists:
        for name in training:
            if tested_in.get(_key(name)) == number:
                raise VidfilterError(
                    f"{name} is in both the training and test list of fold {number}"
                )


def _counted_list(names: list[str], noun: str) -> str:
    shown = ", ".join(name[:300] for name in sorted(names)[:_NAMES_SHOWN])
    return f"{counted(len(names), noun)} ({shown}{', ...' if len(names) > _NAMES_SHOWN else ''})"


def _lists_in(folder: Path, part: str) -> dict[str, list[str]]:
    """The names in each list of a subfolder, by the list's number."""
    paths: dict[str, Path] = {}
    try:
        for subfolder in folder.iterdir():
            if subfolder.name.casefold() != part:
                continue
            for path in subfolder.iterdir():
                match = _LIST_NAME.fullmatch(path.name)
                if match and (first := paths.setdefault(match[1], path)) != path:
                    raise VidfilterError(f"two lists for one fold: {first} and {path}")
        return {number: _read_names(paths[number]) for number in sorted(paths, key=int)}
    except OSError as error:
        raise VidfilterError(f"cannot read {error.filename}: {error.strerror}") from error


def _read_names(path: Path) -> list[str]:
    if not path.is_file() or path.stat().st_size > MAX_LIST_BYTES:
        raise VidfilterError(f"{path} is not a text file of up to {MAX_LIST_BYTES // 10**6} MB")
    data = path.read_bytes()
    try:
        lines = data.decode(json.detect_encoding(data)).splitlines()  # UTF-8, -16 or -32
    except UnicodeDecodeError as error:
        raise VidfilterError(f"{path} is not Unicode text; save it as UTF-8") from error
    # A spreadsheet adds quotes and empty cells; joined files leave byte-order marks inside.
    names = (line.strip(" \t\xa0\ufeff\x1a,;\"'") for line in lines)
    return [name for name in names if name and not name.startswith("#")]


def _key(name: str) -> str:
    """The file's stem in lower case, whatever folder or media extension it was written with."""
    path = PureWindowsPath(name.casefold())
    return path.stem if kind_by_name(path.name) in ("video", "picture") else path.name
