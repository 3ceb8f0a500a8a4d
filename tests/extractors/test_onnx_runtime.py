import os
import subprocess
import sys

PROGRAM = """
from importlib import metadata
from vidfilter.extractors.onnx_runtime import open_session
open_session(metadata.distribution("nudenet").locate_file("nudenet/320n.onnx"))
"""


def test_a_session_writes_nothing_into_the_users_folders(tmp_path):
    # A bare environment, since ONNX Runtime keeps quiet by itself where CI is set.
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(tmp_path))
    subprocess.run([sys.executable, "-c", PROGRAM], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
