"""The list's logic, which needs no Qt, against slow and literal versions of it."""

import hashlib
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from vidfilter.library import Brief, Library
from vidfilter.scan.library_rule import reserve_model
from vidfilter.scorers.registry import load_model
from vidfilter.standings import GUESSES
from vidfilter_gui.state.catalog import Catalog, Unsaved
from vidfilter_gui.state.ordering import subfolders
from vidfilter_gui.state.overview import STANDINGS, Overview
from vidfilter_gui.state.view import GROUPS, Layout, View


def sha256(text):
    """With zeros at its end, which NumPy's strings of bytes would lose."""
    return hashlib.sha256(text.encode()).hexdigest()[:60] + "0000"


def brief(path, unjudged="nothing", peak=0.1, content=None, verdict=None, item=""):
    facts = dict.fromkeys(Brief._fields) | {"path": path, "item": item, "peak": peak}
    facts |= {"content": sha256(content or path), "keyframes": 1}
    return Brief(**facts | {"unjudged": unjudged, "standing": verdict or unjudged})


def catalog_of(*briefs, groups=(), **view):
    catalog = Catalog(Layout())
    catalog.update(Overview(), Overview(briefs, dict(groups)))
    catalog.set_view(View(**view))
    catalog.sort_and_filter()
    return catalog


def shown(catalog):
    return [catalog.row(number).path for number in catalog.shown]


standings = st.sampled_from([*GUESSES, "unexamined", "nothing"])
verdicts = st.sampled_from([None, "explicit", "safe"])
contents = st.dictionaries(
    st.sampled_from("pqrst"), st.tuples(standings, st.floats(0, 1), verdicts), min_size=1
)


@given(contents, st.lists(st.integers(0, 4), max_size=9), st.sampled_from([*GROUPS]), st.booleans())
def test_groups_order_and_shared_cells_are_as_a_literal_version_has_them(
    facts, picks, group, saved
):
    names = [[*facts][pick % len(facts)] for pick in picks]
    copies = dict.fromkeys(map(sha256, "pqr"), sha256("p"))
    rows = [brief(str(n), *facts[name][:2], name, facts[name][2]) for n, name in enumerate(names)]
    stored = rows if saved else [row._replace(standing=row.unjudged) for row in rows]
    catalog = catalog_of(*stored, groups=copies, group=group)
    catalog.unsaved = [Unsaved([sha256(name)], facts[name][2]) for name in facts if not saved]
    catalog.sort_and_filter()

    listed = [row for row in rows if row.standing in GROUPS[group].standings]
    listed.sort(key=lambda row: 3 * STANDINGS.index(row.unjudged) - row.peak)
    cells = {}
    for row in listed:
        footage = copies.get(row.content, row.content)
        kin = {one.standing for one in listed if copies.get(one.content, one.content) == footage}
        cells.setdefault(footage if len(kin) == 1 else row.content, []).append(row)
    assert shown(catalog) == [cell[0].path for cell in cells.values()]
    assert catalog.counts[group] == len(listed)
    for position, cell in enumerate(cells.values()):
        row = catalog.at(position)
        assert (row.content, catalog.cell_size(position)) == (cell[0].content, len(cell))


def test_a_new_reading_keeps_the_selection_and_names_what_came_to_need_a_look():
    catalog = catalog_of(brief("b", "suspected"), brief("c"), brief("d", "suspected"))
    catalog.selected[:] = True
    later = [brief(name, "suspected") for name in "abc"] + [brief("d", "suspected", content="new")]
    risen = catalog.update(Overview(), Overview(later, {}, catalog.rows))
    catalog.sort_and_filter()
    assert [catalog.row(number).path for number in risen] == ["a", "c", "d"]
    assert catalog.selected.tolist() == [False, True, True, False]


def test_a_change_to_other_content_at_the_same_place_is_not_taken():
    catalog = catalog_of(brief("a", "suspected"))
    catalog.update(Overview([brief("a", content="new", verdict="safe"), brief("unknown")]))
    catalog.sort_and_filter()
    assert catalog.at(0).standing == "suspected"


def test_the_folder_filter_passes_through_folders_with_one_way_on_and_into_containers():
    briefs = [brief(str(Path("top/one", path))) for path in ("a/x", "a/deep/y", "ab/z")]
    rows = Overview([*briefs, brief(str(Path("top/one/a/z.zip")), item="in/w")])
    inside = {str(Path("top/one/a")): 3, str(Path("top/one/ab")): 1}
    assert subfolders(rows, "") == subfolders(rows, "top") == inside
    deeper = {str(Path("top/one/a/deep")): 1, str(Path("top/one/a/z.zip")): 1}
    assert subfolders(rows, str(Path("top/one/a"))) == deeper


def test_a_cancelled_rescore_leaves_no_model_to_go_back_to(add, library):
    add("a.mp4", 0.9)
    reserve_model(library, load_model("starter", parts=["FACE_MALE"]))
    assert (library.model().name, library.model_before()) == ("starter", None)


def test_the_change_mark_follows_only_other_connections(add, library):
    sha256 = library.record_at(add("a.mp4", 0.9)).sha256
    mark = library.change_count()
    assert library.set_verdicts({sha256: "safe"})
    assert library.change_count() == mark
    with Library(library.path) as other:
        other.set_verdicts({sha256: "explicit"})
    assert library.change_count() != mark


@given(st.text("a/\\\udcff", min_size=1, max_size=5), st.text("a/\\é", max_size=4))
def test_any_path_and_item_come_back_whole_and_can_be_sorted_and_searched(path, item):
    catalog = catalog_of(
        brief(path, content="a", item=item), order="name", search=item[-1:].strip("/")
    )
    assert (catalog.at(0).path, catalog.at(0).item) == (path, item)
