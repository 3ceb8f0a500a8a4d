"""Adding, listing and removing the models in the models folder."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vidfilter.errors import ModelError
from vidfilter.extractors import embedding, store
from vidfilter.scorers import classifier, classifier_import, starter
from vidfilter.scorers.classifier import DESCRIPTION, EXTERNAL_WEIGHTS, NETWORK, Classifier
from vidfilter.scorers.classifier_import import choose_positive
from vidfilter.text import printable

_HUB_NAME = re.compile(r"(?:https://huggingface\.co/|hf[-_]hub:)?(\w[\w.-]*/\w[\w.-]*)/?", re.ASCII)
_STORED = (DESCRIPTION, NETWORK, *EXTERNAL_WEIGHTS)

Fetch = Callable[[str, Path, Callable[[int], None]], None]


@dataclass(frozen=True)
class InstalledModel:
    name: str
    kind: str
    size: int | None
    source: str
    positive_labels: Sequence[str] = ()


def list_models() -> list[InstalledModel]:
    found = [InstalledModel(starter.NAME, "built in", None, "NudeNet")]
    if embedding.is_installed():
        size = store.size_on_disk(embedding.NAME)
        found.append(InstalledModel(embedding.NAME, "embedder", size, embedding.REPOSITORY))
    for name in classifier.added_names():
        size, folder = store.size_on_disk(name), store.models_folder() / name
        kind = "classifier" if (folder / NETWORK).is_file() else "damaged"
        try:
            model = classifier.read_classifier(folder)
            found.append(InstalledModel(name, kind, size, model.source, model.positive_labels))
        except ModelError:
            found.append(InstalledModel(name, "damaged", size, ""))
    return found


def remove_model(name: str) -> None:
    """Libraries keep the scores that it gave."""
    if name == starter.NAME:
        raise ModelError("the starter is built in, and cannot be removed")
    is_embedder = name == embedding.NAME and (store.models_folder() / name).is_dir()
    if not (is_embedder or classifier.is_added(name)):
        raise ModelError(f"no model is called {name}; see `vidfilter models list`")
    store.remove(name)


def add_model(
    source: str,
    positive_labels: Sequence[str] = (),
    name: str | None = None,
    on_progress: store.OnProgress | None = None,
) -> Classifier:
    """Store the classifier that a folder or a repository on the hub holds."""
    is_folder = os.path.isdir(source)
    if is_folder:
        source = os.path.abspath(source)  # noqa: PTH100 (a link keeps its own name)
    elif match := _HUB_NAME.fullmatch(source):
        source = match[1]
    else:
        raise ModelError(f"{source} is neither a folder nor a hub name such as owner/model")
    name = _unused_name(Path(source).name if name is None else name)
    try:
        origin, sizes, fetch = _from_folder(Path(source)) if is_folder else _from_hub(source)
        is_stored = DESCRIPTION in sizes and NETWORK in sizes
        stored_files = {file: file for file in _STORED if file in sizes}
        large = stored_files if is_stored else classifier_import.network_files(sizes)
        total = sum(sizes[file] for file in large)
        on_bytes = store.byte_counter(total, on_progress)
        is_onnx = classifier_import.WEIGHTS not in large
        # Weights of 16 bits are stored in 32, and the download is deleted only then.
        with store.installing(name, total * (1 if is_onnx else 3)) as folder:

            def fetch_network() -> None:
                for file, target in large.items():
                    fetch(file, folder, on_bytes)
                    (folder / file).replace(folder / target)

            if is_stored:
                fetch_network()
                model = _copied(folder, name, positive_labels)
            else:
                for file in sizes.keys() & {
                    classifier_import.CONFIG,
                    classifier_import.PREPROCESSOR,
                }:
                    fetch(file, folder, lambda size: None)
                model = classifier_import.build(
                    folder, name, origin, positive_labels, fetch_network, is_onnx=is_onnx
                )
            (folder / DESCRIPTION).write_bytes(model.to_json())
            _delete(path for path in folder.iterdir() if path.name not in _STORED)
    except ModelError as error:
        raise ModelError(f"cannot add {source}: {error}") from error
    return model


def _unused_name(name: str) -> str:
    if not classifier.is_name(name):
        raise ModelError(
            f'a model cannot be called "{name}"; give --as a name of letters, digits, ".", "_" '
            f'and "-", other than {starter.NAME} or {embedding.NAME}, that does not end in .npz'
        )
    for path in store.models_folder().glob("*"):
        if path.name.lower() == name.lower():
            added = classifier.is_added(path.name)
            advice = "remove it" if added else "it is not a whole model, so move it away"
            raise ModelError(
                f"{path.name} is already in {path.parent}; {advice}, or give --as another name"
            )
    return name


def _from_folder(folder: Path) -> tuple[str, dict[str, int], Fetch]:
    """What to call the source, its files' sizes by name, and a way to fetch one."""
    files = [path for path in (*folder.glob("*"), *folder.glob("onnx/*")) if path.is_file()]
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}

    def fetch(name: str, into: Path, on_bytes: Callable[[int], None]) -> None:
        store.copy_file(folder / name, into / name, on_bytes)

    return printable(folder), sizes, fetch


def _from_hub(repository: str) -> tuple[str, dict[str, int], Fetch]:
    from vidfilter.extractors import hub

    revision, sizes = hub.latest_files(repository)
    sizes = {name: size for name, size in sizes.items() if re.fullmatch(r"(onnx/)?[\w.-]+", name)}

    def fetch(name: str, into: Path, on_bytes: Callable[[int], None]) -> None:
        hub.download(repository, revision, name, into, on_bytes)

    return f"{repository}@{revision[:12]}", sizes, fetch


def _copied(folder: Path, name: str, wanted: Sequence[str]) -> Classifier:
    """The classifier in a copy of a folder that `add_model` made."""
    model = Classifier.from_json((folder / DESCRIPTION).read_bytes(), name)
    if classifier.hash_network(folder) != model.network_sha256:
        raise ModelError(f"its {NETWORK} is damaged; copy it again")
    if wanted:
        return replace(model, positive=choose_positive(model.labels, wanted, model.activation))
    return model


def _delete(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
