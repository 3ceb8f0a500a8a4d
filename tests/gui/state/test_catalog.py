"""The list's logic and queries, which need no Qt."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from vidfilter.library import Library, lookup
from vidfilter.library.models import recent_models, reserve_model
from vidfilter.rules import Rule
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.state.folders import subfolders
from vidfilter_gui.state.row import Row
from vidfilter_gui.state.view import GROUPS, View

tenths = st.integers(0, 10).map(lambda number: number / 10)


def row(name, *scores, status="ok", model=1, sha256=None):
    fields = (sha256 or name, status, None, None, None, 1.0, 0, model, 0.5, "majority")
    return Row(lookup.Summary(name, scores, *fields))


def catalog_of(*rows, **view):
    catalog = Catalog()
    catalog.replace(catalog.prepare(rows, {}))
    catalog.set_view(View(**view))
    catalog.sort_and_filter()
    return catalog


videos = st.tuples(st.lists(tenths, max_size=6), st.booleans(), st.sampled_from([1, 2]))


@given(st.lists(videos, max_size=5), tenths, st.sampled_from(["majority", "any"]))
def test_rows_are_labelled_as_by_counting(videos, threshold, vote):
    rows, expected = [], []
    for name, (scores, partial, model) in zip("abcde", videos, strict=False):
        rows.append(row(name, *scores, status="partial" if partial else "ok", model=model))
        positives = sum(score >= (threshold if model == 1 else 0.5) for score in scores)
        flagged = positives > (0 if (model, vote) == (1, "any") else len(scores) / 2)
        label = "flagged" if flagged else "review" if positives or partial else "clean"
        expected.append(label if scores else None)
    catalog = catalog_of(*rows)
    catalog.relabel(Rule(threshold, vote), 1)
    assert [each.label for each in rows] == expected
    for updated in (False, True):
        if updated:
            catalog.update([])
        for group in GROUPS[1:4]:
            catalog.set_view(View(group=group, order="name"))
            catalog.sort_and_filter()
            assert catalog.shown == [each for each in rows if each.decision == group]


@given(st.booleans())
def test_a_reading_names_what_became_urgent_even_if_files_came_while_it_was_made(came):
    catalog = catalog_of(row("b", 0.9), row("c", 0.1), row("d", 0.9))
    rows = [row("a", 0.9), row("b", 0.9), row("c", 0.9), row("d", 0.9, sha256="other")]
    replacement = catalog.prepare(rows, {})
    assert list(catalog.rows) == ["b", "c", "d"]
    if came:
        assert [each.path for each in catalog.update([row("a", 0.9)])] == ["a"]
    assert [each.path for each in catalog.replace(replacement)] == ["a", "c", "d"][came:]


def test_what_was_not_read_comes_before_what_is_clean():
    rows = row("a", 0.4), row("b", status="failed"), row("c", 0.0, status="partial"), row("d", 0.6)
    assert [shown.path for shown in catalog_of(*rows).shown] == list("dcba")
    catalog = catalog_of(*rows, group="unreadable")
    assert [shown.path for shown in catalog.shown] == list("cb")
    assert catalog.counts == {"all": 4, "block": 1, "review": 2, "allow": 1, "unreadable": 2}


def test_a_rule_relabels_only_its_own_models_videos():
    catalog = catalog_of(row("a", 0.3), row("b", 0.3, model=2))
    catalog.relabel(Rule(0.2), 1)
    assert [each.label for each in catalog.rows.values()] == ["flagged", "clean"]


def test_copies_share_a_verdict_and_are_not_offered_again():
    catalog = catalog_of(row("a", 0.9), row("copy", 0.9, sha256="a"), row("z", 0.1))
    catalog.set_verdicts({"a": "safe"})
    assert catalog.next_unreviewed(catalog.rows["a"]).path == "z"


def test_summaries_agree_with_full_results(add, library, tmp_path):
    first = add("a.mp4", 0.9, 0.25)
    add("b.mp4", 0.1, status="partial", message="cut short", thumbnails=False, fast=True)
    library.record_file(tmp_path / "c.mp4", None, None, "no access")
    a, b, _ = library.records(keyframes=True)
    library.set_verdicts({a.sha256: "safe"})
    fields = ("sha256", "status", "message", "verdict", "duration_s", "fast", "label")
    for summary, result in zip(
        sorted(library.records()), library.records(keyframes=True), strict=True
    ):
        assert [getattr(Row(summary), f) for f in fields] == [getattr(result, f) for f in fields]
    (only,) = library.records([first, tmp_path / "unknown"])
    assert (only.path, only.scores) == (str(first), (0.9, 0.25))
    assert library.thumbnail(a.sha256, 1).startswith(b"\xff\xd8")
    assert library.thumbnail(a.sha256, 2) is library.thumbnail(b.sha256, 0) is None


def test_a_cancelled_rescore_leaves_no_model_to_go_back_to(add, library):
    add("a.mp4", 0.9)
    reserve_model(library, "another", "new.npz")
    assert [name for _, name in recent_models(library)] == ["starter"]


def test_the_change_mark_follows_only_other_connections(library):
    mark = library.change_count()
    library.set_verdicts({"a": "safe"})
    assert library.change_count() == mark
    with Library(library.path) as other:
        other.set_verdicts({"b": "safe"})
    assert library.change_count() != mark


parts = st.builds(
    lambda **fields: lookup.Summary(**fields),  # else Hypothesis fills in the other fields too
    path=st.just(""),
    own_scores=st.lists(tenths, max_size=3).map(tuple),
    sha256=st.just(""),
    status=st.sampled_from(["ok", "partial"]),
    message=st.none(),
    verdict=st.none(),
    model=st.just(1),
    threshold=st.just(0.5),
    vote=st.just("majority"),
    copy_share=st.sampled_from([0.0, 0.0, 0.2, 0.9]),
    second_opinion=st.booleans(),
)
verdicts = st.sampled_from([None, "explicit", "safe"])


@given(st.lists(st.tuples(parts, st.lists(parts, max_size=2), verdicts), max_size=4), tenths)
def test_the_groups_are_the_decisions_of_the_rules(files, review_threshold):
    summaries, judged = [], {}
    for name, (own, items, verdict) in zip("abcd", files, strict=False):
        summaries.append(own._replace(path=name, sha256=name, items=tuple(items)))
        judged[name] = verdict
    catalog = catalog_of(*map(Row, summaries))
    catalog.relabel(Rule(0.5, review_threshold=review_threshold), 1)
    catalog.set_verdicts(judged)

    def expected(file):
        items = tuple(item._replace(review_threshold=review_threshold) for item in file.items)
        changed = {"items": items, "verdict": judged[file.path]}
        return file._replace(review_threshold=review_threshold, **changed).decision

    for group in GROUPS[1:4]:
        catalog.set_view(View(group=group, order="name"))
        catalog.sort_and_filter()
        assert [each.path for each in catalog.shown] == [
            file.path for file in summaries if expected(file) == group
        ]


def test_a_cell_hides_no_copy_that_stands_otherwise():
    rows = row("a", 0.3), row("b", 0.2), row("c", 0.1), row("d", 0.1, status="partial")
    catalog = catalog_of(*rows)
    for members, cells in (("abc", "da"), ("abcd", "dabc")):
        catalog.replace(catalog.prepare(catalog.rows.values(), dict.fromkeys(members, "a")))
        catalog.sort_and_filter()
        assert [each.path for each in catalog.shown] == list(cells)


def test_the_folder_filter_passes_through_folders_with_one_way_on():
    paths = [str(Path("top/one", path)) for path in ("a/x", "a/deep/y", "ab/z")]
    inside = {str(Path("top/one/a")): 2, str(Path("top/one/ab")): 1}
    assert subfolders(paths, "") == subfolders(paths, "top") == inside
    assert subfolders(paths, str(Path("top/one/a"))) == {str(Path("top/one/a/deep")): 1}
