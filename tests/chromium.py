"""Starting a headless Chromium that makes no connections of its own."""

import os
import shutil
import subprocess
import tempfile

CHROMIUM = shutil.which("chromium")
_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --enable-logging=stderr"""


def chromium(page, *options):
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = [*_FLAGS.split(), *["--no-sandbox"] * as_root, f"--user-data-dir={profile}"]
        command = [CHROMIUM, *flags, *options, page.as_uri()]
        return subprocess.run(command, capture_output=True, timeout=900, check=True)
