"""Only a verdict that names that very content, its undo, or `forget --lift-bans` ends a ban."""

import os
import zipfile

import cv2
import pytest

from container_fixtures import hash_of, stock_archive
from library_fixtures import (
    CLEAN,
    FLAGGED,
    REVIEW,
    judge_keyframe,
    signatures,
    stock,
    thumbnail,
)
from moving_pictures import hashes_of, picture, shot

BANNED, SAFE, PASSED, UNREAD = "block verdict", "allow verdict", "allow score", "review unread"
FOOTAGE = shot(1, 12)
HELD, DOUBTFUL, LOGO = (b"held", FLAGGED), (b"doubtful", REVIEW), (b"logo", CLEAN)


def film(library, path, pictures=FOOTAGE, **fields):
    return stock(library, path, [0.1] * 6, frame_hashes=hashes_of(pictures), **fields)


def banned(decisions):
    return {name for name, decision in decisions().items() if decision == BANNED}


def left_out(said):
    lines = (line for line in said.splitlines() if line.startswith("Left out "))
    return dict(line.removeprefix("Left out ").split(": ") for line in lines)


@pytest.mark.parametrize("word", ["safe", "none"])
def test_clearing_a_folder_leaves_out_bans_their_copies_and_the_unread(
    library, videos, run, decisions, word
):
    film(library, videos / "in/ban")
    film(library, videos / "in/copy", FOOTAGE[2:])
    film(library, videos / "in/excerpt", FOOTAGE[16:28])
    stock(library, videos / "in/cut", CLEAN, status="partial", message="cut short")
    (videos / "in/failed").write_bytes(b"failed")
    library.record_file(videos / "in/failed", None, hash_of(b"failed"), "damaged")
    marked = stock(library, videos / "in/marked", CLEAN)
    judge_keyframe(
        library, marked, library.record_at(videos / "in/marked").keyframes[0], "explicit"
    )
    for name in ("in/twin", "elsewhere"):
        stock(library, videos / name, content=b"twins")
    (videos / "in/twin").unlink()
    stock(library, videos / "in/plain")
    run("verdict explicit in/ban elsewhere")
    before = decisions()
    assert banned(decisions) == {"in/ban", "in/marked", "in/twin", "elsewhere"}

    said = run(f"verdict {word} in")
    spared = {
        **dict.fromkeys(("in/ban", "in/marked", "in/twin"), "it is banned"),
        **dict.fromkeys(("in/copy", "in/excerpt"), "it shows footage that is banned"),
        **dict.fromkeys(("in/cut", "in/failed"), "it was not read in full"),
    }
    assert (left_out(said), "Warning" in said) == (spared, False)
    assert decisions() == before | ({"in/plain": SAFE} if word == "safe" else {})
    assert left_out(run("verdict safe in", *spared)) == {}
    assert set(decisions().values()) == {SAFE}


def test_a_folder_stands_for_the_pictures_and_videos_in_it(library, videos, run, decisions):
    stock(library, videos / "in/deep/a.jpg", CLEAN)
    stock(library, videos / "in/song.mp3", ())
    stock_archive(library, videos / "in/b.pdf", {"held": HELD, "logo": LOGO})
    run("verdict explicit in")
    assert banned(decisions) == {"in/deep/a.jpg", "in/b.pdf", "in/b.pdf/held"}


def test_a_ban_on_a_container_reaches_its_held_items_and_names_the_rest(
    library, videos, run, decisions
):
    stock_archive(library, videos / "a.zip", {"held": HELD, "doubtful": DOUBTFUL, "logo": LOGO})
    for name, (content, scores) in {"loose": DOUBTFUL, "our logo": LOGO}.items():
        stock(library, videos / name, scores, content=content)
    before, said = decisions(), run("verdict explicit a.zip")
    assert left_out(said) == {"a.zip/logo": "it is allowed by itself"}
    assert "Judged 1 file and 2 items explicit" in said
    assert banned(decisions) == {"a.zip", "a.zip/held", "a.zip/doubtful", "loose"}
    assert "Cleared the verdict of 1 file and 2 items" in run("verdict none a.zip")
    assert decisions() == before


