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
            pairs = zip(rows["path"], rows["item"], strict=True)
            names = (item.rpartition("/")[2] or path.rpartition(os.sep)[2] for path, item in pairs)
            keys = np.fromiter(map(str.casefold, names), np.dtypes.StringDType(), len(rows))
        case "folder":
            ranks = np.argsort(np.argsort(np.array([*map(str.casefold, rows.folders)], object)))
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
        pairs = zip(rows["path"][found], rows["item"][found], strict=True)
        found[found] = [word in f"{path}/{item}".casefold() for path, item in pairs]
    return found


def subfolders(rows: Overview, folder: str) -> dict[str, int]:
    """The folders and containers just inside one, with the rows under each, in order of name.

    A folder that holds nothing but another is passed through. The empty name is above all others.
    """
    sizes = zip(rows.folders, np.bincount(rows["folder"]).tolist(), strict=True)
    counts = {name: size for name, size in sizes if as_prefix(name).startswith(as_prefix(folder))}
    shared = os.path.commonprefix([*map(as_prefix, counts)]).rfind(os.sep) + 1  # noqa: RUF071
    found: Counter[str] = Counter()
    for name, count in counts.items():
        end = name.find(os.sep, shared)
        found[name if end < 0 else name[:end]] += count
    return {name: found[name] for name in sorted(found, key=str.casefold) if name != folder}
