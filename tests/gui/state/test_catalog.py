"""The list's logic and queries, which need no Qt."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from vidfilter.library import Library
from vidfilter.results import VideoResult
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import reserve_model
from vidfilter.scorers.registry import load_model
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.state.view import GROUPS, View, subfolders

tenths = st.integers(0, 10).map(lambda number: number / 10)


def row(name, *scores, status="ok", sha256=None, **fields):
    rule, sha256 = Rule(0.5), sha256 or name
    fields["by_score"], fields["positive_keyframes"] = rule.weigh(scores)
    fields |= {"sha256": sha256, "content": sha256, "scores": scores}
    return VideoResult(path=Path(name), status=status, model="", rule=rule, **fields).decide()


def catalog_of(*rows, **view):
    catalog = Catalog()
    catalog.replace(catalog.prepare(rows, {}))
    catalog.set_view(View(**view))
    catalog.sort_and_filter()
    return catalog


@given(st.booleans())
def test_a_reading_names_what_became_urgent_even_if_files_came_while_it_was_made(came):
    catalog = catalog_of(row("b", 0.9), row("c", 0.1), row("d", 0.9))
    rows = [row("a", 0.9), row("b", 0.9), row("c", 0.9), row("d", 0.9, sha256="other")]
    replacement = catalog.prepare(rows, {})
    assert list(catalog.rows) == ["b", "c", "d"]
    if came:
        assert [each.location for each in catalog.update([row("a", 0.9)])] == ["a"]
    assert [each.location for each in catalog.replace(replacement)] == ["a", "c", "d"][came:]


def test_what_was_not_read_comes_before_what_is_clean():
    rows = row("a", 0.4), row("b", status="failed"), row("c", 0.0, status="partial"), row("d", 0.6)
    assert [shown.location for shown in catalog_of(*rows).shown] == list("dcba")
    catalog = catalog_of(*rows, group="unreadable")
    assert [shown.location for shown in catalog.shown] == list("cb")
    assert catalog.counts == {"all": 4, "block": 1, "review": 2, "allow": 1, "unreadable": 2}


def test_copies_share_a_verdict_and_are_not_offered_again():
    catalog = catalog_of(row("a", 0.9), row("copy", 0.9, sha256="a"), row("z", 0.1))
    catalog.set_verdicts({"a": "safe"})
    assert catalog.next_unreviewed(catalog.rows["a"]).location == "z"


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


parts = st.fixed_dictionaries(
    {
        "scores": st.lists(tenths, max_size=3),
        "status": st.sampled_from(["ok", "partial"]),
        "copy_share": st.sampled_from([0.0, 0.0, 0.2, 0.9]),
        "second_opinion": st.booleans(),
        "verdict": st.sampled_from([None, "explicit", "safe"]),
    }
)


@given(st.lists(st.lists(parts, min_size=1, max_size=3), max_size=4))
def test_verdicts_that_are_only_shown_give_the_groups_that_stored_ones_would(files):
    def records(judged):
        for name, file in zip("abcd", files, strict=False):
            made = []
            for number, part in enumerate(file):
                fields = part | {"sha256": f"{name}{number}", "item": "item" * number or None}
                fields["verdict"] = part["verdict"] if judged else None
                made.append(row(name, *fields.pop("scores"), **fields))
            yield made[0].holding(made[1:])

    catalog, stored = catalog_of(*records(False)), list(records(True))
    catalog.set_verdicts({part.sha256: part.verdict for file in stored for part in file.parts})
    for group in GROUPS[1:4]:
        catalog.set_view(View(group=group, order="name"))
        catalog.sort_and_filter()
        assert catalog.shown == [file for file in stored if file.decision == group]


def test_a_cell_hides_no_copy_that_stands_otherwise():
    rows = row("a", 0.3), row("b", 0.2), row("c", 0.1), row("d", 0.1, status="partial")
    catalog = catalog_of(*rows)
    for members, cells in (("abc", "da"), ("abcd", "dabc")):
        catalog.replace(catalog.prepare(catalog.rows.values(), dict.fromkeys(members, "a")))
        catalog.sort_and_filter()
        assert [each.location for each in catalog.shown] == list(cells)


def test_the_folder_filter_passes_through_folders_with_one_way_on():
    paths = [str(Path("top/one", path)) for path in ("a/x", "a/deep/y", "ab/z")]
    inside = {str(Path("top/one/a")): 2, str(Path("top/one/ab")): 1}
    assert subfolders(paths, "") == subfolders(paths, "top") == inside
    assert subfolders(paths, str(Path("top/one/a"))) == {str(Path("top/one/a/deep")): 1}