def test_a_ban_on_a_container_reaches_its_only_item(library, videos, run, decisions):
    stock_archive(library, videos / "a.zip", {"only": LOGO})
    run("verdict explicit a.zip")
    stock(library, videos / "unpacked", CLEAN, content=b"logo")
    assert banned(decisions) == {"a.zip", "a.zip/only", "unpacked"}


@pytest.mark.parametrize("order", [["a.zip/held", "a.zip"], ["a.zip", "a.zip/held"]])
def test_none_on_a_container_leaves_an_item_that_was_named(library, videos, run, decisions, order):
    stock_archive(library, videos / "a.zip", {"held": HELD, "doubtful": DOUBTFUL})
    for target in order:
        run("verdict explicit", target)
    assert left_out(run("verdict none a.zip")) == {"a.zip/held": "it is banned"}
    assert banned(decisions) == {"a.zip", "a.zip/held"}
    run("verdict none a.zip/held")
    assert banned(decisions) == set()


@pytest.mark.parametrize(("first", "last"), [("a", "b"), ("b", "a")])
def test_a_shared_item_is_taken_back_with_the_last_of_its_banned_containers(
    library, videos, run, decisions, first, last
):
    for name in "abc":
        stock_archive(library, videos / name, {"x": HELD, "y": LOGO})
    for name in "ab":
        run("verdict explicit", name)
    for name in ("c", first):
        run("verdict none", name)
        assert "c/x" in banned(decisions)
    run("verdict none", last)
    assert banned(decisions) == set()


def test_a_safe_container_neither_ends_nor_hides_an_items_ban(library, videos, run, decisions):
    members = {"held": HELD, "logo": LOGO, "locked": "encrypted"}
    stock_archive(library, videos / "a.zip", members)
    assert left_out(run("verdict safe a.zip")) == {"a.zip/locked": "it was not read in full"}
    assert decisions()["a.zip"] == UNREAD
    run("verdict safe a.zip/locked")
    assert set(decisions().values()) == {SAFE}
    run("verdict explicit", hash_of(b"logo"))
    assert banned(decisions) == {"a.zip", "a.zip/logo"}
    assert left_out(run("verdict safe a.zip")) == {"a.zip/logo": "it is banned"}
    assert banned(decisions) == {"a.zip", "a.zip/logo"}


def test_clearing_a_folder_clears_nothing_in_a_banned_container(library, videos, run, decisions):
    missed = {name: (name.encode(), CLEAN) for name in "xy"}
    stock_archive(library, videos / "in/a.zip", missed)
    stock_archive(library, videos / "in/b.zip", {"in.zip": {"x": missed["x"], "z": LOGO}})
    run("verdict explicit in/a.zip in/b.zip/in.zip")
    spared = left_out(run("verdict safe in"))
    assert spared["in/a.zip/y"] == spared["in/b.zip/in.zip/z"] == "it lies in a banned container"
    assert SAFE not in decisions().values()
    run("verdict safe in/a.zip")
    assert decisions()["in/a.zip/y"] == SAFE


@pytest.mark.parametrize("name", ["./a.jpg", "/a.jpg", "./b/a.jpg"])
def test_an_item_answers_to_its_name_as_exported(library, videos, run, export, name):
    stock_archive(library, videos / "a.zip", {name: LOGO, "other": DOUBTFUL})
    run(f"verdict explicit a.zip/{name}")
    rows = export(f"items --under a.zip/{name}")
    assert [(row["item"], row["verdict"]) for row in rows] == [(name, "explicit")]
    assert f"back to no verdict: a.zip/{name}" in run("undo")


