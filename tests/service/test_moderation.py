"""The queue, keyframes and verdicts over HTTP, and uploads in the commands."""

import csv
import io

import cv2
import numpy as np
import pytest
from PIL import Image

from archive_samples import zipped
from cli_runner import records, vidfilter
from picture_files import encoded, shows
from serving import picture, pixels, sha256


def decisions(page):
    return {record["id"]: (record["decision"], record["reason"]) for record in page["records"]}


def test_a_ban_reaches_earlier_and_later_copies_and_names_them(site):
    original = encoded("PNG", rgb := pixels())
    for id, content in {
        "original": original,
        "twin": original,
        "smaller": encoded("JPEG", cv2.resize(rgb, (240, 180))),
        "archive": zipped({"a.png": original, "b.png": picture()}),
        "other": picture(),
    }.items():
        site.upload(content, id)
    since = site.mark()
    answer = site.judge(original, "explicit", by="Ann", note="Ticket 7")
    banned = dict.fromkeys(["original", "twin", "archive"], ("block", "verdict"))
    assert decisions(answer) == banned | {"smaller": ("block", "copy")}
    assert set(answer["ids"]) == {*banned, "smaller"}
    assert site.page(since=since)["records"] == answer["records"]
    later = site.upload(encoded("WEBP", rgb[:, ::-1]), "later")
    assert (later["decision"], later["copy_of"]) == ("block", sha256(original))
    entry = records(vidfilter("export", "history", "--format", "jsonl"))[-1]
    assert (entry["by"], entry["note"], entry["sha256"]) == ("Ann", "Ticket 7", sha256(original))

    lifted = site.judge(original, "none")
    assert set(decisions(lifted).values()) == {("allow", "score")}
    assert (set(lifted["ids"]), lifted["ended_bans"]) == ({*answer["ids"], "later"}, ["Ann"])


def test_safe_on_an_archive_spares_a_ban_in_it(site):
    site.upload(archive := zipped({"bad.png": (bad := picture()), "a.png": picture("review")}))
    site.judge(bad, "explicit")
    assert list(site.judge(archive, "safe")["left_out"].values()) == ["it is banned"]
    assert site.upload(archive)["decision"] == "block"


def test_what_failed_can_be_judged(site):
    site.upload(content := b"no picture, but harmless", "harmless")
    assert "picture" in site.get(f"/v1/records/{sha256(content)}").json()["message"]
    assert decisions(site.judge(content, "safe")) == {"harmless": ("allow", "verdict")}
    assert site.post("/v1/gate", content=content).status_code == 200


def test_pages_miss_nothing_even_where_one_verdict_changed_many(site):
    content, ids = picture("review"), [f"page-{n}" for n in range(7)]
    start = site.mark()
    for id in ids:
        site.upload(content, id)
    site.upload(picture(), "fine")
    assert list(decisions(site.page(since=start, decision="review"))) == ids
    assert len(site.page(since=start, decision="block,allow")["records"]) == 1
    assert site.page(since="2001-02-03") == site.page(since="0001-01-01T00:00+05:00") == site.page()
    since, seen = site.mark(), []
    site.judge(content, "safe")
    while (page := site.page(since=since, limit=3, decision=""))["records"]:
        seen.append(list(decisions(page)))
        since = page["next"]
        assert since == page["records"][-1]["changed_at"]
    assert (sorted(sum(seen, [])), list(map(len, seen))) == (ids, [3, 3, 1])  # noqa: RUF017
    assert page["next"] == since
    assert not site.page(since=start, decision="review")["records"]


@pytest.mark.parametrize(
    "query", ["decision=held", "since=yesterday", "since=2026", "limit=0", "limit=x"]
)
def test_a_bad_question_names_its_cause(site, query):
    answer = site.get(f"/v1/records?{query}")
    assert answer.status_code == 400
    assert query.partition("=")[0] in answer.json()["error"]["message"]


def test_a_bad_verdict_changes_nothing(site):
    path = f"/v1/verdicts/{site.upload(picture())['sha256']}"
    since = site.mark()
    for body in b"", b"{}", b'{"verdict": "porn"}', b'{"verdict": "explicit", "bye": "Ann"}':
        assert site.put(path, content=body).status_code == 400
    assert site.put(path, content=bytes(1 << 17)).status_code == 413
    assert site.put(f"/v1/verdicts/{'0' * 64}", json={"verdict": "safe"}).status_code == 404
    assert not site.page(since=since)["records"]


