import sys
from pathlib import Path

import pytest
from skimage import data

sys.path.insert(0, str(Path(__file__).parent))  # for `literal`


@pytest.fixture(scope="session")
def photo():
    """A small piece of a colour photograph, with sides that no step divides."""
    return data.astronaut()[100:161, 180:255].copy()


@pytest.fixture(scope="session")
def frames():
    return [photo()[::3, ::3] for photo in (data.astronaut, data.coffee, data.chelsea)]
