from vidfilter.fs import log


def test_the_log_is_private_bounded_plain_and_erasable(monkeypatch):
    monkeypatch.setattr(log, "LIMIT_BYTES", 1000)
    for number in range(100):
        log.write_log("test", f"\x1b[2J entry {number} " + "x" * 50)
    files = list(log.log_path().parent.iterdir())
    assert [path.stat().st_mode & 0o777 for path in files] == [0o600, 0o600]
    assert all(path.stat().st_size < 1200 for path in files)
    assert "\\x1b[2J entry 99" in log.log_path().read_text()
    log.clear_log()
    assert list(log.log_path().parent.iterdir()) == []


def test_a_log_that_cannot_be_written_stops_nothing():
    folder = log.log_path().parent
    folder.parent.mkdir(parents=True)
    folder.write_text("in the way")
    log.write_log("test", "entry")
    log.clear_log()
    assert folder.read_text() == "in the way"
