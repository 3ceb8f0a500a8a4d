"""Schemathesis calls the service with what /openapi.json allows, and with what it does not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.specs.openapi.checks import negative_data_rejection

from serving import MODERATOR, picture
from vidfilter.results import RECORD_FIELDS

schema = schemathesis.pytest.from_fixture("described")


@pytest.fixture
def described(site):
    return schemathesis.openapi.from_url(f"http://127.0.0.1:{site.port}/openapi.json")


@pytest.fixture
def known(site):
    return site.upload(picture("review"), "schema")["sha256"]


@schema.parametrize()
@settings(max_examples=25, suppress_health_check=list(HealthCheck))
def test_every_call_keeps_to_its_schema(case, known):
    if (
        str(case.path_parameters.get("sha256")).isalnum()
        and len(case.path_parameters["sha256"]) == 64
    ):
        case.path_parameters["sha256"] = known
    # Misskey would take a refusal for a pass.
    excluded = [negative_data_rejection] * (case.path == "/v1/detect-images")
    case.call_and_validate(headers=MODERATOR, excluded_checks=excluded)


def test_a_record_is_described_in_full(site):
    described = site.get("/openapi.json").json()["components"]["schemas"]["Record"]
    assert described["required"] == list(RECORD_FIELDS)
