"""/v1/scan and /v1/gate, their tokens and their limits."""

import io
import os
import wave
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest

import faulty_models
from archive_samples import zipped
from cli_runner import eventually, records, vidfilter
from clips import numbered_shots, write_clip
from serving import MAX_UPLOAD, TOKENS, UPLOADER, picture, sha256, status_on
from vidfilter.scan import lanes, pools
from vidfilter.scan.given import Upload
from vidfilter.service import intake
from vidfilter.workers.local import LocalPool

ODD_IDS = ["../../etc/passwd", "/etc/passwd", "..", ".", "a/b\\c", "%2F", "(no id)", "a.txt"]
ODD_IDS += ["=1+1", "\x1b[2J\0\n", "写真 1", "c:d", "http://127.0.0.1:9/a?b=c&d#e", "é" * 1024]


def silence():
    with wave.open(data := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    return data.getvalue()


@pytest.fixture
def tasks(monkeypatch):
    """The tasks that workers have been given."""
    given, submit = [], LocalPool.submit

    def note(pool, run, on_done):
        given.append(run.task)
        submit(pool, run, on_done)

    monkeypatch.setattr(LocalPool, "submit", note)
    return given


@pytest.mark.parametrize("decision", ["allow", "review", "block"])
def test_the_answer_is_the_record_that_commands_export(site, decision):
    record = site.upload(content := picture(decision), f"first-{decision}")
    assert (record["decision"], record["sha256"]) == (decision, sha256(content))
    assert record["id"] == f"first-{decision}"
    assert records(
        vidfilter("export", "videos", "--format", "jsonl", "--under", record["path"])
    ) == [record]


def test_an_upload_is_its_hash_and_its_id_and_known_bytes_are_not_decoded(site, tasks):
    one, other, since = picture(), picture(), site.mark()
    first = site.upload(one, "avatar")
    tasks.clear()
    assert site.upload(one, "avatar") == first
    assert [site.upload(one, id)["id"] for id in ("again", None, None)] == ["again", None, None]
    assert not tasks
    site.upload(other, "avatar")
    assert [(record["sha256"], record["id"]) for record in site.page(since=since)["records"]] == [
        *((sha256(one), id) for id in ("avatar", "again", None)),
        (sha256(other), "avatar"),
    ]


def test_an_id_is_only_text(site):
    content = picture()
    answers = [site.upload(content, id) for id in ODD_IDS]
    assert [(one["id"], one["note"]) for one in answers] == [(id, None) for id in ODD_IDS]
    assert sorted(site.get(f"/v1/records/{sha256(content)}").json()["ids"]) == sorted(ODD_IDS)
    assert site.post("/v1/scan", params={"id": "a" * 1025}, content=content).status_code == 400


@pytest.mark.parametrize(
    "content",
    [b"", b"words", b"/etc/passwd", silence(), zipped({"a.txt": "words"}), picture()[:40]],
    ids=["empty", "text", "path", "sound", "archive of text", "cut short"],
)
def test_what_is_no_picture_or_video_fails_and_has_one_record(site, content):
    since = site.mark()
    answers = [site.upload(content, "none") for _ in range(2)]
    assert answers[0] == answers[1]
    assert site.page(since=since)["records"] == answers[:1]
    assert [answers[0][key] for key in ("status", "decision", "reason")] == [
        *("failed", "review", "unread")
    ]


def test_videos_and_archives_are_read_whole(site, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", numbered_shots([15, 15, 15])).read_bytes()
    assert site.upload(clip)["keyframes"] == 3
    members = {f"{n}.png": picture() for n in range(12)} | {"z.png": picture("block")}
    record = site.upload(zipped(members))
    assert (record["decision"], record["items"]) == ("block", 13)


def test_the_gate_passes_only_what_is_allowed(site):
    """As pict-rs calls it: no header, a body in chunks, and any 2xx is a pass."""

    def status(content, token=TOKENS.upload):
        request = site.build_request(
            "POST", f"/v1/gate?token={token}", content=iter([content[:99], content[99:]])
        )
        del request.headers["Authorization"]
        request.headers["Content-Type"] = "image/png"
        return site.send(request).status_code

    contents = [picture(), picture("review"), picture("block"), b"words", bytes(MAX_UPLOAD + 1)]
    assert list(map(status, contents)) == [200, 403, 403, 403, 413]
    assert [status(contents[0], token) for token in ("", "other", TOKENS.moderator)] == [401] * 3
    site.judge(contents[1], "safe")
    assert status(contents[1]) == 200


def test_every_call_needs_its_token(site):
    known = site.upload(picture())["sha256"]
    open_calls, uploads = [], ["/v1/scan", "/v1/gate", "/v1/moderations", "/v1/detect-images"]
    for template, methods in site.get("/openapi.json").json()["paths"].items():
        path, (method,) = template.format(sha256=known, n=0), methods

        def status(header, query="", method=method, path=path):
            return site.request(method, path + query, headers={"Authorization": header}).status_code

        if status("") != 401:
            open_calls.append(path)
            continue
        for wrong in "Bearer", "Bearer other", f"Basic {TOKENS.moderator}", b"Bearer \xe9":
            assert status(wrong) == 401
        assert status("", f"?token={TOKENS.moderator}") == 401
        assert (status("", f"?token={TOKENS.upload}") == 401) == (path != "/v1/gate")
        assert path in uploads or status(UPLOADER["Authorization"]) == 403
    assert open_calls == ["/healthz"]


def test_a_form_is_refused_since_its_hash_would_not_be_the_files(site):
    answer = site.post("/v1/scan", files={"file": picture()})
    assert answer.status_code == 415 and "--data-binary" in answer.json()["error"]["message"]


def test_too_large_a_body_is_refused_unread(site):
    with site.stalled(MAX_UPLOAD + 1) as connection:
        assert status_on(connection) == 413
    assert site.upload(picture().ljust(MAX_UPLOAD, b"\0"))["decision"] == "allow"


def test_past_the_queue_it_refuses_and_large_uploads_leave_room_for_small(site, monkeypatch):
    monkeypatch.setattr(intake, "MOST_UPLOADS", 3)
    monkeypatch.setattr(intake, "_MOST_LARGE", 2)
    with ExitStack() as connections:
        for _ in range(2):
            connections.enter_context(site.stalled(MAX_UPLOAD))
        site.wait_for_open(2)
        assert status_on(connections.enter_context(site.stalled(MAX_UPLOAD))) == 503
        assert site.upload(picture())["decision"] == "allow"
        connections.enter_context(site.stalled(9))
        site.wait_for_open(3)
        answer = site.post("/v1/gate", content=picture())
        assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1")
    site.wait_for_open(0)
    assert site.upload(picture().ljust(MAX_UPLOAD, b"\0"))["decision"] == "allow"


def test_a_body_is_private_and_gone_after_its_answer_or_a_broken_or_silent_connection(
    site, temporary, monkeypatch
):
    content, since = picture() + os.urandom(6 << 20), site.mark()
    with site.stalled(len(content), content[:-9]):
        (body,) = eventually(lambda: list(temporary.glob("*/*")))
        assert os.name == "nt" or body.parent.stat().st_mode & 0o077 == 0
    eventually(lambda: not list(temporary.iterdir()))
    monkeypatch.setattr(intake, "_SILENCE_S", 0.5)
    with site.stalled(len(content), content[:-9]) as connection:
        assert status_on(connection) == 408
    assert not list(temporary.iterdir())
    assert not site.page(since=since)["records"]
    assert site.upload(content)["sha256"] == sha256(content)
    assert not list(temporary.glob("*/*"))


def test_without_a_temporary_folder_a_large_body_is_refused(site, temporary):
    temporary.rmdir()
    assert site.post("/v1/gate", content=bytes(5 << 20)).status_code == 503


def test_a_whole_upload_is_recorded_though_its_sender_hangs_up(site):
    with site.stalled(len(content := picture()), content):
        eventually(lambda: site.get(f"/v1/records/{sha256(content)}").is_success)
    site.wait_for_open(0)


def test_a_crashing_file_fails_alone(site):
    contents = [picture(), picture(height=faulty_models.CRASH), picture(), picture("block")]
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(site.upload, contents))
    assert [one["decision"] for one in answers] == ["allow", "review", "allow", "block"]
    assert "crashed" in answers[1]["message"]


def test_a_photo_and_a_clip_do_not_wait_for_work_that_proves_slow(
    site, tmp_path, monkeypatch, tasks
):
    """The film is small, and never ends."""
    film = write_clip(tmp_path / "a.mp4", numbered_shots([9], 1, 320, faulty_models.HANG))
    clip = write_clip(tmp_path / "b.mp4", numbered_shots([9], 2))
    in_use = [lanes.PICTURES, lanes.CLIPS._replace(trial_s=0.0, most_s=0.0), lanes.FILMS]
    monkeypatch.setattr(pools, "FOR_UPLOADS", in_use)
    site.scanner.close()
    try:
        hanging = site.scanner.submit(Upload([film.read_bytes()]))
        eventually(lambda: any(getattr(task, "lane", None) == lanes.FILMS for task in tasks))
        in_use[1] = lanes.CLIPS
        assert {site.upload(one)["status"] for one in (picture(), clip.read_bytes())} == {"ok"}
        assert not hanging.done()
        assert len({worker.nice() for worker in psutil.Process().children()}) > 1
    finally:
        site.scanner.close()


def test_work_stays_in_its_lane_while_it_is_on_course(monkeypatch):
    clock = iter([0, 0.9, 2, 4.9, 5.1])
    monkeypatch.setattr(lanes, "time", SimpleNamespace(process_time=lambda: next(clock)))
    checkpoint = lanes.Lane(trial_s=1, most_s=10).timed(lambda fraction: None)
    for fraction in None, 0.5, None:
        checkpoint(fraction)
    with pytest.raises(lanes.TooSlow):
        checkpoint(0.5)
