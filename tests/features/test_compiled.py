import os
import subprocess
import sys

import pytest

PROGRAM = """
import numba
from vidfilter.features.compiled import compiled

@compiled
def ours(x):
    return x + 1

@numba.njit(cache=True)
def theirs(x):
    return x * 2

print(theirs(ours(2)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache with XDG_CACHE_HOME")
@pytest.mark.parametrize(
    ("settings", "places"),
    [
        ({}, {"ours": "cache/vidfilter/numba", "theirs": "package"}),
        ({"NUMBA_CACHE_DIR": "{}/given"}, {"ours": "given", "theirs": "given"}),
        ({"NUMBA_CACHE_DIR": "/dev/null/given"}, {"theirs": "package"}),
        ({"XDG_CACHE_HOME": "/dev/null/cache"}, {"theirs": "package"}),
        ({"NUMBA_DISABLE_JIT": "1"}, {}),
    ],
)
def test_machine_code_stays_out_of_the_package(tmp_path, settings, places):
    program = tmp_path / "package" / "loops.py"
    program.parent.mkdir()
    program.write_text(PROGRAM)
    settings = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": "{}/cache"} | settings
    environment = os.environ | {name: value.format(tmp_path) for name, value in settings.items()}
    assert subprocess.check_output([sys.executable, program], env=environment) == b"6\n"
    assert places == {
        index.name.removeprefix("loops.").split("-")[0]: str(index.parents[1].relative_to(tmp_path))
        for index in tmp_path.rglob("loops.*.nbi")
    }


def test_code_compiles_where_it_cannot_be_cached():
    # Numba has nowhere to cache a function without a file, as when every folder is read-only.
    code = "from vidfilter.features.compiled import compiled; print(compiled(lambda x: x + 1)(2))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "3\n"
