import hashlib
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from data_set_files import blue, parquet, read, red, write
from frozen import thaw
from vidfilter.errors import VidfilterError
from vidfilter.fs.hashes import Hasher
from vidfilter.library import Library
from vidfilter.operations.hash_lists import add_list

A, B, OTHER = (Hasher([data]).hashes() for data in (b"a", b"b", b"other"))
FORMS = {
    "plain": f"{A.md5}\n{B.sha1}",
    "typed": f"Known files\r\n\r\nMD5\r\n  {A.md5.upper()} \r\n# from Sam\r\n\r\n{B.sha256}\r\n",
    "old Mac": f"{A.md5}\r{B.md5}\r",
    "one line": f"{A.md5}, {B.md5}",
    "md5sum": f"{A.md5}  cache/{OTHER.md5}\n\\{B.md5} *{OTHER.md5}.jpg\n",
    "BSD": f"SHA1 ({OTHER.sha1}) = {A.sha1}\nSHA1 (b, c.jpg) = {B.sha1}\n",
    "hashdeep": "%%%% size,md5,sha256,filename\n## $ hashdeep\n"
    f"1,{A.md5},{A.sha256},a\n1,{B.md5},{B.sha256},b",
    "table": "Case 7;;\n\nName;Parent MD5;MD5 Hash\n"
    f'"a;\nb";{OTHER.md5};{A.md5}\n;;\nb;; {B.md5}\n',
    "tabs": f"name\tSHA-1\tMD5\n{OTHER.md5}\t\t{A.md5}\nb\t{B.sha1}\t\n",
    "PowerShell": f'#TYPE x\n"Algorithm","Hash","Path"\n"MD5","{A.md5}","a"\n"MD5","{B.md5}","b"',
    "our CSV": "path,sha256,verdict,copy_of\n"
    f"a,{A.sha256},,{OTHER.sha256}\nb,{B.sha256},explicit,\n"
    f"c,{OTHER.sha256},safe,\n",
    "our JSON": "\n".join(json.dumps({"path": OTHER.md5, "sha256": one.sha256}) for one in (A, B)),
    "empty file": f"{A.md5}\n{hashlib.md5().hexdigest()}\n{B.md5}\n{B.md5}\n",
}


def matched(path):
    with Library(create=True) as library:
        assert add_list(library, path, "explicit").stored.size == 2
        for hashes in (A, B, OTHER):
            library.record_hashes(hashes)
        return [library.record_of(one.sha256).reason == "list" for one in (A, B, OTHER)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_lists_as_people_and_tools_save_them(form, encoding, tmp_path):
    (path := tmp_path / "known.txt").write_bytes(FORMS[form].encode(encoding))
    assert matched(path) == [True, True, False]


def test_nsrl(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "RDS.db")) as db, db:
        db.execute("CREATE TABLE FILE (sha256, sha1, md5, file_name)")
        rows = [(one.sha256.upper(), one.sha1, one.md5, OTHER.md5) for one in (A, B, A)]
        db.executemany("INSERT INTO FILE VALUES (?, ?, ?, ?)", rows)
    assert matched(path) == [True, True, False]


def test_parquet(tmp_path):
    columns = {"sha256": [A.sha256, None, B.sha256], "copy_of": [OTHER.sha256] * 3}
    (path := tmp_path / "a.parquet").write_bytes(parquet(columns))
    assert matched(path) == [True, True, False]


@pytest.mark.parametrize(
    "data",
    [b"", b"words\n1234", b"a" * 128, b"x" * 200_000, b"PK\3\4", b"SQLite format 3\0", b"PAR1"],
    ids=len,
)
def test_what_is_no_list_is_refused_and_leaves_nothing(data, tmp_path):
    (path := tmp_path / "known.txt").write_bytes(data)
    with Library(create=True) as library:
        with pytest.raises(VidfilterError, match=r"known\.txt"):
            add_list(library, path, "safe")
        path.write_text(f"{A.md5}\n1.2E+31\n")
        assert add_list(library, path, "safe").without_hash == 1
        with pytest.raises(VidfilterError, match="there is a list named"):
            add_list(library, path, "explicit", "KNOWN")


def test_older_records_are_counted_and_match_by_sha256(tmp_path):
    with Library(thaw("2/library.db", tmp_path)) as library:
        files = [one for one in library.records() if one.sha256]
        chosen = next(one for one in files if one.reason == "score")
        (path := tmp_path / "known.txt").write_text(f"{A.md5}\n{chosen.sha256}")
        assert add_list(library, path, "explicit").lacking == len(files)
        assert library.record_at(chosen.path).reason == "list"


def test_lists_decide_before_and_after_a_scan_and_a_verdict_outranks_them(case, tmp_path):
    def answers():
        records = case.export("videos") | case.export("items")
        return {name[-5:]: (one["decision"], one["reason"]) for name, one in records.items()}

    def add(name, verdict, *contents):
        lines = (hashlib.md5(data).hexdigest() for data in contents)
        (path := tmp_path / f"{name}.txt").write_text("\n".join(lines))
        case("lists", "add", path, f"--{verdict}")

    folder = write(tmp_path / "in", {"a.jpg": red(1), "b.jpg": blue(1), "c.mp4": b"damaged"})
    with zipfile.ZipFile(folder / "d.zip", "w") as archive:
        archive.writestr("e.jpg", red(2))
    with zipfile.ZipFile(folder / "f.zip", "w") as archive:
        archive.writestr("g.jpg", red(1))
    add("known", "safe", red(1), blue(1))
    found = case.scan(folder)
    assert (found[str(folder / "a.jpg")]["keyframes"], found[str(folder / "a.jpg")]["list"]) == (
        0,
        "known",
    )

    add("programs", "safe", (folder / "d.zip").read_bytes())
    add("banned", "explicit", blue(1), b"damaged")
    safe, explicit = ("allow", "list"), ("block", "list")
    assert answers() == {"b.jpg": explicit, "c.mp4": explicit} | dict.fromkeys(
        ("a.jpg", "d.zip", "e.jpg", "f.zip", "g.jpg"), safe
    )
    case("verdict", "safe", folder / "b.jpg")
    case("verdict", "safe", folder)
    assert "on the list banned" in case.said
    case("verdict", "none", folder / "a.jpg", folder / "d.zip", folder / "f.zip")
    case("verdict", "explicit", folder / "d.zip" / "e.jpg")
    source = write(tmp_path / "set", {"1.jpg": red(1), "2.jpg": red(3)})
    case("filter", source, "--to", tmp_path / "out", "--jobs", 1)
    assert set(read(tmp_path / "out")) == {"1.jpg"}

    case("lists", "remove", "known")
    assert [line.split()[-1] for line in case("lists", "list").stdout.splitlines()[1:]] == [
        "programs",
        "banned",
    ]
    assert answers() == {
        **dict.fromkeys(("a.jpg", "f.zip", "g.jpg"), ("review", "unread")),
        **dict.fromkeys(("d.zip", "e.jpg"), ("block", "verdict")),
        "b.jpg": ("allow", "verdict"),
        "c.mp4": explicit,
    }
    found = case.scan(folder)
    assert [found[str(folder / name)]["reason"] for name in ("a.jpg", "f.zip")] == ["score"] * 2
