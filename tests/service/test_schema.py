"""Schemathesis calls the service with what /openapi.json allows, and with what it does not."""

import subprocess
import sys

import pytest

from serving import MODERATOR, picture
from vidfilter.results import RECORD_FIELDS


@pytest.mark.parametrize("mode", ["all", "positive"])
def test_every_call_keeps_to_its_schema(own_site, tmp_path, mode):
    if mode == "positive":  # a hash that it makes up leads only to 404
        known = own_site.upload(picture("review"), "schema")["sha256"]
        (tmp_path / "schemathesis.toml").write_text(f'parameters."path.sha256" = "{known}"')
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
    command += ["run", f"http://127.0.0.1:{own_site.port}/openapi.json", "--checks", "all"]
    command += ["-H", f"Authorization: {MODERATOR['Authorization']}"]
    command += ["--max-examples", "25", "--generation-deterministic", "--mode", mode]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "Tested: 10" in done.stdout, done.stdout + done.stderr


def test_a_record_is_described_in_full(site):
    described = site.get("/openapi.json").json()["components"]["schemas"]["Record"]
    assert described["required"] == list(RECORD_FIELDS)
