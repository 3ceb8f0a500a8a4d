"""SQLite notices damage to its own structure, but not to the values inside it."""

import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from library_fixtures import signatures, stock
from vidfilter.cli import app
from vidfilter.library import Library
from vidfilter.scorers.model_file import write_model
from vidfilter.scorers.svm import SvmModel

EXPORT, SCAN, RESCORE = "export frames", "scan .", "rescore --model svm.npz"


@pytest.mark.parametrize(
    ("damage", "commands"),
    [
        ("UPDATE scores SET scores = x'00'", [EXPORT, SCAN, "quarantine --to held"]),
        ("UPDATE scores SET scores = substr(scores, 1, 8)", [EXPORT, SCAN]),
        ("DELETE FROM scores", [EXPORT, SCAN]),
        ("DELETE FROM keyframes WHERE id = 1", [EXPORT, SCAN]),
        ("DELETE FROM readings", [EXPORT]),
        ("DELETE FROM models", [EXPORT]),
        ("UPDATE keyframes SET start_s = 'x'", [EXPORT, SCAN]),
        ("UPDATE readings SET status = 'oj'", [EXPORT, SCAN]),
        ("UPDATE models SET threshold = 'x'", [EXPORT, SCAN]),
        ("UPDATE readings SET by_score = 'x'", [EXPORT]),
        ("UPDATE files SET decision = 'x'", [EXPORT, "quarantine --to held"]),
        ("UPDATE readings SET duration_s = 'x'", [EXPORT, SCAN]),
        ("UPDATE keyframes SET shot = x'41'", [EXPORT]),
        ("UPDATE keyframes SET frame = x'41'", [EXPORT]),
        ("UPDATE readings SET frames = x'41'", [EXPORT]),
        ("UPDATE readings SET message = x'41'", [EXPORT]),
        ("UPDATE models SET name = x'41'", [EXPORT, SCAN]),
        ("INSERT INTO settings VALUES ('embed', 'x')", [SCAN]),
        ("UPDATE rule SET vote = 5", [EXPORT, RESCORE, SCAN]),
        ("INSERT INTO moves VALUES (1, '/a', '/b', '', '/', x'41', '/')", ["forget .", "restore"]),
        ("UPDATE signatures SET vector = x'0000'", [RESCORE]),
        ("UPDATE OR IGNORE files SET path = 5", [EXPORT, "verdict safe .", "forget ."]),
        ("UPDATE model_contents SET content = 'x'", [SCAN]),
    ],
)
def test_a_damaged_value_gives_a_clear_error(tmp_path, monkeypatch, damage, commands):
    monkeypatch.chdir(tmp_path)
    write_model(SvmModel.on_signatures(signatures(1, 0), [1]), tmp_path / "svm.npz")
    with Library(create=True) as library:
        library.set_verdicts({stock(library, tmp_path / "a.mp4"): "explicit"})
        stock(library, tmp_path / "b.mp4")
    with closing(sqlite3.connect(library.path)) as db, db:
        db.execute(damage)
    for command in commands:
        done = CliRunner().invoke(app, command, catch_exceptions=False)
        assert (done.exit_code, "it is damaged" in done.output) == (2, True), command
