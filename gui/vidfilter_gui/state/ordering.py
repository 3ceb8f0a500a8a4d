"""The order of the rows, and which of them pass the filters."""

import os
from collections import Counter

import numpy as np

from vidfilter.training.sampling import least_certain_first
from vidfilter_gui.state.overview import KINDS, Overview, as_prefix
from vidfilter_gui.state.view import SIZE_FILTERS, View


def in_order(rows: Overview, view: View, threshold: float, similar: np.ndarray) -> np.ndarray:
    """The rows' numbers. `similar` has ids, in an order in which neighbours look alike.

    The orders go by what a row would be without a verdict, so that a verdict moves no row.
    """
    match view.order:
        case "likeliest":
            keys = 3.0 * rows["unjudged"] - rows["peak"]
        case "unsure":
            return least_certain_first(rows["peak"], threshold).astype(np.int32)
        case "similar":
            keys = _ranks(rows, similar) + (len(similar) + 1.0) * rows["unjudged"]
        case "ranked":
            keys = _ranks(rows, np.array([*view.ranked.hits] if view.ranked else [], np.int64))
        case "arrival" | "modified":
            keys = ~rows["arrived" if view.order == "arrival" else "modified"].view(np.int64)
        case "name":
            names = (os.fsencode(name.casefold()) for name in rows["name"])
            keys = np.fromiter(names, "S48", len(rows))  # as bytes, which take half the memory
        case "folder":
            ranks = np.argsort(
                np.argsort(np.array([one.shown.casefold() for one in rows.folders], object))
            )
            keys = ranks[rows["folder"]]
        case "standing" | "kind":
            keys = rows[view.order]
        case largest_first:
            keys = -rows[largest_first]
    order = np.argsort(keys, stable=True).astype(np.int32)
    return order[::-1] if view.reverse else order


def _ranks(rows: Overview, ids: np.ndarray) -> np.ndarray:
    """Each row's place among the ids. The other rows come after them."""
    ranks, numbers = np.full(len(rows), len(ids)), rows.numbers_of(ids)
    ranks[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
    return ranks


def passing(rows: Overview, view: View) -> np.ndarray:
    """A mask of the rows that pass every filter but the group."""
    least, beyond = SIZE_FILTERS[view.size]
    found = (rows["size"] >= least) & (rows["size"] < beyond)
    if view.ranked:
        found &= np.isin(rows["id"], [*view.ranked.hits])
    if view.kind:
        found &= rows["kind"] == KINDS.index(view.kind)
    if view.folder:
        found &= rows.under([view.folder])
    for word in view.search.casefold().split():
        found[found] = [
            word in f"{one.shown}{os.sep}{name}".casefold() for one, name in rows.named(found)
        ]
    return found


def subfolders(rows: Overview, folder: str) -> dict[str, int]:
    """The folders and containers just inside one, with the rows under each, in order of name.

    A folder that holds nothing but another is passed through. The empty name is above all others.
    """
    sizes = zip(rows.folders, np.bincount(rows["folder"]).tolist(), strict=True)
    counts = [
        (one.shown, n) for one, n in sizes if as_prefix(one.shown).startswith(as_prefix(folder))
    ]
    shared = os.path.commonprefix([as_prefix(name) for name, _ in counts]).rfind(os.sep) + 1  # noqa: RUF071
    found: Counter[str] = Counter()
    for name, count in counts:
        end = name.find(os.sep, shared)
        found[name if end < 0 else name[:end]] += count
    return {name: found[name] for name in sorted(found, key=str.casefold) if name != folder}