def test_a_member_that_gave_no_bytes_is_judged_in_its_container_alone(
    library, videos, run, decisions, export
):
    for name in ("a.zip", "b.zip"):
        stock_archive(library, videos / name, {"locked": "encrypted", "other": "encrypted"})
    run("verdict explicit a.zip/locked")
    assert banned(decisions) == {"a.zip", "a.zip/locked"}
    assert [row["sha256"] for row in export("items --verdict explicit")] == [None]
    run("undo")
    assert set(decisions().values()) == {UNREAD}


def test_items_and_folders_in_an_archive_are_named_as_paths(library, videos, run, decisions):
    names = ("holiday/a.jpg", "holiday/a.jpg.bak", "holiday/deep/b.jpg", "holiday 2/c.jpg")
    members = {name: (name.encode(), CLEAN) for name in (*names, "odd \\xff")}
    members["holiday/d.pdf"] = {"held": HELD, "logo": LOGO}
    stock_archive(library, videos / "backup.zip", members)

    def items():
        return {name.removeprefix("backup.zip/") for name in banned(decisions) - {"backup.zip"}}

    assert "Judged 1 item explicit" in run("verdict explicit backup.zip/holiday/a.jpg")
    assert items() == {"holiday/a.jpg"}
    assert list(left_out(run("verdict safe backup.zip/holiday/"))) == ["backup.zip/holiday/a.jpg"]
    run("undo")
    run("verdict explicit backup.zip/holiday")
    assert items() == {*names[:3], "holiday/d.pdf", "holiday/d.pdf/held"}
    said = run("verdict safe backup.zip/holiday/a.jpg backup.zip/holi", status=2)
    assert "no results for backup.zip/holi; nothing was changed" in said
    run("verdict explicit", os.fsdecode(b"backup.zip/odd \xff"))
    assert {"holiday/a.jpg", "odd \\xff"} <= items()


def test_an_inner_archive_is_a_container_wherever_it_lies(library, videos, run, decisions):
    inner = {"held": HELD, "logo": LOGO}
    stock_archive(library, videos / "a.zip", {"in.zip": inner, "doubtful": DOUBTFUL})
    stock_archive(library, videos / "b.zip", {"deep.zip": {"same.zip": inner}})
    before = decisions()
    assert list(left_out(run("verdict explicit a.zip/in.zip"))) == ["a.zip/in.zip/logo"]
    assert banned(decisions) == {
        *("a.zip", "a.zip/in.zip", "a.zip/in.zip/held"),
        *("b.zip", "b.zip/deep.zip/same.zip", "b.zip/deep.zip/same.zip/held"),
    }
    spared = {"a.zip/in.zip", "a.zip/in.zip/held", "a.zip/in.zip/logo"}
    assert set(left_out(run("verdict none a.zip"))) == spared
    run("verdict none b.zip/deep.zip/same.zip")
    assert decisions() == before


def test_members_of_one_name_are_judged_together(library, videos, run, export):
    archive = stock_archive(library, videos / "a.zip", {"x": LOGO, "y": DOUBTFUL})
    twins = [item._replace(name="x") for item in library.items_of(archive)]
    library.record_items(archive, library.opening_of(archive), twins)
    run("verdict explicit a.zip/x")
    assert [row["verdict"] for row in export("items")] == ["explicit"] * 2


def test_a_quarantined_archives_item_answers_to_its_old_name(library, videos, run, decisions):
    stock_archive(library, videos / "in/a.zip", {"held": HELD, "logo": LOGO})
    run("quarantine --to held")
    run("verdict explicit in/a.zip/logo")
    assert banned(decisions) == {"held/a.zip", "held/a.zip/logo"}
    assert "Banned, and now back in place: in/a.zip" in run("restore")


