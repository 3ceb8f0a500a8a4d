import json

import pytest

from classifiers import write_classifier
from cli_runner import vidfilter
from data_set_files import RULE, read, write
from vidfilter.operations.models import add_model


@pytest.fixture
def colours(private_home, tmp_path):
    add_model(str(write_classifier(tmp_path / "colours")))


class Run:
    """Filters `source` to `to`. Afterwards it has the `rows` of the scores, and what it `said`."""

    def __init__(self, folder):
        self.source, self.to, self.scores = folder / "source", folder / "out", folder / "s.jsonl"

    def __call__(self, files, *options, exits=0, rule=RULE):
        write(self.source, files)
        before = read(self.source)
        done = vidfilter(
            "filter", self.source, "--to", self.to, "--scores", self.scores, *rule, *options
        )
        assert done.returncode == exits, done.stderr
        assert read(self.source) == before
        self.said = done.stderr
        self.rows = list(map(json.loads, self.scores.read_text().splitlines()))
        self.went = {row["key"]: row["reason"] for row in self.rows if row["decision"] != "allow"}
        return read(self.to)


@pytest.fixture
def run(colours, tmp_path):
    return Run(tmp_path)
