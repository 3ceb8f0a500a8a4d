"""Sample files, and their items."""

import io
import zipfile

import pytest

from part_files import (
    PICTURES,
    SOUNDS,
    VIDEOS,
    clip,
    picture,
    sound,
)
from sources import members_of


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr("a.jpg", picture("jpeg"))
    return (
        {name: clip(folder / f"a.{name}").read_bytes() for name in VIDEOS}
        | {name: sound(folder / f"a.{name}").read_bytes() for name in SOUNDS}
        | {name: picture(name) for name in [*PICTURES, "tiff"]}
        | {"zip": archive.getvalue()}
    )


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "file").write_bytes(data)
        return tmp_path / "file"

    return save


@pytest.fixture
def parts():
    return lambda path: members_of(path.read_bytes())