def test_a_hash_names_a_file_or_a_container(library, videos, run, decisions):
    loose = stock(library, videos / "loose", CLEAN)
    archive = stock_archive(library, videos / "a.zip", {"held": HELD, "logo": LOGO})
    assert "no content with the hash" in run("verdict explicit", loose, "0" * 64, status=2)
    assert banned(decisions) == set()
    run("verdict explicit", loose.upper(), archive)
    assert banned(decisions) == {"loose", "a.zip", "a.zip/held"}
    assert {entry.path for entry in library.all_history()} == {
        str(videos / name) for name in ("loose", "a.zip")
    }
    run("verdict none", loose, archive)
    assert banned(decisions) == set()


def test_a_ban_whose_file_was_replaced_is_named_and_lifted_by_hash(library, videos, run, export):
    old = stock(library, videos / "avatar")
    run("verdict explicit avatar")
    stock(library, videos / "avatar", CLEAN, content=b"new")
    said = run("verdict none avatar", status=2)
    assert f"was at avatar stays banned. To lift that: vidfilter verdict none {old}" in said
    assert [row["sha256"] for row in export("history --verdict explicit")] == [old]
    run("verdict none", old)
    assert export("history --verdict explicit") == []


def test_overturning_a_ban_warns_and_can_be_undone(library, videos, run, decisions):
    stock(library, videos / "a")
    run("verdict explicit a --by ann")
    assert "Warning: this ends the ban on a that ann gave at 20" in run("verdict safe a --by bob")
    assert "Warning" not in run("verdict none a")
    run("undo --by bob")
    assert banned(decisions) == set()
    run("undo")
    assert banned(decisions) == {"a"}


def test_undo_by_takes_back_that_persons_last_command_alone(library, videos, run, decisions):
    for name, by in {"a": "ann", "b": "ann", "c": "bob"}.items():
        stock(library, videos / name)
        run(f"verdict explicit {name} --by {by}")
    for left in ({"a", "c"}, {"c"}):
        assert " by ann." in run("undo --by ann")
        assert banned(decisions) == left
    assert "no verdict command by ann" in run("undo --by ann", status=2)
    assert banned(decisions) == {"c"}


@pytest.mark.parametrize("on_a_keyframe", [False, True])
def test_forget_keeps_a_bans_hashes_without_name_or_picture(
    library, videos, run, decisions, export, on_a_keyframe
):
    path, vectors = videos / "private/secret.mp4", signatures(6, 1)
    sha256 = film(library, path, content=b"banned", vectors=vectors)
    film(library, videos / "copy", FOOTAGE[2:])
    if on_a_keyframe:
        keyframe = library.record_at(path).keyframes[3]
        judge_keyframe(library, sha256, keyframe, "explicit", note="in secret.mp4")
    else:
        run("verdict explicit private --note", "in secret.mp4")

    def traces():
        raw = b"".join(file.read_bytes() for file in library.path.parent.glob("library.db*"))
        wanted = (b"secret.mp4", b"/private", thumbnail(sha256), vectors[0].tobytes()[:64])
        return [trace in raw for trace in wanted]

    assert all(traces())
    assert "Kept 1 ban, by hashes alone" in run("forget private")
    assert not any(traces())
    (row,) = export("history --verdict explicit")
    assert (row["sha256"], row["path"], row["note"]) == (sha256, None, None)
    film(library, videos / "later copy", FOOTAGE[1:])
    assert decisions() == {"copy": "block copy", "later copy": "block copy"}
    film(library, videos / "again", content=b"banned")
    assert banned(decisions) == {"again"}
    run("forget again")
    assert "this ends the ban" in run("verdict none", sha256)
    assert (set(decisions().values()), export("history --verdict explicit")) == ({PASSED}, [])
    run("undo")
    assert decisions() == {"copy": "block copy", "later copy": "block copy"}


