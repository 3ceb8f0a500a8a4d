import pytest

from labelled import reader_here
from vidfilter.errors import VidfilterError
from vidfilter.evaluation.fold_lists import match_fold_lists, read_fold_lists
from vidfilter.training.examples import find_examples

FOLDS = [["vPorn1", "vNonPorn1"], ["vPorn11", "vNonPorn2"], ["vPorn.3", "vNonPorn11"]]


@pytest.fixture
def root(tmp_path):
    for positive, negative in FOLDS:
        for folder, name in (("vPorn", positive), ("vNonPornEasy", negative)):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / f"{name}.avi").write_text(name)
    write_lists(tmp_path)
    return tmp_path


def write_lists(root, save="\n".join, encoding="utf-8"):
    for fold, names in enumerate(FOLDS):
        others = [other for other in range(3) if other != fold]
        for folder, digits, listed in [
            ("test", [fold], names),
            ("training", others, FOLDS[others[0]] + FOLDS[others[1]]),
        ]:
            (root / folder).mkdir(exist_ok=True)
            path = root / folder / f"fold{''.join(map(str, digits))}_video.txt"
            path.write_bytes(save(listed).encode(encoding))


def read(root):
    """Each fold's training and test stems, and the notes."""
    notes = []
    examples = find_examples([root / "vPorn"], [root / "vNonPornEasy"], reader_here(root))
    stems = {example.sha256: example.path.stem for example in examples}
    return [
        tuple({stems[sha256] for sha256 in part} for part in (fold.training, fold.test))
        for fold in match_fold_lists(read_fold_lists(root), examples, notes.append)
    ], notes


EXPECTED = [({name for other in FOLDS for name in other} - {*names}, {*names}) for names in FOLDS]


@pytest.mark.parametrize(
    "save",
    [
        "\r".join,
        "\r\r\n".join,
        lambda names: "\ufeff" + "\r\n".join(names),
        lambda names: "\n \n" + " \t\n\n".join(names + names) + "\n",
        lambda names: "\n".join(names).upper(),
        lambda names: "".join(f"{name}.AVI\n" for name in names),
        lambda names: "".join(f"C:\\videos\\{name}.mp4\n" for name in names),
        lambda names: "# my fold\n" + "".join(f'"{name}";;\n' for name in names),
    ],
)
def test_lists_as_people_save_them(root, save):
    write_lists(root, save)
    assert read(root) == (EXPECTED, [])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_lists_that_notepad_saved_as_unicode(root, encoding):
    write_lists(root, lambda names: "\ufeff" + "\r\n".join(names), encoding)
    assert read(root) == (EXPECTED, [])


def test_a_title_on_every_list_is_only_a_name_without_a_file(root):
    write_lists(root, lambda names: "\n".join(["Video", *names]))
    assert read(root) == (EXPECTED, ["No file for 1 name (Video) in the fold lists."])


def test_other_letter_case_and_no_training_lists(root):
    (root / "training").rename(root / "elsewhere")
    (root / "test/fold1_video.txt").rename(root / "test/Fold1_Video.TXT")
    (root / "test").rename(root / "Test")
    assert read(root) == (EXPECTED, [])


def test_a_training_list_is_followed_and_not_inferred(root):
    (root / "training/fold12_video.txt").write_text("vPorn11\nvNonPorn11")
    assert read(root)[0][0] == ({"vPorn11", "vNonPorn11"}, {"vPorn1", "vNonPorn1"})


def test_names_without_files_and_files_without_names_are_reported(root):
    (root / "vPorn/vPorn1.avi").rename(root / "vPorn/extra.avi")
    folds, (missing, unlisted) = read(root)
    assert folds[0][1] == {"vNonPorn1"}
    assert "No file for 1 name (vPorn1)" in missing
    assert "extra.avi" in unlisted


def test_a_copy_under_another_name_does_not_straddle_folds(root):
    (root / "vPorn/vPorn11.avi").write_text("vPorn1")
    folds, _ = read(root)
    assert ["vPorn1" in test for _, test in folds] == [True, False, False]
    assert "vPorn1" not in folds[0][0]


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("test/fold1_video.txt", b"vporn1.avi", "test lists of folds 0 and 1"),
        ("training/fold12_video.txt", b"vPorn1", "both the training and test list of fold 0"),
        ("test/fold0_video.txt", "vPorn1\ncaf\xe9".encode("latin-1"), "save it as UTF-8"),
        ("test/fold3_video.txt", b"", "no training/fold123_video.txt"),
        ("vNonPornEasy/vPorn1.mp4", b"another", r"could be .*vPorn1\.mp4 or .*vPorn1\.avi"),
    ],
)
def test_lists_that_cannot_be_followed(root, path, content, message):
    (root / path).write_bytes(content)
    with pytest.raises(VidfilterError, match=message):
        read(root)


def test_a_folder_without_lists(root):
    with pytest.raises(VidfilterError, match=r"must hold test/fold0_video\.txt"):
        read_fold_lists(root / "vPorn")
    with pytest.raises(VidfilterError, match="cannot read"):
        read_fold_lists(root / "absent")
