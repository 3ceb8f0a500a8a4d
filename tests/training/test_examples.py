import shutil

import pytest

from labelled import reader_here, write_example
from vidfilter.errors import VidfilterError
from vidfilter.training.examples import find_examples


def find(root, files, **options):
    """`files` maps paths under yes/ and no/ to their content."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    reader = reader_here(root)
    return find_examples([root / "yes"], [root / "no"], reader, **options), reader.notes


def groups_of(examples):
    groups = {}
    for example in examples:
        groups.setdefault(example.group, []).extend(path.stem for path in example.paths)
    return sorted("".join(sorted(names)) for names in groups.values())


def test_copies_count_once_and_other_files_are_mentioned(tmp_path):
    files = {"yes/a.mp4": "1", "yes/deep/b.JPG": "1", "yes/c.txt": "2", "no/d.avi": "3"}
    examples, notes = find(tmp_path, files | {"yes/empty.mp4": "", "no/empty.mp4": ""})
    assert {example.path.name: example.positive for example in examples} == {
        "a.mp4": True,
        "d.avi": False,
    }
    assert groups_of(examples) == ["ab", "d"]
    said = "\n".join(notes)
    assert said.count("empty.mp4: the file is empty") == 2
    assert "Passed over 1 file" in said and "Left out 1 file" in said


def test_content_in_both_classes(tmp_path):
    (tmp_path / "no").mkdir()
    shutil.copy(write_example(tmp_path / "yes/a.mp4", 0, upright=True), tmp_path / "no/b.png")
    with pytest.raises(VidfilterError, match=r"both classes: .*a\.mp4 and .*b\.png"):
        find(tmp_path, {})


def test_nested_and_empty_folders(tmp_path):
    find(tmp_path, {"yes/a.mp4": "1", "no/b.mp4": "2"})
    with pytest.raises(VidfilterError, match=r"1 file in both classes, such as .*a\.mp4"):
        find_examples([tmp_path / "yes"], [tmp_path], reader_here(tmp_path))
    (tmp_path / "no/b.mp4").unlink()
    with pytest.raises(VidfilterError, match="no negative videos or images"):
        find(tmp_path, {})


FILES = {
    "yes/x/a1.mp4": "1",
    "yes/x/a2.mp4": "2",
    "yes/y/b1.mp4": "3",
    "yes/y/c1.mp4": "3",
    "no/z/c2.mp4": "4",
    "no/z/d.mp4": "5",
}


@pytest.mark.parametrize(
    ("regex", "groups"),
    [
        (None, ["a1", "a2", "b1c1", "c2", "d"]),
        ("^[a-d]", ["a1a2", "b1c1c2", "d"]),  # the copy ties b to c
        (r"[a-d](\d)", ["a1b1c1", "a2c2", "d"]),
        (r"([^/]+)/[^/]+$", ["a1a2", "b1c1", "c2d"]),
    ],
)
def test_groups(tmp_path, regex, groups):
    assert groups_of(find(tmp_path, FILES, group_regex=regex)[0]) == groups


def test_a_regex_that_misses_or_is_broken(tmp_path):
    assert "does not match 4 files" in find(tmp_path, FILES, group_regex="^a")[1][-1]
    for regex, message in [
        ("q", "matches no file"),
        ("", "matches no file"),
        ("(", "not a regular"),
    ]:
        with pytest.raises(VidfilterError, match=message):
            find(tmp_path, FILES, group_regex=regex)