def test_keyframes_are_blurred_unless_asked_for(site):
    first, second = pixels(), pixels()
    archive = zipped({"a.png": encoded("PNG", first), "b.png": encoded("PNG", second)})
    path = f"/v1/records/{site.upload(archive, 'album')['sha256'].upper()}"
    record = site.get(path).json()
    assert (record["ids"], [one["item"] for one in record["keyframes"]]) == (
        ["album"],
        ["a.png", "b.png"],
    )

    def fetched(url):
        answer = site.get(url)
        assert answer.headers["Cache-Control"] == "no-store"
        return np.asarray(Image.open(io.BytesIO(answer.content)))

    for url in record["keyframes"][1]["url"], f"{path}/keyframes/1.jpg":
        assert shows(fetched(f"{url}?clear=1"), second, within=5)
        blurred = fetched(url)
        assert blurred.shape == second.shape and blurred.std() < second.std() / 2
    assert site.get(f"{path}/keyframes/2.jpg").status_code == 404
    assert site.get(f"/v1/records/{record['keyframes'][0]['sha256']}").json()["ids"] == ["album"]


def test_commands_take_an_id_and_their_verdicts_show_over_http(site):
    site.upload(picture(), id := "https://example.org//a/../1.png")
    since = site.mark()
    assert vidfilter("verdict", "explicit", id).returncode == 0
    assert decisions(site.page(since=since)) == {id: ("block", "verdict")}
    assert vidfilter("undo").returncode == vidfilter("forget", id).returncode == 0
    assert not site.page(since=since)["records"]


def test_an_id_never_redirects_a_verdict(site, tmp_path):
    (folder := tmp_path / "2024").mkdir()
    (folder / "a.png").write_bytes(picture())
    vidfilter("scan", folder)
    meant = site.upload(picture(), "reused")
    for id in "reused", "2024", meant["sha256"]:
        site.upload(picture(), id)
    since = site.mark()
    for id in "reused", "2024":
        done = vidfilter("verdict", "explicit", id, cwd=tmp_path)
        assert done.returncode == 2 and "several" in done.stderr
    for target in meant["sha256"], meant["path"]:
        assert vidfilter("verdict", "explicit", target).returncode == 0
    assert [one["path"] for one in site.page(since=since)["records"]] == [meant["path"]]
    assert "Judged 1 file" in vidfilter("verdict", "safe", "2024/.", cwd=tmp_path).stderr


def test_commands_take_no_upload_for_a_file_in_the_current_folder(site, tmp_path):
    (folder := tmp_path / "here").mkdir()
    record = site.upload(content := picture("block"), "=kept")
    (folder / "a.png").write_bytes(content)

    def run(*words):
        return vidfilter(*words, cwd=folder)

    run("scan", ".")
    assert len(records(run("export", "videos", "--under", ".", "--format", "jsonl"))) == 1
    assert "'=kept" in [
        row["id"] for row in csv.DictReader(io.StringIO(run("export", "videos").stdout))
    ]
    collected = run("collect", "--to", tmp_path / "copies", "--decision", "block")
    assert collected.returncode == 3 and "file is not kept" in collected.stderr
    assert run("report", "-o", tmp_path / "a.html").returncode == 0
    assert "kept no file" in (tmp_path / "a.html").read_text(encoding="utf-8")
    moved = run("quarantine", "--to", tmp_path / "held")
    assert moved.returncode == 0 and "Moved 1 file" in moved.stderr
    assert run("restore").returncode == run("forget", "./").returncode == 0
    assert site.get(f"/v1/records/{record['sha256']}").json()["ids"] == ["=kept"]


def test_a_spot_check_draws_uploads(site):
    for number in range(3):
        site.upload(picture(), f"drawn-{number}")
    drawn = vidfilter("calibrate", "--spot-check", 3).stdout.splitlines()
    assert len(drawn) == 3 and any(line.startswith("upload:") for line in drawn)
    assert vidfilter("verdict", "safe", *drawn).returncode == 0
