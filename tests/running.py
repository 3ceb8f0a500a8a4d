"""Running the command line as a user would."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "vidfilter"]


def vidfilter(*arguments, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
