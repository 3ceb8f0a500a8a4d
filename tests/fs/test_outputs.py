import json
import os
import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

from library_fixtures import stock
from vidfilter.checkpoint import watched_by
from vidfilter.cli import app
from vidfilter.errors import VidfilterError
from vidfilter.evaluation.plots import check_plot_files
from vidfilter.library import Library
from vidfilter.operations.export import export_to_file
from vidfilter.scorers.model_file import read_model, write_model

RELEASED = Path(__file__).parent.parent / "releases" / "1"
EXPORTS = [f"{k}.{f}" for k in ("videos", "frames", "segments") for f in ("csv", "jsonl")]


@pytest.fixture
def library(tmp_path):
    with Library(create=True) as opened:
        stock(opened, tmp_path / "videos" / "a.mp4")
        yield opened


@pytest.mark.parametrize("kind", ["export", "model", "plot"])
def test_only_a_file_of_the_same_kind_is_replaced(library, tmp_path, examples, kind):
    model, target = read_model(RELEASED / "cats.npz"), tmp_path / "confusion.png"
    write = {
        "export": lambda: export_to_file(library, target, "videos"),
        "model": lambda: write_model(model, target),
        "plot": lambda: check_plot_files(tmp_path),
    }[kind]
    Library(tmp_path / "other.db", create=True).close()
    Figure(figsize=(1, 1)).savefig(target)
    files = [
        *(("export", (RELEASED / name).read_bytes()) for name in EXPORTS),
        ("model", (RELEASED / "cats.npz").read_bytes()),
        ("plot", target.read_bytes()),
        (kind, b""),
        ("library", (tmp_path / "other.db").read_bytes()),
        ("video", (examples / "clips" / "cat.mp4").read_bytes()),
        ("picture", (examples.parent / "docs" / "review.png").read_bytes()),
        ("arrays", (examples.parent / "models" / "codebook.npz").read_bytes()),
        *(("notes", text) for text in (b"\n", b"path\n", b'{"path": 1}', b'{"a":' * 9999, b"[]")),
        ("an export with notes", b"path,start_s,end_s,peak,my notes\n"),
    ]
    for its_kind, content in files:
        target.write_bytes(content)
        if its_kind == kind:
            write()
        else:
            with pytest.raises(VidfilterError, match="will not replace"):
                write()
            assert target.read_bytes() == content
    assert not list(tmp_path.glob(".vidfilter-*"))


@pytest.mark.parametrize("ending", ["-wal", "-shm", "-journal", "-lock"])
def test_the_files_beside_a_library_are_refused_though_absent(library, tmp_path, ending):
    Library(tmp_path / "other.db", create=True).close()
    for database in (library.path, tmp_path / "other.db"):
        with pytest.raises(VidfilterError, match="belongs to"):
            export_to_file(library, Path(f"{database}{ending}"), "videos")
    assert export_to_file(library, tmp_path / f"brick{ending}", "videos") == 1


def test_a_file_that_appears_during_the_export_stays(library, tmp_path):
    target = tmp_path / "out.csv"
    appear = watched_by(lambda fraction: target.write_text("notes"))
    with pytest.raises(VidfilterError, match="will not replace"), appear:
        export_to_file(library, target, "videos")
    assert target.read_text() == "notes"


@pytest.mark.parametrize("name", ["x.json", "x.JSONL", "x.ndjson"])
def test_the_name_chooses_the_format(library, tmp_path, name):
    for _ in range(2):
        done = CliRunner().invoke(app, ["export", "videos", "-o", str(tmp_path / name)])
        assert done.exit_code == 0
        assert json.loads((tmp_path / name).read_text())["label"] == "flagged"


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
def test_streams_are_appended_to(library, tmp_path):
    reader, writer = os.pipe()
    with open(reader, "rb") as pipe, open(writer, "wb"):  # noqa: PTH123
        export_to_file(library, Path(f"/dev/fd/{writer}"), "videos")
        assert pipe.read(5) == b"path,"
    shutil.copy(__file__, tmp_path / "log")
    with (tmp_path / "log").open("a") as log:
        export_to_file(library, Path(f"/dev/fd/{log.fileno()}"), "videos")
    assert (tmp_path / "log").read_text().startswith(Path(__file__).read_text() + "path,")
    assert export_to_file(library, Path(os.devnull), "videos") == 1
