import shutil

from cli_runner import vidfilter
from clips import numbered_shots, write_clip
from report_fixtures import Page
from vidfilter.fs.files import Stamp, hash_file
from vidfilter.operations import quarantine
from vidfilter.operations.collecting import collect
from vidfilter.operations.report import write_report


def test_a_copy_is_reported_collected_and_quarantined(library, videos, tmp_path):
    original, copy = videos / "secret" / "original.mp4", videos / "case" / "copy.mp4"
    for path, quality in ((original, 20), (copy, 26)):
        path.parent.mkdir(parents=True)
        write_clip(path, numbered_shots([50, 50, 50]), crf=quality)
    assert vidfilter("scan", videos, "--jobs", 1).returncode == 0
    library.set_verdicts({hash_file(original): "explicit"})

    write_report(library, tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert f"Same footage {copy} (finding 2) Within 0:00" in text["explicit"]
    assert "copy.mp4 Suspected copy, not confirmed" in text["copy"]
    assert f"of what a person judged explicit in {original} (finding 1)" in text["copy"]
    assert str(videos) in text["scanned"] and "--max-shot 5" in text["scanned"]

    write_report(library, tmp_path / "report.html", under=[copy.parent])
    page = Page(tmp_path / "report.html")
    assert f"does not cover, with the SHA-256 {hash_file(original)}" in page.text["copy"]
    assert "secret" not in page.source

    collected = collect(library, tmp_path / "out", ["block"]).files
    assert [file.source for file in collected] == [copy, original]
    assert [move.source for move in quarantine.plan(library, tmp_path / "held")] == [copy, original]

    twin = shutil.copy(copy, videos / "twin.mp4")
    library.record_file(twin, Stamp.of(twin), hash_file(twin))
    write_report(library, tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text["explicit"]
    assert f"{copy} (finding 2)" in text and f"{twin} (finding 3)" in text