def test_a_forgotten_ban_on_a_keyframe_comes_back_for_that_passage_alone(
    library, videos, run, decisions
):
    sha256 = film(library, videos / "ban")
    judge_keyframe(library, sha256, library.record_at(videos / "ban").keyframes[0], "explicit")
    film(library, videos / "start", FOOTAGE[: len(FOOTAGE) // 2])
    film(library, videos / "end", FOOTAGE[len(FOOTAGE) // 2 :])
    for command in ("forget ban", f"verdict none {sha256}", "undo"):
        run(command)
    assert decisions() == {"start": "block copy", "end": PASSED}


def test_a_forgotten_container_takes_its_items_back_by_its_hash(library, videos, run, export):
    archive = stock_archive(library, videos / "a.zip", {"x": HELD, "y": DOUBTFUL, "z": LOGO})
    run("verdict explicit a.zip")
    run("verdict explicit a.zip/y")
    assert "cannot be forgotten alone" in run("forget a.zip/x", status=2)
    assert "Kept 3 bans" in run("forget a.zip")
    run("verdict none", archive)
    assert [row["sha256"] for row in export("history --verdict explicit")] == [hash_of(b"doubtful")]


@pytest.mark.parametrize("target", ["in", "in/a.zip"])
def test_forget_lifts_the_bans_of_a_forgotten_container(library, videos, run, decisions, target):
    stock_archive(library, videos / "in/a.zip", {"x": HELD, "z": LOGO})
    stock(library, videos / "loose", FLAGGED, content=b"held")
    run("verdict explicit in/a.zip")
    run("forget in")
    said = run("forget --lift-bans", target)
    assert "also ends a ban on what loose holds.\nLifted 2 bans." in said
    assert decisions() == {"loose": "block score"}


def test_restore_names_what_it_can_no_longer_tell_from_a_ban(library, videos, run):
    stock_archive(library, videos / "in/a.zip", {"x": HELD, "z": LOGO})
    for command in ("verdict explicit in/a.zip/x", "quarantine --to held", "forget in"):
        run(command)
    assert "only a scan can tell whether it is banned: in/a.zip" in run("restore")


def test_forget_lifts_bans_when_asked_and_leaves_no_hash(library, videos, run, decisions, export):
    hashes = [film(library, videos / "in/ban"), hash_of(b"held")]
    hashes += [stock_archive(library, videos / "in/a.zip", {"held": HELD})]
    film(library, videos / "copy", FOOTAGE[2:])
    other = stock(library, videos / "other")
    run("verdict explicit in other")
    assert "Lifted 3 bans" in run("forget in --lift-bans")
    assert decisions() == {"copy": PASSED, "other": BANNED}
    assert [row["sha256"] for row in export("history")] == [other]
    assert [sha256 for sha256 in hashes if sha256.encode() in library.path.read_bytes()] == []


def test_bans_on_the_items_of_real_archives(videos, tmp_path, run, decisions):
    one, two = (cv2.imencode(".png", picture(seed))[1].tobytes() for seed in (1, 2))
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as inner:
        inner.writestr("b.png", two)
    with zipfile.ZipFile(videos / "backup.zip", "w") as outer:
        outer.writestr("holiday/a.png", one)
        outer.write(tmp_path / "in.zip", "holiday/in.zip")
    (videos / "notes.txt").write_text("Some notes.")
    run("scan . --jobs 1")
    run("verdict explicit backup.zip/holiday/in.zip/b.png")
    assert list(left_out(run("verdict safe ."))) == ["backup.zip/holiday/in.zip/b.png"]
    assert decisions() == {
        "backup.zip": BANNED,
        "backup.zip/holiday/a.png": SAFE,
        "backup.zip/holiday/in.zip/b.png": BANNED,
    }
    run("forget backup.zip")
    (videos / "b.png").write_bytes(two)
    cv2.imwrite(str(videos / "copy.jpg"), picture(2))
    run("scan b.png copy.jpg --jobs 1", status=1)
    assert decisions() == {"b.png": BANNED, "copy.jpg": "block copy"}
