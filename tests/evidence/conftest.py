import pytest

from classifiers import write_classifier
from cli_runner import records, vidfilter
from data_set_files import RULE
from vidfilter.operations.models import add_model


class Case:
    """Commands on one library, with a model that finds red pictures."""

    def __call__(self, *arguments, exits=0):
        done = vidfilter(*arguments)
        assert done.returncode == exits, done.stderr
        self.said = done.stderr
        return done

    def scan(self, *arguments, exits=1):
        done = self("scan", *arguments, *RULE, "--jobs", 1, "--format", "jsonl", exits=exits)
        return {record["path"]: record for record in records(done)}

    def export(self, kind, *arguments):
        found = records(self("export", kind, "--format", "jsonl", *arguments))
        return {record.get("item") or record["path"]: record for record in found}


@pytest.fixture
def case(private_home, tmp_path):
    add_model(str(write_classifier(tmp_path / "colours")))
    return Case()
