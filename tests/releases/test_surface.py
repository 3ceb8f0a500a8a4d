"""The commands, flags and Python names that each release's manual showed are still offered."""

import json

import pytest

from frozen import FROZEN, frozen
from surface import public_surface

RESULT = "vidfilter.VideoResult"


@pytest.mark.parametrize("release", ["1", "2"])
def test_every_flag_and_name_is_still_offered(release):
    then, now = json.loads((FROZEN / release / "surface.json").read_text()), public_surface()
    for command, flags in then["flags"].items():
        assert set(flags) <= set(now["flags"][command]), command
    # Of a result, the manual shows only the fields of its record.
    for field in (*frozen(f"{release}/videos.jsonl")[0], "item"):
        assert f"{RESULT}.{field}" in now["names"]
    for name, parameters in then["names"].items():
        if not name.startswith(RESULT):
            positional = [one for one in parameters if not one.startswith("*")]
            assert now["names"][name][: len(positional)] == positional, name
            added = set(now["names"][name]) - set(parameters)
            assert set(parameters) <= set(now["names"][name]), name
            assert all("=" in one for one in added), name
