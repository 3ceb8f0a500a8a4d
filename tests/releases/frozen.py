"""Reading what the releases stored. Names are like "2/library.db"."""

import gzip
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from typer.testing import CliRunner

from vidfilter.cli import app

FROZEN = Path(__file__).parent


def thaw(name, folder):
    path = folder / Path(name).name
    path.write_bytes(gzip.decompress((FROZEN / f"{name}.gz").read_bytes()))
    return path


def relocate(db, folder):
    """Make a thawed library's paths lead into a folder."""
    with closing(sqlite3.connect(db)) as raw, raw:
        for table, column in (("moves", "original"), ("moves", "quarantined"), ("files", "path")):
            here = f"CAST(replace({column}, '/srv/media', ?) AS BLOB)"
            raw.execute(f"UPDATE {table} SET {column} = {here}", (os.fspath(folder),))


def frozen(name):
    return [json.loads(line) for line in (FROZEN / name).read_text().splitlines()]


def run(db, *arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--db", str(db)], catch_exceptions=False)
    assert done.exit_code != 2, done.output
    return done


def exported(db, kind="videos"):
    return list(map(json.loads, run(db, "export", kind, "--format=jsonl").stdout.splitlines()))


def answers(db):
    return {Path(one["path"]).name: (one["decision"], one["reason"]) for one in exported(db)}


def assert_extends(now, then):
    """The same records, with any new fields after the old ones."""
    assert then
    assert [list(record.items())[: len(then[0])] for record in now] == [
        list(record.items()) for record in then
    ]
