"""The manual's commands and examples run, its links resolve, and its reference is current."""

import argparse
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
import typer

from manual_stand_ins import PYTHON_PRELUDE, write_stand_ins
from vidfilter.cli import app

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "examples/README.md", ROOT / "models/README.md"]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

# A command with one of these words is parsed, and not run as it stands.
ONLY_PARSED = {
    "vidfilter-gui": "needs a display",
    "--watch": "never ends",
    "serve": "never ends; tests/service runs the guide's calls",
    "--scheduler": "needs a cluster",
    "s3://bucket/raw/00000.tar": "needs a bucket",
    "Basketball": "needs the public data sets, from the network",
}
AFTERWARDS = {"data-sets.md": "assert len(clean_frame) == len(clean_rows) == 1 < len(rows)"}

runs_commands = pytest.mark.skipif(
    sys.platform == "win32",
    reason="Windows ignores XDG_CACHE_HOME, so `forget` would delete the user's own cache and log",
)


def name(page):
    return page.relative_to(ROOT).as_posix()


def read(page):
    return page.read_text(encoding="utf-8")


def python_examples(page):
    return [code for language, code in FENCE.findall(read(page)) if language == "python"]


def shell_commands(page):
    """The words of each `export` and vidfilter command, and the exit code in its comment."""
    for language, code in FENCE.findall(read(page)):
        for line in code.replace("\\\n", " ").splitlines() if language != "python" else ():
            stated = re.search(r"#.*\bexits (\d+)", line)
            for command in line.split(" && "):
                is_synopsis = " [" in command
                if (
                    re.match(r"\s*(export|vidfilter|vidfilter-gui)( |$)", command)
                    and not is_synopsis
                ):
                    command = re.split(r" [|>] ", command)[0]
                    yield shlex.split(command, comments=True), int(stated[1]) if stated else 0


def python(*arguments, folder):
    path = os.pathsep.join([str(TESTS), *filter(None, sys.path)])
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run(words, folder, exit_code=0, program="vidfilter"):
    done = python("-m", program, *words[1:], folder=folder)
    assert done.returncode == exit_code, f"{shlex.join(words)}\n{done.stderr}"


def parse(words):
    """Raises if the program would refuse these options."""
    if words[0] == "vidfilter":
        typer.main.get_command(app).commands[words[1]].make_context(words[1], words[2:])
        return
    from vidfilter_gui.app import main

    class Parsed(Exception):
        pass

    def parse_and_stop(parser, original=argparse.ArgumentParser.parse_args):
        original(parser, words[1:])
        raise Parsed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed):
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        main()


def stand_in_for(words, scanned, folder):
    """Leave in the library what a command that is only parsed would have left for later ones."""
    if "--watch" in words:
        run([word for word in words if word != "--watch"], folder)
    elif words == ["vidfilter-gui"] and scanned and (scanned.suffix or (scanned / "bad").is_dir()):
        run(["vidfilter", "verdict", "explicit", str(scanned / "bad")], folder)
        run(["vidfilter", "verdict", "safe", str(scanned / "holiday")], folder)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, examples):
    root = tmp_path_factory.mktemp("stand_ins")
    write_stand_ins(root, examples)
    return root


@pytest.fixture
def folder(stand_ins, tmp_path):
    return shutil.copytree(stand_ins, tmp_path / "reader")


@runs_commands
@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in MANUAL if any(shell_commands(page))], ids=name)
def test_the_commands_of_a_page_run_in_order(page, folder, monkeypatch):
    scanned, program = None, "vidfilter"
    for words, exit_code in shell_commands(page):
        if words[0] == "export":
            monkeypatch.setenv(*words[1].split("=", 1))
        elif ONLY_PARSED.keys() & words:
            parse(words)
            stand_in_for(words, scanned, folder)
        else:
            if words[1] == "embed":
                program = "stand_in_embedder"
            run(words, folder, exit_code, program)
        if words[1:2] == ["scan"]:
            scanned = folder / words[2]


@runs_commands
@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in MANUAL if python_examples(page)], ids=name)
def test_the_python_examples_of_a_page_run_in_order(page, folder):
    code = [PYTHON_PRELUDE, *python_examples(page), AFTERWARDS.get(page.name, "")]
    done = python("-c", "\n".join(code), folder=folder)
    assert done.returncode == 0, done.stderr


def anchors(page):
    """As GitHub makes them."""
    found = []
    for heading in re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE):
        found.append(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-"))
    return {*found, *(f"{one}-{n}" for one in found for n in range(1, found.count(one)))}


def test_every_relative_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCE.sub("", read(page))):
            file, _, anchor = unquote(link).partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name(page)}: {link}")
    assert not broken


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_commands.py"))
    assert read(script["PAGE"]) == script["page"](), "run `python docs/make_commands.py`"
