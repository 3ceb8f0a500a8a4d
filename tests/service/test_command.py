"""`vidfilter serve` as an operator runs it."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import httpx
import psutil
import pytest
import typer

from cli_runner import eventually, has_ended, records, vidfilter
from serving import TOKENS, as_command, picture, sha256, status_on
from vidfilter.cli.common import parse_age
from vidfilter.cli.serve import parse_size
from vidfilter.errors import VidfilterError
from vidfilter.fs.log import log_path
from vidfilter.library import Library
from vidfilter.service.tokens import NAMES, load_tokens

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "guide.md"
unix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a shell")


@unix
def test_the_guides_calls_work_and_no_token_is_shown_or_logged(tmp_path, examples, monkeypatch):
    monkeypatch.setenv("VIDFILTER_DB", str(tmp_path / "site.db"))
    shutil.copy(examples / "clips" / "cat.mp4", tmp_path / "clip.mp4")
    with as_command(env=dict.fromkeys(NAMES, ""), until="Listening") as site:
        assert "http://127.0.0.1:" in site.said
        tokens = re.findall("=(.*)", (file := tmp_path / "site.db-tokens").read_text())
        assert len(set(tokens)) == 2 and file.stat().st_mode & 0o077 == 0
        assert site.get("/healthz").status_code == 503
        assert site.post(f"/v1/gate?token={tokens[0]}", content=picture()).status_code == 200
        eventually(lambda: site.get("/healthz").status_code == 200)
        if shutil.which("curl"):
            script = re.search(r"(\. \./site.*?)```", GUIDE.read_text("utf-8"), re.S)[1]
            script = script.replace("8484", str(site.port)).replace("curl", "curl -f --noproxy '*'")
            done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True)
            assert done.returncode == 0 and b'"id": "4711"' in done.stdout
        site.process.terminate()
        said = site.said + "".join(site.process.communicate())
    said += log_path().read_text() if log_path().exists() else ""
    assert site.process.returncode == 0 and "Traceback" not in said
    assert not any(token in said for token in tokens)


@unix
def test_sigterm_finishes_what_was_accepted():
    content = picture()
    with as_command() as site, site.stalled(len(content), content[:99]) as connection:
        site.wait_for_open(1)
        workers = psutil.Process(site.process.pid).children()
        site.process.terminate()

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", site.port))

        eventually(is_closed)
        connection.sendall(content[99:])
        assert (status_on(connection), site.process.wait()) == (200, 0)
    assert all(map(has_ended, workers))
    (record,) = records(vidfilter("export", "videos", "--format", "jsonl"))
    assert (record["sha256"], record["status"]) == (sha256(content), "ok")


@unix
def test_a_second_ctrl_c_drops_the_open_calls_quietly(temporary):
    with as_command() as site, site.stalled(9 << 20, os.urandom(6 << 20)):
        eventually(lambda: list(temporary.glob("*/*")))
        site.process.send_signal(signal.SIGINT)
        assert "Finishing" in site.process.stderr.readline()
        site.process.send_signal(signal.SIGINT)
        assert "Traceback" not in site.process.communicate(timeout=20)[1]
        assert site.process.returncode == -signal.SIGINT
    eventually(lambda: not list(temporary.iterdir()))


@unix
def test_a_kill_under_load_loses_no_confirmed_answer_and_leaves_no_body(temporary):
    confirmed = []

    def client():
        with suppress(httpx.TransportError):
            while True:
                site.upload(content := picture(), "load")
                site.judge(content, "explicit")
                confirmed.append(sha256(content))

    with as_command() as site, site.stalled(9 << 20, os.urandom(6 << 20)):
        with ThreadPoolExecutor(6) as threads:
            clients = [threads.submit(client) for _ in range(6)]
            try:
                eventually(lambda: len(confirmed) > 30 or any(one.done() for one in clients))
                assert list(temporary.glob("*/*"))
                children = psutil.Process(site.process.pid).children()
            finally:
                site.process.send_signal(signal.SIGKILL)
        assert [one.result() for one in clients] and len(confirmed) > 30
    eventually(lambda: all(map(has_ended, children)) and not list(temporary.iterdir()))
    stored = records(vidfilter("export", "videos", "--verdict", "explicit", "--format", "jsonl"))
    assert set(confirmed) <= {record["sha256"] for record in stored}
    assert vidfilter("doctor", "--db", os.environ["VIDFILTER_DB"]).returncode == 0


def test_it_follows_the_librarys_rule_never_sets_it_and_erases_what_is_old():
    with as_command("--threshold", 0, "--keep", "3s") as site:
        site.upload(judged := picture(), "judged")
        site.judge(judged, "explicit")
        assert site.upload(picture(), "old")["decision"] == "block"
        vidfilter("rescore", "--threshold", 0.9)
        assert site.upload(picture())["decision"] == "allow"
        (empty := Path(os.environ["XDG_DATA_HOME"], "empty")).mkdir(parents=True)
        vidfilter("scan", empty, "--parts", "FACE_MALE")
        assert site.upload(picture())["model"] == "starter:FACE_MALE"
        assert "sent again" in vidfilter("rescore", "--threshold", 0.9).stderr
        eventually(lambda: [one["id"] for one in site.page()["records"]] == ["judged"])
        assert site.metric('vidfilter_uploads_total{decision="block"}') == 2
        assert site.metric('vidfilter_records{decision="block"}') == 1
        taken = vidfilter("serve", "--port", site.port)
        assert taken.returncode == 2 and "cannot listen" in taken.stderr
    refused = vidfilter("serve", "--port", 0, "--threshold", 0)
    assert refused.returncode == 2 and "never changes" in refused.stderr


def test_workers_that_cannot_start_end_it(tmp_path):
    Library(create=True).close()
    (tmp_path / "onnxruntime.py").write_text("raise ImportError('no libonnx')")
    done = vidfilter("serve", "--port", 0, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 2 and "no libonnx" in done.stderr


def test_without_the_extra_it_says_how_to_get_it(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['uvicorn'] = None")
    done = vidfilter("serve", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 2 and '".[serve]"' in done.stderr


@pytest.fixture
def no_tokens(monkeypatch):
    for name in NAMES:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    "text",
    [
        "{0}=a\n{1}=b\n",
        "\ufeff{0}=a\r\n\r\n{1}=b",
        "# ours\nexport {0}='a'\n  {1} = \"b\" # and a comment\n#{0}=old",
    ],
)
def test_the_tokens_file_is_read_as_people_edit_it(no_tokens, tmp_path, text):
    (file := tmp_path / "a.db-tokens").write_bytes(content := text.format(*NAMES).encode())
    assert load_tokens(tmp_path / "a.db") == ("a", "b", file)
    assert file.read_bytes() == content


@pytest.mark.parametrize("value", ['"my long phrase"', "$(cat /run/secret)", "a#b c"])
def test_a_stored_token_is_never_cut_short(no_tokens, tmp_path, value):
    (tmp_path / "a.db-tokens").write_text(f"{NAMES[1]}={value}")
    with pytest.raises(VidfilterError, match="may hold only"):
        load_tokens(tmp_path / "a.db")


def test_tokens_are_made_once_and_the_environment_comes_first(no_tokens, tmp_path, monkeypatch):
    (tmp_path / "a.db-tokens").write_text(f"{NAMES[1]}=b")
    made = load_tokens(tmp_path / "a.db")
    assert made.moderator == "b" and len(made.upload) >= 32
    monkeypatch.setenv(NAMES[1], TOKENS.moderator)
    assert load_tokens(tmp_path / "a.db") == made._replace(moderator=TOKENS.moderator)
    for token, cause in (TOKENS.moderator, "differ"), ("geheimnüs", "ASCII"):
        monkeypatch.setenv(NAMES[0], token)
        with pytest.raises(VidfilterError, match=cause):
            load_tokens(tmp_path / "a.db")


def test_ages_and_sizes_as_people_type_them():
    for text in "30d", "30 days", " 30D", "720h", "43200min", "30.0 day":
        assert parse_age(text) == timedelta(30)
    assert parse_age("999999999y") > timedelta(100_000)
    for text in "2GB", "2 gb", "2G", "2000MB", "2000000000":
        assert parse_size(text) == 2_000_000_000
    assert parse_size("1.5MiB") == 1_572_864
    wrong = {parse_age: ["30", "6m", "6 months", "-1d", "d", ""], parse_size: ["0", "GB", "2,5GB"]}
    for parse, texts in wrong.items():
        for text in texts:
            with pytest.raises(typer.BadParameter, match="write it as"):
                parse(text)
