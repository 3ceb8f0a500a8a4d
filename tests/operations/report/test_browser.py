from contextlib import closing

import pypdfium2
import pytest

from chromium import CHROMIUM, chromium
from report_fixtures import scanned
from vidfilter.operations.report import write_report


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_a_browser_prints_every_finding_whole(library, videos, tmp_path):
    hashes = [scanned(library, videos / f"{n} {'long' * 50}.mp4") for n in range(20)]
    note = "<script>document.body.remove()</script>"
    library.set_verdicts({hashes[0]: "explicit"}, note=note)
    write_report(library, tmp_path / "report.html")
    done = chromium(tmp_path / "report.html", f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert b"Content Security Policy" not in done.stderr  # as it would if the style were refused

    with closing(pypdfium2.PdfDocument(tmp_path / "report.pdf")) as document:
        pages = ["".join(page.get_textpage().get_text_bounded().split()) for page in document]
        kinds = [[part.type for part in page.get_objects()] for page in document]
    assert note in "".join(pages)
    assert "5Limitsofthemethod" not in pages[0]  # the style hides the menu
    assert "Endofreport" in pages[-1]
    for sha256 in hashes:
        assert sum(sha256 in page for page in pages) == 2  # in the table, and in full
    for page, parts in zip(pages, kinds, strict=True):  # no finding is parted from its pictures
        findings = sum(f"SHA-256{sha256}" in page for sha256 in hashes)
        assert parts.count(pypdfium2.raw.FPDF_PAGEOBJ_IMAGE) == 2 * findings
