import os

from vidfilter.media.containers.destination import Allowance, Destination


def test_runs_of_zeros_read_back_and_take_no_room(tmp_path):
    members, zeros = [], bytes(1 << 22)
    with Destination(tmp_path, Allowance.for_file(0), members.append).member("a") as file:
        for piece in (b"x" * (1 << 17), zeros, b"y", zeros):
            file.write(piece)
            file.flush()
        file.seek(0)
        file.write(bytes(1 << 17))
    (member,) = members
    assert member.file.read_bytes() == bytes(1 << 17) + zeros + b"y" + zeros
    (probe := tmp_path / "probe").touch()
    os.truncate(probe, len(zeros))
    assert probe.stat().st_blocks or member.file.stat().st_blocks * 512 < len(zeros)
