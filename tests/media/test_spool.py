import os

from vidfilter.media.source import InMemory
from vidfilter.media.spool import spooled


def test_few_bytes_stay_in_memory():
    assert spooled([b"a", b"b"], "name", None) == InMemory(b"ab", "name")


def test_runs_of_zeros_read_back_and_take_no_room(tmp_path):
    pieces = [b"x" * (1 << 17), zeros := bytes(1 << 22), b"y", zeros]
    path = spooled(pieces, "../name", lambda: tmp_path).path
    assert (path.parent, path.read_bytes()) == (tmp_path, b"".join(pieces))
    (probe := tmp_path / "probe").touch()
    os.truncate(probe, len(zeros))
    assert probe.stat().st_blocks or path.stat().st_blocks * 512 < len(zeros)
